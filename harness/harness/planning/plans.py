"""Everything that `eval` is to do, checked before any model loads."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.garbage_collection import without_full_collections
from harness.hooks import EvalOptions
from harness.models import Contestant, Recorded
from harness.options import bind, one_or_more, option_names, refuse_unknown, text_or_file
from harness.planning.contestants import ModelName, read_contestants, share_options, with_system_prompts
from harness.planning.jobs import Job, JobBuilder, with_baselines
from harness.planning.scorers import scorer_factory
from harness.planning.tasks import BuiltTask, TaskName, build_task, find_tasks
from harness.registry import registry
from harness.runner import CachedRunner, open_contestant, split_spec
from harness.store.run import DEFAULT_RUNS
from harness.tables import Table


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
        system: A system prompt or a file that holds one, in place of the data's own. Give it twice to
            compare two.
        grader: A chat model that grades prose answers, in place of the local entailment model.
        margin: The largest difference that does not matter, in the metric's unit: 0.02 or 2% for a rate.
            It allows the verdict "equivalent".
        until_verdict: Take the items in a random order, and stop once every verdict is settled.
    """
    for name, value in {"task_options": task_options, "model_options": model_options}.items():
        if not isinstance(value, Mapping):
            raise InputError(f"{name} is of type {type(value).__name__}. Give a dict.")
    if not isinstance(runs, str | os.PathLike):
        raise InputError(f"runs is of type {type(runs).__name__}. Give the path of a folder.")
    if Path(runs).exists() and not Path(runs).is_dir():
        raise InputError(f"{runs} is a file. Give --runs a folder.")
    contestants: Sequence[Contestant] = read_contestants(model)
    extensions = _extensions(extension_options, {name for each in contestants for name in each.additions})
    systems = (
        [] if system is None else [text_or_file(each, encoding) for each in one_or_more(system, "system")]
    )
    flags = {"data": data, "limit": limit, "first": first, "shots": shots, "grader": grader}
    flags |= {"encoding": encoding, "system": systems[0] if len(systems) == 1 else None}
    given = {**task_options, **{name: value for name, value in flags.items() if value is not None}}
    contestants = share_options(contestants, model_options)
    shared = {"dtype": dtype, "device": device, "base_url": base_url, "encoding": given.get("encoding")}
    tasks = _build_tasks(one_or_more(task, "task"), given, contestants, shared)
    for extension in extensions:
        contestants = extension.contestants(contestants)
    opened = [open_contestant(contestant, shared) for contestant in contestants]

    _check_functions_differ([contestant for contestant, _ in opened])

    runner = CachedRunner(Path(runs), {"device": device, "base_url": base_url}, fresh)
    builder = JobBuilder(given, extensions, runner)
    jobs = []
    for contestant, backend in opened:
        executor = backend
        for extension in () if isinstance(backend, Recorded) else extensions:
            executor = extension.executor(executor, contestant)
        for variant in with_system_prompts(contestant, systems):
            jobs += [builder.job(each, variant, backend, executor) for each in tasks]
    jobs = with_baselines(jobs, margin)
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
        for entry in find_tasks(name, given.get("encoding"))
    ]
    _check_task_options(tasks, given)
    return tasks


def _check_functions_differ(contestants: Sequence[Contestant]) -> None:
    """Two objects may differ in what no hash sees, and would then share their outputs."""
    seen: dict[str, Any] = {}
    for each in contestants:
        if (function := each.options.get("function")) and seen.setdefault(
            each.fingerprint, function
        ) != function:
            raise InputError(
                f"{each.name} has the code and version of another model. Give each its own version."
            )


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


def _check_task_options(tasks: Sequence[BuiltTask], given: Mapping[str, Any]) -> None:
    """A preset's option must suit its task, and a user's at least one of the tasks."""
    anywhere: set[str] = set()
    for built in tasks:
        known = built.known.union(*(option_names(scorer_factory(name)) for name in built.task.scorers))
        refuse_unknown(built.defaults, known, "key", built.origin)
        anywhere |= known
    refuse_unknown(given, anywhere, "task option", ", ".join(built.name for built in tasks))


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
