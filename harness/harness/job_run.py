"""One job on its way to a scored run: earlier turns, the requests themselves, cut replies, scoring."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.errors import InputError
from harness.models import HaltError
from harness.options import as_json
from harness.planning import Job
from harness.planning.scorers import BuiltScorer, stored_scorer
from harness.prompts import Message
from harness.requests import Generate, Logprobs, Output, Request
from harness.run_scoring import score_items, score_run
from harness.runner import CachedRunner, Results, check_requests
from harness.store.outputs import request_key
from harness.store.records import Input, Manifest, ScoredItem, Stopping, now
from harness.store.run import Run

log = logging.getLogger(__name__)

# For a reply that the default budget cut: the first of these that the model's context length allows.
_LARGER_BUDGETS = (1024, 512, 256)


class JobRun:
    def __init__(self, job: Job, runner: CachedRunner) -> None:
        self.job, self._runner = job, runner
        self._results = Results()
        self._requests = dict(job.requests)
        self._answered: dict[str, Input] = {}
        self._saved: Sequence[Input] = ()
        stored = _stored_manifest(job.run)
        self.scorers = [*job.scorers, *_added_scorers(job, stored, runner)]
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
                self._ask({key: self._requests[key] for each in inputs for key in each.keys.values()})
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

    def _ask(self, requests: Mapping[str, Request]) -> None:
        job = self.job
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
        turn = 0
        chats = [each.item.id for each in inputs if each.item.turns]
        while chats:
            asked = {name: self._turn_request(found[name], turn) for name in chats}
            keys = {name: self._key(request) for name, request in asked.items()}
            self._ask({keys[name]: request for name, request in asked.items()})
            turn += 1
            for name, request in asked.items():
                found[name] = self._after_turn(found[name], f"turn {turn}", keys[name], request)
            chats = [
                name for name in chats if self._output(keys[name]) and turn < len(found[name].item.turns)
            ]
        return list(found.values())

    def _turn_request(self, asked: Input, turn: int) -> Generate:
        item = asked.item
        history = item.prompt.history + asked.replies
        prompt = replace(
            item.prompt, question=item.turns[turn], answer_start="", history=history, tool_turns=()
        )
        decoding = replace(self.job.decoding, sample=item.sample)
        if decoding.default_budget:
            decoding = replace(decoding, max_tokens=max(decoding.max_tokens, _LARGER_BUDGETS[-1]))
        return Generate(item.id, prompt, decoding)

    def _after_turn(self, asked: Input, name: str, key: str, request: Generate) -> Input:
        if (output := self._output(key)) is None:
            # The rest can't be asked, so the item fails with this turn's error.
            return replace(asked, keys=dict.fromkeys(asked.keys, key))
        exchange = (
            Message("user", request.prompt.question),
            Message("assistant", output.text, tool_calls=output.tool_calls),
        )
        keys = dict(asked.keys)
        for own in asked.kinds:
            if isinstance(later := self._requests[keys[own]], Generate | Logprobs):
                prompt = replace(later.prompt, history=later.prompt.history + exchange)
                keys[own] = self._key(replace(later, prompt=prompt))
        return replace(asked, keys=keys | {name: key}, replies=asked.replies + exchange)

    def _with_whole_replies(self, inputs: Sequence[Input]) -> Sequence[Input]:
        """The items, with a larger budget where the default one cut a chat reply short.

        A reply that can't be had whole stays as it is, and is counted as cut.
        """
        keys = (key for each in inputs for name in each.kinds if self._is_cut(key := each.keys[name]))
        cut = {key: request for key in keys if isinstance(request := self._requests[key], Generate)}
        larger = self._with_larger_budget(cut)
        if not larger:
            return inputs
        self._ask({key: self._requests[key] for key in larger.values()})
        whole = {
            old: new
            for old, new in larger.items()
            if (after := self._output(new))
            and (before := self._output(old))
            and (after.shots_dropped, after.passages_dropped)
            == (before.shots_dropped, before.passages_dropped)
        }

        def continued(each: Input) -> Input:
            changed = {name: key for name, key in each.keys.items() if key in whole}
            # The cut reply stays among the item's outputs, since its tokens were paid for.
            keys = {name: whole[key] for name, key in changed.items()}
            keys |= {f"{name}, cut": key for name, key in changed.items()}
            return replace(each, keys={**each.keys, **keys}) if changed else each

        return list(map(continued, inputs))

    def _is_cut(self, key: str) -> bool:
        """A model that continues raw text or is stuck in a loop never ends, so no budget is enough."""
        output, request = self._output(key), self._requests[key]
        if not output or output.finish != "length" or not isinstance(request, Generate) or self.job.recorded:
            return False
        is_chat = request.prompt.chat and output.style != "raw"
        if not is_chat or not request.decoding.default_budget or output.logprobs:
            return False
        if output.reasoning and not output.text:  # It has spent the far larger budget for reasoning.
            return False
        from harness.comparison import is_looping

        return not is_looping(output.reasoning + output.text)

    def _with_larger_budget(self, cut: Mapping[str, Generate]) -> dict[str, str]:
        """By the key of each cut request, the key of the same request with a larger budget."""
        job = self.job
        for budget in _LARGER_BUDGETS if cut else ():
            keys = {
                key: self._key(replace(request, decoding=replace(request.decoding, max_tokens=budget)))
                for key, request in cut.items()
                if request.decoding.max_tokens < budget
            }
            requests = {key: self._requests[key] for key in keys.values()}
            try:
                check_requests(job.executor, self._runner.uncached(job.contestant, requests, job.run))
            except (InputError, HaltError):
                continue
            return keys
        return {}


def _stored_manifest(run: Run) -> Manifest | None:
    try:
        return Run(run.folder).manifest
    except (InputError, FileNotFoundError):  # Evaluating again is how a damaged run is mended.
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
