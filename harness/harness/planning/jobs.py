"""A job is one task for one model: its requests and scorers, built once and checked."""

import os.path
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import fingerprint
from harness.garbage_collection import without_full_collections
from harness.hooks import EvalOptions
from harness.metrics import Metric
from harness.models import Contestant, Model, Recorded
from harness.options import as_json, bind, option_names, refuse_unknown
from harness.planning.sampling import with_samples
from harness.planning.scorers import BuiltScorer, build_scorer, check_scorers, scorer_factory
from harness.planning.tasks import BuiltTask, CommonOptions, TaskName, build_task, find_tasks
from harness.registry import registry
from harness.requests import Decoding, Generate, Logprobs, Request
from harness.runner import CachedRunner, describe_model, model_option_names, open_contestant, split_spec
from harness.store.outputs import request_key
from harness.store.records import Input, TaskRecord
from harness.store.run import DEFAULT_RUNS, Run, run_name
from harness.tables import Table
from harness.tasks import Task

ModelName = Any
"""A spec, `NAME=SPEC`, a path, a `Contestant`, a function, or a transformers or peft model."""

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


@dataclass(frozen=True)
class Plan:
    jobs: Sequence[Job]
    """Each model's jobs stand together, so that it loads once."""
    extensions: Sequence[EvalOptions]
    runner: CachedRunner
    until_verdict: bool
    notes: Sequence[str]
    """Which column of the user's data serves which role."""


@without_full_collections()
def plan(
    task: TaskName | Sequence[TaskName],
    model: ModelName | Sequence[ModelName],
    *,
    data: Any = None,
    limit: int | None = None,
    first: int | None = None,
    shots: int | None = None,
    system: str | Sequence[str] | None = None,
    grader: str | None = None,
    encoding: str | None = None,
    margin: str | float | None = None,
    until_verdict: bool = False,
    task_options: Mapping[str, Any] = {},
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
    **extension_options: Any,
) -> Plan:
    """Every pair of task and model as a job.

    Args:
        task: A name from `harness list`, or a YAML file. Give several to run them all.
        model: A folder or hub name, openai:NAME, vllm:NAME or answers:FILE. NAME=SPEC gives it a display
            name. Several are compared with the first.
        data: Your own table (CSV, TSV, XLSX, JSON, JSON Lines, Parquet), or hf:NAME.
        limit: Use a fixed sample of this many items, spread over groups and labels.
        first: Use only the first N items.
        shots: How many few-shot examples stand before each question.
        system: A system prompt, in place of the data's own. Give it twice to compare two.
        grader: A chat model that grades prose answers, in place of the local entailment model.
        margin: The largest difference that does not matter, in the metric's unit: 0.02 or 2% for a rate.
            It allows the verdict "equivalent".
        until_verdict: Take the items in a random order, and stop once every verdict is settled.
    """
    if Path(runs).exists() and not Path(runs).is_dir():
        raise InputError(f"{runs} is a file. Give --runs a folder.")
    contestants: Sequence[Contestant] = _contestants(model)
    extensions = _extensions(extension_options, {name for each in contestants for name in each.additions})
    systems = [] if system is None else _several(system, "system")
    flags = {"data": data, "limit": limit, "first": first, "shots": shots, "grader": grader}
    flags |= {"encoding": encoding, "system": systems[0] if len(systems) == 1 else None}
    given = {**task_options, **{name: value for name, value in flags.items() if value is not None}}
    contestants = _share_options(contestants, model_options)
    shared = {"dtype": dtype, "device": device, "base_url": base_url, "encoding": given.get("encoding")}
    tasks = _build_tasks(_several(task, "task"), given, contestants, shared)
    for extension in extensions:
        contestants = extension.contestants(contestants)
    opened = [open_contestant(contestant, shared) for contestant in contestants]

    runner = CachedRunner(Path(runs), {"device": device, "base_url": base_url}, fresh)
    builder = _JobBuilder(given, extensions, runner)
    jobs = []
    for contestant, backend in opened:
        executor = backend
        for extension in () if isinstance(backend, Recorded) else extensions:
            executor = extension.executor(executor, contestant)
        for variant in _with_system_prompts(contestant, systems):
            jobs += [builder.job(each, variant, backend, executor) for each in tasks]
    jobs = _with_baselines(jobs, margin)
    if margin is not None or until_verdict:
        _check_comparisons(jobs, margin, until_verdict)
    notes = [
        line for line in dict.fromkeys(each.table.column_roles() for each in tasks if each.table) if line
    ]
    return Plan(jobs, extensions, runner, until_verdict, notes)


def _build_tasks(
    names: Sequence[TaskName],
    given: Mapping[str, Any],
    contestants: Sequence[Contestant],
    shared: Mapping[str, Any],
) -> list[BuiltTask]:
    """Tasks are built before models are opened, so that a fault in the data is named before any download.

    Saved answers are the exception: they may be a column of the data, which must then serve no other role.
    """
    saved = [each for each in contestants if hasattr(split_spec(each.spec)[0].load(), "reserve_outputs")]
    models = [open_contestant(each, shared)[1] for each in saved]

    def reserve_outputs(table: Table) -> Table:
        for model in models:
            table = model.reserve_outputs(table) if isinstance(model, Recorded) else table
        return table

    tasks = [
        replace(
            build_task(entry, given, reserve_outputs), spec=str(name) if isinstance(name, str | Path) else ""
        )
        for name in names
        for entry in find_tasks(name)
    ]
    _check_task_options(tasks, given)
    return tasks


