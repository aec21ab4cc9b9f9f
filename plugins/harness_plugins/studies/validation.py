"""Reads a study's data as its tasks and trainers will, so that a fault is told before any training."""

import os.path
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from harness import NO_ANSWER, InputError, Table
from harness.errors import unknown
from harness.options import refuse_unknown
from harness.planning import BuiltTask
from harness.runner import CachedRunner, close_model, model_option_names, open_contestant, split_spec
from harness.store.studies import Judged
from harness.tables import no_such_file
from harness_plugins.corpus.store import opened
from harness_plugins.judging.run_pair import read_rubric
from harness_plugins.studies.data_steps import DataStep, rows_behind
from harness_plugins.studies.reading import PlannedSection, Study
from harness_plugins.studies.schema import TaskRows, at
from harness_plugins.studies.stages import training_data
from harness_plugins.studies.tasks import scorers_of
from harness_plugins.studies.variables import mentions
from harness_plugins.training.parents import open_parent
from harness_plugins.training.plan import plan


def check_files(study: Study, later: Collection[str]) -> dict[str, str]:
    """Check all that needs no model, and no value that starts with one in `later`.

    Gives the size of each task and stage that could be read, by its place in the file.
    """
    sizes, built_tasks = {}, {}
    for step in study.data:
        with at(f"data: {step.name}"):
            _check_sources(step, later, study.encoding)
    for name, task in study.tasks.items():
        if mentions([task.options.get("data"), task.options.get("shots_data")], later):
            continue
        with at(place := f"tasks: {name}"):
            built = task.build()
            sizes[place] = f"{len(built.task.items):,} items"
            if not mentions(task.options, later):
                scorers_of(built)
                built_tasks[name] = built
    for stage in study.stages:
        with at(place := f"stages: {stage.name}"):
            _check_model_path(stage.model, study)
            if split_spec(stage.model)[0].name != "hf":
                raise InputError(f"{stage.model} has no weights here to train. Name a folder or hub model.")
            parts = [each for role in stage.tables.values() for each in role]
            for part in parts:
                _check_table(str(part.data if isinstance(part, TaskRows) else part), later)
            worded = [each for each in parts if isinstance(each, TaskRows)]
            if not mentions(stage.tables, later) and all(each.task in built_tasks for each in worded):
                planned = plan(stage.method, **training_data(stage, study.tasks), **stage.options)
                sizes[place] = ", ".join(f"{each.role} {each.rows:,}" for each in planned.data)
    for name, contestant in study.contestants.items():
        with at(f"contestants: {name}"):
            _check_model_path(contestant.spec, study)
            if (rag := contestant.additions.get("rag")) and not mentions(rag["corpus"], later):
                with opened(rag["corpus"]):
                    pass
    for comparison in study.comparisons:
        with at(f"comparisons: {comparison.table.title}"):
            _check_comparison(comparison, built_tasks, study)
    return sizes


def check_models(study: Study, shared: Mapping[str, Any], runs: Path) -> None:
    """Open each model that is not yet to be trained. This downloads it, and loads nothing."""
    made = {str(stage.out) for stage in study.stages}
    for stage in study.stages:
        if not mentions(stage.model, made):
            with at(f"stages: {stage.name}"):
                open_parent(stage.model, stage.model_options, "float32").close()
    for name, contestant in study.contestants.items():
        if not mentions(split_spec(contestant.spec)[1], made):
            with at(f"contestants: {name}"):
                close_model(open_contestant(contestant, shared)[1])
    for place, spec, kind, options in _other_models(study):
        own = {**shared, **{key: options[key] for key in shared if key in options}}
        with at(place), closing(CachedRunner(runs, own, options=options.get("model_options", {}))) as ask:
            if not mentions(split_spec(spec, kind)[1], made):
                ask.fingerprint(spec, kind)


def _other_models(study: Study) -> Iterator[tuple[str, str, str, Mapping[str, Any]]]:
    for name, task in study.tasks.items():
        for scorer in scorers_of(task.build()):
            yield from ((f"tasks: {name}", spec, kind, {}) for spec, kind in scorer.models.items())
    for each in study.comparisons:
        if each.judge:
            yield f"comparisons: {each.table.title}", str(each.judge["judge"]), "generate", each.judge


def _check_sources(step: DataStep, later: Collection[str], encoding: str | None) -> None:
    if step.kind == "rows":
        if not mentions([step.sources, step.options], later):
            rows_behind(step, encoding)
        return
    for source in step.sources:
        if not mentions(source, [*later, "http://", "https://"]) and not os.path.exists(source):  # noqa: PTH110
            raise no_such_file(Path(source))


def _check_table(source: str, later: Collection[str]) -> None:
    """That it is there, which can be told even where the stage's other tables can't be read yet."""
    if not mentions(source, later) and not os.path.exists(source):  # noqa: PTH110
        Table(source, split="train").files()


def _check_model_path(spec: str, study: Study) -> None:
    """A hub name can't be checked without asking the hub."""
    path = Path(split_spec(spec)[1])
    if path.is_absolute() and not any(path.is_relative_to(stage.out) for stage in study.stages):
        _check_table(str(path), ())


def _check_comparison(comparison: PlannedSection, built_tasks: Mapping[str, BuiltTask], study: Study) -> None:
    for measure in comparison.measures:
        if not (task := built_tasks.get(measure.task)):
            continue
        metrics = {NO_ANSWER.name, *(each.name for scorer in scorers_of(task) for each in scorer.metrics)}
        if any(study.contestants[name].additions for name in comparison.table.entrants):
            metrics |= {"source_found", "support"}
        if measure.metric and measure.metric not in metrics:
            raise unknown("metric", measure.metric, metrics, measure.task)
        groups = {group for item in task.task.items for group in (item.group, *item.tags) if group}
        if measure.group and measure.group not in groups:
            raise unknown("group", measure.group, groups, measure.task)
    if isinstance(comparison.table, Judged):
        spec, options = str(comparison.judge["judge"]), comparison.judge.get("model_options", {})
        _check_model_path(spec, study)
        refuse_unknown(options, model_option_names(spec, options), "model option", spec)
        read_rubric(comparison.judge.get("rubric"), study.encoding)
        if task := built_tasks.get(comparison.table.task):
            asked = task.task.requests(task.task.items[0], task.task.decoding)
            if not any(request.kind == "generate" for request in asked.values()):
                raise InputError(f"{task.name} has no written answers to judge. Name another task.")
