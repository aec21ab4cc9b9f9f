"""A job is one task for one model: its requests and scorers, built once and checked."""

import os.path
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import fingerprint
from harness.hooks import EvalOptions
from harness.metrics import Metric
from harness.models import Contestant, Model, Recorded
from harness.options import as_json
from harness.planning.sampling import with_samples
from harness.planning.scorers import BuiltScorer, build_scorer, check_scorers
from harness.planning.tasks import BuiltTask
from harness.requests import Decoding, Generate, Logprobs, Request
from harness.runner import CachedRunner, describe_model
from harness.store.outputs import request_key
from harness.store.records import Input, TaskRecord
from harness.store.run import Run, readable_runs, run_folders, run_name
from harness.tasks import Task

_ABILITIES = {"generate": "generate text", "logprobs": "give log-probabilities"}


@dataclass(frozen=True)
class Job:
    task: TaskRecord
    contestant: Contestant
    model: Model
    executor: Model
    """What does the computing: the model itself, unless an extension such as Ray supplies another."""
    scorers: Sequence[BuiltScorer]
    inputs: Sequence[Input]
    requests: Mapping[str, Request]
    """The distinct requests, by the keys that `inputs` name."""
    asked: str
    """A hash of the model and of its requests."""
    decoding: Decoding
    recorded: bool
    """The answers exist already, and go by the item and not by the prompt."""
    run: Run
    """Where its results go. The same command always names the same run."""
    compared: bool = False
    """The command has another job with the same items."""
    baseline: str = ""
    """The run of the first such job, unless that is this one."""
    margin: str | float | None = None

    @property
    def primary(self) -> Metric:
        return next(m for each in self.scorers for m in each.scorer.metrics if m.name == self.task.primary)


class JobBuilder:
    """Models that are asked the same share one set of requests."""

    def __init__(self, given: Mapping[str, Any], extensions: Sequence[EvalOptions], runner: CachedRunner):
        self._given, self._extensions, self._runner = given, extensions, runner
        self._built: dict[tuple[Any, ...], tuple[list[Input], dict[str, Request], set[str]]] = {}

    def job(self, built: BuiltTask, contestant: Contestant, model: Model, executor: Model) -> Job:
        task = built.task
        if "system" in contestant.additions:
            system = contestant.additions["system"]
            task = replace(
                task, items=[replace(i, prompt=replace(i.prompt, system=system)) for i in task.items]
            )
        for extension in self._extensions:
            task = extension.prepare(task, contestant, self._runner)
        recorded = isinstance(model, Recorded)
        if isinstance(model, Recorded):
            executor = model = model.for_items(task.items, with_samples(built.all_items, built.samples))
            contestant = describe_model(contestant, model)
            # Saved answers are whole replies, so only a stop that the user asks for cuts them.
            stop = task.decoding.stop if "stop" in built.options else ()
            task = replace(task, decoding=replace(task.decoding, stop=stop))

        key = id(built), frozenset(model.supports), recorded
        if task.items is not built.task.items or not (recorded or task is built.task):
            inputs, requests, offered = _requests(task, model.supports, recorded)
        else:
            if key not in self._built:
                self._built[key] = _requests(task, model.supports, recorded)
            inputs, requests, offered = self._built[key]

        scorers = [build_scorer(name, task.scorer_options, self._runner, task.items) for name in task.scorers]
        record = self._record(
            built, scorers, check_scorers(scorers, task.items, offered, task.primary, built.name)
        )
        by_default = any(
            isinstance(each, Generate) and each.decoding.default_budget for each in requests.values()
        )
        record = replace(record, max_tokens_chosen=not by_default)
        _check_abilities(contestant, model, record, scorers, inputs)
        asked = fingerprint(
            [contestant.fingerprint, as_json(contestant.additions), [each.keys for each in inputs]]
        )
        run = self._run(record, contestant.name, asked)
        return Job(
            record,
            contestant,
            model,
            executor,
            scorers,
            inputs,
            requests,
            asked,
            task.decoding,
            recorded,
            run,
        )

    def _run(self, task: TaskRecord, model: str, asked: str) -> Run:
        """The run that a job's identity names, or one that `rescore` has brought up to that identity."""

        def identity(task: TaskRecord) -> list[Any]:
            return [task.name, task.fingerprint, task.primary, [each.fingerprint for each in task.scorers]]

        own = identity(task)
        run = Run(self._runner.folder / run_name(fingerprint([own, asked]), task.name, model))
        for other in () if run.folder.exists() else self._stored_runs:
            stored = other.manifest
            if (stored.requests, stored.model.name) == (asked, model) and identity(stored.task) == own:
                return Run(other.folder)
        return run

    @cached_property
    def _stored_runs(self) -> list[Run]:
        return readable_runs(run_folders(self._runner.folder))

    def _record(self, built: BuiltTask, scorers: Sequence[BuiltScorer], primary: str) -> TaskRecord:
        known = built.known.union(*(scorer.record.options for scorer in scorers))
        options = {name: value for name, value in self._given.items() if name in known}
        if "data" in options and not isinstance(options["data"], str | Path):
            del options["data"]
        return TaskRecord(
            name=built.name,
            n=len(built.task.items),
            fingerprint=built.fingerprint,
            scorers=[scorer.record for scorer in scorers],
            primary=primary,
            description=built.description,
            data=built.table.name if built.table and "data" in self._given else "",
            output_columns=built.table.reserved if built.table else (),
            options=as_json(options),
            shots=built.task.shots,
            origin=built.origin,
            spec=built.spec,
            working_folder=os.path.relpath(Path.cwd(), self._runner.folder.resolve()),
        )


