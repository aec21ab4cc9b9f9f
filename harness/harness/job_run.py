"""Runs one job: asks its earlier turns and its requests, continues cut replies, and scores the run."""

import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from harness.errors import InputError
from harness.models import HaltError
from harness.options import as_json
from harness.planning import Job
from harness.planning.scorers import BuiltScorer, stored_scorer
from harness.prompts import Message
from harness.requests import Generate, Logprobs, Output, Request
from harness.run_scoring import score_items, score_run, with_score_cache
from harness.runner import CachedRunner, Results, check_requests
from harness.store.outputs import request_key
from harness.store.records import Input, Manifest, ScoredItem, Stopping, now, turn_name
from harness.store.run import Run

log = logging.getLogger(__name__)

# A reply that the default budget cut gets each of these in turn. The first shows whether it is in a loop.
_LARGER_BUDGETS = (256, 1024)


class JobRun:
    def __init__(self, job: Job, runner: CachedRunner, *, in_rounds: bool = False) -> None:
        self.job, self._runner = job, runner
        self._results = Results()
        self._requests = dict(job.requests)
        self._answered: dict[str, Input] = {}
        self._saved: Sequence[Input] = ()
        stored = _stored_manifest(job.run)
        self.scorers = [*job.scorers, *_added_scorers(job, stored, runner)]
        if in_rounds:
            self.scorers = [with_score_cache(each) for each in self.scorers]
        # Options may hold keys and Python objects. The profile has what may be shown of them.
        model = replace(job.contestant, options={}, additions=as_json(job.contestant.additions))
        task = replace(job.task, scorers=[each.record for each in self.scorers])
        # A command that compares nothing leaves the run with the baseline that it had.
        compared = stored if stored and not job.compared else job
        self._manifest = Manifest(
            job.run.folder.name, now(), task, model, compared.baseline, compared.margin, job.asked
        )

    def answer(self, inputs: Sequence[Input]) -> None:
        """Get the model's outputs for these items."""
        run = Run(self.job.run.folder)
        with run.writing():
            is_new = not run.folder.exists()
            if not run.finished and not self._answered:
                run.save_inputs(self.job.inputs)
                run.save_manifest(self._manifest)
                self._saved = self.job.inputs
            try:
                inputs = self._with_earlier_turns(inputs)
                self._ask(key for each in inputs for key in each.keys.values())
                self._answered |= {each.item.id: each for each in self._with_whole_replies(inputs)}
            except InputError:
                if is_new and not self._results.outputs:
                    shutil.rmtree(run.folder)
                raise

    @property
    def answered(self) -> int:
        return len(self._answered)

    @property
    def is_raw(self) -> bool:
        """Whether the model was given raw text, with no chat template."""
        return all(each.output.style == "raw" for each in self._results.outputs.values())

    def scored_items(self, ids: Sequence[str]) -> Sequence[ScoredItem]:
        """The scores of some answered items. The run is not saved."""
        inputs = [self._answered[name] for name in ids]
        return score_items(self.job.run, inputs, self._results, self.scorers, self._runner).items

    def save(self, stopping: Stopping | None = None) -> Run:
        """Score all the answered items, and save the run."""
        run = self.job.run
        inputs = [self._answered[each.item.id] for each in self.job.inputs if each.item.id in self._answered]
        with run.writing():
            return score_run(
                run,
                self._manifest,
                inputs,
                self._results,
                self.scorers,
                self._runner,
                stopping,
                save_inputs=inputs != self._saved,
            )

    def _ask(self, keys: Iterable[str]) -> None:
        job, requests = self.job, {key: self._requests[key] for key in keys}
        label = f"{job.task.name} on {job.contestant.name}"
        self._runner.run(job.contestant, job.executor, requests, self._results, job.run, label)

    def _key(self, request: Request) -> str:
        self._requests[key := request_key(request, self.job.recorded)] = request
        return key

    def _output(self, key: str) -> Output | None:
        stored = self._results.outputs.get(key)
        return stored.output if stored else None

    def _with_earlier_turns(self, inputs: Sequence[Input]) -> list[Input]:
        """The items, with the model's replies to their earlier user turns in their prompts."""
        found = {each.item.id: each for each in inputs}
        chats = [each for each in inputs if each.item.turns]
        turn = 0
        while chats:
            name = turn_name(turn)
            keys = [self._key(self._turn_request(each, turn)) for each in chats]
            self._ask(keys)
            chats = [replace(each, keys={**each.keys, name: k}) for each, k in zip(chats, keys, strict=True)]
            chats = [self._after_turn(each, turn) for each in self._with_whole_replies(chats, [name])]
            found |= {each.item.id: each for each in chats}
            turn += 1
            chats = [each for each in chats if self._output(each.keys[name]) and turn < len(each.item.turns)]
        return list(found.values())

    def _turn_request(self, asked: Input, turn: int) -> Generate:
        item = asked.item
        history = item.prompt.history + asked.replies
        prompt = replace(
            item.prompt, question=item.turns[turn], answer_start="", history=history, tool_turns=()
        )
        decoding = replace(self.job.decoding, sample=item.sample)
        if decoding.default_budget:
            decoding = replace(decoding, max_tokens=max(decoding.max_tokens, _LARGER_BUDGETS[0]))
        return Generate(item.id, prompt, decoding)

    def _after_turn(self, asked: Input, turn: int) -> Input:
        if (output := self._output(key := asked.keys[turn_name(turn)])) is None:
            # The rest can't be asked, so the item fails with this turn's error.
            return replace(asked, keys=dict.fromkeys(asked.keys, key))
        exchange = (
            Message("user", asked.item.turns[turn]),
            Message("assistant", output.text, tool_calls=output.tool_calls),
        )
        keys = dict(asked.keys)
        for own in asked.kinds:
            if isinstance(later := self._requests[keys[own]], Generate | Logprobs):
                prompt = replace(later.prompt, history=later.prompt.history + exchange)
                keys[own] = self._key(replace(later, prompt=prompt))
        return replace(asked, keys=keys, replies=asked.replies + exchange)

    def _with_whole_replies(self, inputs: Sequence[Input], only: Sequence[str] = ()) -> Sequence[Input]:
        """The items, with a larger budget where the default one cut a chat reply short.

        `only` names an earlier turn to do this for, in place of the task's own requests. A reply that
        can't be had whole stays as it is, and is counted as cut.
        """
        for budget in _LARGER_BUDGETS:
            keys = (each.keys[name] for each in inputs for name in only or each.kinds)
            larger = {key: self._key(request) for key in keys if (request := self._with_budget(key, budget))}
            if not larger:
                continue
            requests = {key: self._requests[key] for key in larger.values()}
            try:
                check_requests(
                    self.job.executor, self._runner.uncached(self.job.contestant, requests, self.job.run)
                )
            except (InputError, HaltError):  # The model's context length has no room for it.
                break
            self._ask(requests)
            whole = {old: new for old, new in larger.items() if self._had_same_prompt(old, new)}
            inputs = [_with_keys(each, only or each.kinds, whole, f"cut before {budget}") for each in inputs]
        return inputs

    def _with_budget(self, key: str, budget: int) -> Generate | None:
        """The request with a larger budget, if the default one cut its reply and more tokens could help."""
        output, request = self._output(key), self._requests[key]
        if not output or output.finish != "length" or not isinstance(request, Generate) or self.job.recorded:
            return None
        decoding = request.decoding
        # Raw text never ends, and a choice read from log-probabilities is made by the first token.
        is_reply = request.prompt.chat and output.style != "raw" and not output.logprobs
        spent_on_reasoning = output.reasoning and not output.text
        if not (is_reply and decoding.default_budget) or decoding.max_tokens >= budget or spent_on_reasoning:
            return None
        from harness.comparison import is_looping

        if budget > _LARGER_BUDGETS[0] and is_looping(output.text):
            return None
        return replace(request, decoding=replace(decoding, max_tokens=budget))

    def _had_same_prompt(self, old: str, new: str) -> bool:
        """A larger budget may push examples or passages out of the context."""
        before, after = self._output(old), self._output(new)
        if before is None or after is None:
            return False
        return (
            before.shots_dropped == after.shots_dropped and before.passages_dropped == after.passages_dropped
        )