def rivals(jobs: Sequence[Job]) -> list[list[Job]]:
    """The jobs that are compared with each other, the baseline first.

    They are those of one task, or where there is only one model, those on the same items.
    """
    one_model = len({job.contestant.name for job in jobs}) == 1
    groups: dict[tuple[str, ...], dict[Run, Job]] = {}
    for job in jobs:
        key = job.task.fingerprint, job.task.primary, "" if one_model else job.task.name
        groups.setdefault(key, {}).setdefault(job.run, job)
    return [list(group.values()) for group in groups.values()]


def _with_baselines(jobs: Sequence[Job], margin: str | float | None) -> list[Job]:
    firsts = {job.run: group[0].run for group in rivals(jobs) if len(group) > 1 for job in group}
    return [
        replace(job, compared=True, baseline="" if first == job.run else first.folder.name, margin=margin)
        if (first := firsts.get(job.run))
        else job
        for job in jobs
    ]


def _check_comparisons(jobs: Sequence[Job], margin: str | float | None, until_verdict: bool) -> None:
    from harness.comparison import parse_margin
    from harness.statistics import is_sequential, require_sequential

    for job in jobs:
        if not job.compared:
            flag = "--until-verdict" if until_verdict else "--margin"
            raise InputError(f"{flag} needs two models to compare. Name another, or add --with-base.")
        parse_margin(margin, job.primary)
    # A task that can't stop early runs in full beside those that can.
    if until_verdict and not any(is_sequential(job.primary) for job in jobs):
        require_sequential(jobs[0].primary, jobs[0].task.name)


def eval_option_classes() -> list[type[Any]]:
    return [registry().load("eval_options", name) for name in registry().entries("eval_options")]


class _JobBuilder:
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
        identity: list[Any] = [
            record.fingerprint,
            record.primary,
            [each.fingerprint for each in record.scorers],
        ]
        identity += [contestant.fingerprint, as_json(contestant.additions), [each.keys for each in inputs]]
        run = Run(self._runner.folder / run_name(fingerprint(identity), record.name, contestant.name))
        return Job(
            record, contestant, model, executor, scorers, inputs, requests, task.decoding, recorded, run
        )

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


def _several(names: Any, what: str) -> list[Any]:
    found = list(names) if isinstance(names, list | tuple) else [names]
    if not found:
        raise InputError(f"No {what} is named. Give one with --{what}.")
    return found


def _contestants(models: Any) -> list[Contestant]:
    if isinstance(models, Mapping):
        models = [replace(_contestant(model), name=str(name)) for name, model in models.items()]
    found = [_contestant(each) for each in _several(models, "model")]
    by_name: dict[str, Contestant] = {}
    for each in found:
        if each.name and by_name.setdefault(each.name, each).spec != each.spec:
            raise InputError(f'Two models are named "{each.name}". Give each a name of its own.')
    return found


def _contestant(model: ModelName) -> Contestant:
    if isinstance(model, Contestant):
        return model
    if isinstance(model, str) and "=" in model and not Path(model).exists():
        name, _, spec = model.partition("=")
        # In answers:lr=3.csv and ./runs/lr=3, the sign is part of the path.
        is_spec = name.partition(":")[0] in registry().entries("adapters") and ":" in name
        if name.strip() and not is_spec and not name.startswith((".", "/", "~")):
            return Contestant(spec.strip(), name=name.strip())
    return Contestant(model)


def _with_system_prompts(contestant: Contestant, systems: Sequence[str]) -> list[Contestant]:
    """With several system prompts, each makes a contestant of its own."""
    if len(systems) < 2:
        return [contestant]
    return [
        replace(
            contestant,
            name=f"{contestant.name} + system {number}",
            additions={**contestant.additions, "system": system},
        )
        for number, system in enumerate(systems, 1)
    ]


def _check_task_options(tasks: Sequence[BuiltTask], given: Mapping[str, Any]) -> None:
    """A preset's option must suit its task, and a user's at least one of the tasks."""
    anywhere: set[str] = set()
    for built in tasks:
        known = built.known.union(*(option_names(scorer_factory(name)) for name in built.task.scorers))
        refuse_unknown(built.defaults, known, "key", built.origin)
        anywhere |= known
    refuse_unknown(given, anywhere, "task option", ", ".join(built.name for built in tasks))


def _share_options(contestants: Sequence[Contestant], options: Mapping[str, Any]) -> list[Contestant]:
    """Each `-M` option goes to the models that take it, and must suit at least one."""
    named = set().union(*(model_option_names(contestant.spec, ()) for contestant in contestants))
    # An adapter that takes any option gets only those that no other has a name for.
    known = [model_option_names(contestant.spec, options.keys() - named) for contestant in contestants]
    anywhere = set().union(*known)
    for name in option_names(CommonOptions):
        if name in options and name not in anywhere:
            raise InputError(f"{name} is an option of the task. Give it with -T in place of -M.")
    refuse_unknown(options, anywhere, "model option", ", ".join(each.spec for each in contestants))
    return [
        replace(each, options={name: options[name] for name in options if name in names} | dict(each.options))
        for each, names in zip(contestants, known, strict=True)
    ]


def _extensions(options: Mapping[str, Any], additions: set[str]) -> list[EvalOptions]:
    if not options and not additions:
        return []
    classes = {kind: [field.name for field in fields(kind)] for kind in eval_option_classes()}
    known = [*option_names(plan), *(name for names in classes.values() for name in names)]
    refuse_unknown(options, known, "option", "eval")
    return [
        kind(**bind(kind, options, kind.__name__))
        for kind, names in classes.items()
        if any(options.get(name) is not None or name in additions for name in names)
    ]
