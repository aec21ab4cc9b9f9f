"""`harness.evaluate`: plan the jobs, run each model, score each run."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from harness.errors import InputError
from harness.models import Checks, HaltError, Loads
from harness.options import as_json
from harness.planning import Job, ModelName, TaskName, plan
from harness.planning.scorers import BuiltScorer, stored_scorer
from harness.prompts import Message
from harness.requests import Generate, Logprobs, Request
from harness.run_scoring import score_run
from harness.runner import CachedRunner, Results, check_requests, close_model
from harness.store.outputs import request_key
from harness.store.records import Input, Manifest, now
from harness.store.run import Run

log = logging.getLogger(__name__)


def evaluate(
    task: TaskName | Sequence[TaskName], model: ModelName | Sequence[ModelName], **options: Any
) -> list[Run]:
    """Run each task on each model, doing only what the runs folder doesn't hold already.

    A model is a spec, a function from the prompt's text to the reply's, or a transformers or peft model.
    The options are those of `harness eval`: `data` (a path, dicts, a DataFrame or a Dataset), `limit`,
    `shots`, `system`, `runs`, `fresh`, `task_options` for `-T`, `model_options` for `-M`, and whatever
    plugins add, such as `rag` and `site`. Bad input raises `InputError`. A run with failed items is not
    `complete`.
    """
    planned = plan(task, model, **options)
    runner = planned.runner
    with closing(runner):
        _check_ahead(planned.jobs, runner)
        with runner.refreshing((job.contestant, job.task.name) for job in planned.jobs):
            by_model = groupby(planned.jobs, key=lambda job: id(job.executor))
            runs = [run for _, jobs in by_model for run in _run_model(list(jobs), runner)]
    for extension in planned.extensions:
        extension.finished(runs, runner.folder)
    return runs


def _check_ahead(jobs: Sequence[Job], runner: CachedRunner) -> None:
    """Refuse now what a scorer or a later model would refuse in its turn."""
    for built in (built for job in jobs for built in job.scorers):
        if built.scorer.check:
            built.scorer.check(runner)
    for job in jobs[1:]:
        if isinstance(job.executor, Checks):
            # Any other fault fails only that model's own runs, in their turn.
            with suppress(HaltError):
                check_requests(job.executor, runner.uncached(job.contestant, job.requests, job.run))


def _run_model(jobs: Sequence[Job], runner: CachedRunner) -> list[Run]:
    """The model and its scorers' models take turns, so that only one of them need fit in memory."""
    if isinstance(jobs[0].executor, Loads):
        runner.close()
    done: list[Run | JobRun] = []
    try:
        for job in jobs:
            running = JobRun(job, runner)
            running.answer(job.inputs)
            waits = any(each.scorer.models for each in running.scorers)
            done.append(running if waits else running.score())
    finally:
        close_model(jobs[0].executor)
    return [each if isinstance(each, Run) else each.score() for each in done]


@dataclass
class JobRun:
    """A job on its way to a scored run."""

    job: Job
    runner: CachedRunner
    results: Results = field(default_factory=Results)
    inputs: list[Input] = field(default_factory=list)
    """The items that have been put to the model."""

    def __post_init__(self) -> None:
        job = self.job
        self._saved: Sequence[Input] = ()
        self.scorers = [*job.scorers, *_added_scorers(job, self.runner)]
        # Options may hold keys and Python objects. The profile has what may be shown of them.
        model = replace(job.contestant, options={}, additions=as_json(job.contestant.additions))
        task = replace(job.task, scorers=[each.record for each in self.scorers])
        self.manifest = Manifest(job.run.folder.name, now(), task, model)

    def answer(self, inputs: Sequence[Input]) -> None:
        """Get the model's outputs for these items."""
        run = Run(self.job.run.folder)
        with run.writing():
            is_new = not run.folder.exists()
            if not run.finished and not self.inputs:
                run.save_inputs(self.job.inputs)
                self._saved = self.job.inputs
                run.save_manifest(self.manifest)
            try:
                inputs, requests = self._with_earlier_turns(inputs)
                self._ask(requests)
            except InputError:
                if is_new and not self.results.outputs:
                    shutil.rmtree(run.folder)
                raise
            self.inputs += inputs

    def score(self) -> Run:
        with self.job.run.writing():
            return score_run(
                self.job.run,
                self.manifest,
                self.inputs,
                self.results,
                self.scorers,
                self.runner,
                save_inputs=self.inputs != self._saved,
            )

    def _ask(self, requests: dict[str, Request]) -> None:
        job = self.job
        label = f"{job.task.name} on {job.contestant.name}"
        self.runner.run(job.contestant, job.executor, requests, self.results, job.run, label)

    def _with_earlier_turns(self, inputs: Sequence[Input]) -> tuple[list[Input], dict[str, Request]]:
        """The items and their requests, once the model's replies to any earlier user turns are in them."""
        job = self.job
        chats = {each.item.id: each for each in inputs if each.item.turns and not job.recorded}
        histories = {name: each.item.prompt.history for name, each in chats.items()}
        turn_keys: dict[str, dict[str, str]] = {name: {} for name in chats}
        for turn in range(max((len(each.item.turns) for each in chats.values()), default=0)):
            asked = {}
            for name in [name for name in histories if turn < len(chats[name].item.turns)]:
                item = chats[name].item
                prompt = replace(
                    item.prompt, question=item.turns[turn], history=histories[name], tool_turns=()
                )
                request = Generate(
                    name, replace(prompt, answer_start=""), replace(job.decoding, sample=item.sample)
                )
                asked[name] = request_key(request), request
            self._ask(dict(asked.values()))
            for name, (key, request) in asked.items():
                turn_keys[name][f"turn {turn + 1}"] = key
                if stored := self.results.outputs.get(key):
                    reply = Message("assistant", stored.output.text, tool_calls=stored.output.tool_calls)
                    histories[name] += (Message("user", request.prompt.user_turn()), reply)
                else:
                    del histories[name]

        requests: dict[str, Request] = {}
        answered = []
        for each in inputs:
            name = each.item.id
            if name not in chats:
                requests |= {key: job.requests[key] for key in each.keys.values()}
            elif name in histories:
                final = {n: _with_history(job.requests[key], histories[name]) for n, key in each.keys.items()}
                keys = {n: request_key(request) for n, request in final.items()}
                requests |= zip(keys.values(), final.values(), strict=True)
                each = replace(
                    each,
                    keys=keys | turn_keys[name],
                    replies=histories[name][len(each.item.prompt.history) :],
                )
            else:
                each = replace(each, keys={**each.keys, **turn_keys[name]})
            answered.append(each)
        return answered, requests


def _with_history(request: Request, history: tuple[Message, ...]) -> Request:
    if isinstance(request, Generate | Logprobs):
        return replace(request, prompt=replace(request.prompt, history=history))
    return request


def _added_scorers(job: Job, runner: CachedRunner) -> list[BuiltScorer]:
    """Those that `rescore` gave a stored run. The command's own scorers and primary metric come first."""
    run, task = Run(job.run.folder), job.task
    try:
        stored = run.manifest.task
    except (InputError, FileNotFoundError):  # Evaluating again is how a damaged run is mended.
        return []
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