def _with_keys(asked: Input, names: Iterable[str], new_keys: Mapping[str, str], label: str) -> Input:
    """A replaced output stays among the item's, under a label, since its tokens were paid for."""
    changed = {name: key for name in names if (key := asked.keys[name]) in new_keys}
    keys = {name: new_keys[key] for name, key in changed.items()}
    keys |= {f"{name}, {label}": key for name, key in changed.items()}
    return replace(asked, keys={**asked.keys, **keys}) if changed else asked


def _stored_manifest(run: Run) -> Manifest | None:
    try:
        return Run(run.folder).manifest
    except (InputError, FileNotFoundError):  # Evaluating again is how a damaged run is repaired.
        return None


def _added_scorers(job: Job, manifest: Manifest | None, runner: CachedRunner) -> list[BuiltScorer]:
    """Those that `rescore` gave a stored run. The command's own scorers and primary metric come first."""
    if manifest is None:
        return []
    run, task, stored = Run(job.run.folder), job.task, manifest.task
    own = {scorer.name: scorer.fingerprint for scorer in task.scorers}
    metrics = {name for scorer in task.scorers for name in scorer.metrics}
    added = [each for each in stored.scorers if each.name not in own and metrics.isdisjoint(each.metrics)]
    replaced = any(own.get(each.name) != each.fingerprint for each in stored.scorers if each not in added)
    if replaced or (
        stored.primary != task.primary and any(task.primary in s.metrics for s in stored.scorers)
    ):
        log.info("Run %s was rescored with other settings. This command's take their place.", run.id)
    try:
        return [stored_scorer(run, each, {}, runner, [one.item for one in job.inputs]) for each in added]
    except InputError as error:
        raise InputError(
            f"Run {run.id} has scores that `harness rescore` added, and they can't be made again: {error} "
            f"Or drop them with `harness rescore {run.id[:10]} -T only_scorers={','.join(own)}`."
        ) from error