def comparison_groups(jobs: Sequence[Job]) -> list[list[Job]]:
    """The jobs that are compared with each other, the baseline first.

    They are those of one task, or where there is only one model, those on the same items.
    """
    one_model = len({job.contestant.name for job in jobs}) == 1
    groups: dict[tuple[str, ...], dict[Run, Job]] = {}
    for job in jobs:
        key = job.task.fingerprint, job.task.primary, "" if one_model else job.task.name
        groups.setdefault(key, {}).setdefault(job.run, job)
    return [list(group.values()) for group in groups.values()]


def with_baselines(jobs: Sequence[Job], margin: str | float | None) -> list[Job]:
    firsts = {job.run: group[0].run for group in comparison_groups(jobs) if len(group) > 1 for job in group}
    return [
        replace(job, compared=True, baseline="" if first == job.run else first.folder.name, margin=margin)
        if (first := firsts.get(job.run))
        else job
        for job in jobs
    ]


def _requests(
    task: Task, supports: Collection[str], by_item: bool
) -> tuple[list[Input], dict[str, Request], set[str]]:
    """What is stored of each item, the distinct requests by key, and the names of all that the task makes.

    With `by_item`, two items with one prompt don't share an output.
    """
    inputs, by_key, offered = [], dict[str, Request](), set[str]()
    for item in task.items:
        decoding = replace(task.decoding, sample=item.sample) if item.sample else task.decoding
        keys, kinds = {}, {}
        for name, request in task.requests(item, decoding).items():
            offered.add(name)
            if isinstance(request, Logprobs) and request.kind not in supports:
                if request.optional:
                    continue
                request = request.fallback or request
            elif isinstance(request, Logprobs) and request.fallback:
                request = replace(request, fallback=None)
            # A task may build prompts of its own, as lm-eval's do. A rolling text has none.
            if (
                item.prompt.system
                and isinstance(request, Generate | Logprobs)
                and not getattr(request, "rolling", False)
            ):
                request = replace(request, prompt=replace(request.prompt, system=item.prompt.system))
            keys[name], kinds[name] = request_key(request, by_item or bool(item.turns)), request.kind
            by_key[keys[name]] = request
        if item.prompt.shots:
            item = replace(item, prompt=replace(item.prompt, shots=()))
        inputs.append(Input(item, keys, kinds))
    return inputs, by_key, offered


def _check_abilities(
    contestant: Contestant,
    model: Model,
    task: TaskRecord,
    scorers: Sequence[BuiltScorer],
    inputs: Sequence[Input],
) -> None:
    asked = {pair for each in inputs for pair in each.kinds.items()}
    for kind in sorted({kind for _, kind in asked}.difference(model.supports)):
        raise InputError(
            f"{contestant.name} can't {_ABILITIES.get(kind, kind)}, which {task.name} needs. "
            "Choose another model or task."
        )
    needing = next((each.record.name for each in scorers if each.scorer.needs_passages), "")
    if needing and not (
        getattr(model, "retrieves", False)
        or any(e.item.prompt.passages or e.item.prompt.context for e in inputs)
    ):
        raise InputError(
            f"The scorer {needing} needs passages, and {task.name} has none. "
            "Add --rag CORPUS or a `context` column, or leave the scorer out."
        )
    names = {name for name, _ in asked}
    if not any(task.primary in each.record.metrics and each.scorer.reads in names for each in scorers):
        raise InputError(
            f"{contestant.name} can't give log-probabilities, which the primary metric {task.primary} needs. "
            "Choose another model, or another metric with -T primary=NAME."
        )
