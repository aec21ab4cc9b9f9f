"""The plan that `--dry-run` prints."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.store.studies import Balance, Grid, Judged, Scores, Usage
from harness.tables import data_path
from harness_plugins.studies.reading import Study
from harness_plugins.studies.schema import TaskRows

_UNREAD = "read later"
_TABLES = {
    Scores: "scores",
    Balance: "gained and forgotten",
    Grid: "each question",
    Usage: "tokens and cost",
    Judged: "judged",
}


@dataclass(frozen=True)
class Step:
    part: str
    name: str
    does: str
    size: str = ""
    """Its items or rows; "read later" where its data is yet to be given, downloaded or made."""


def outline(study: Study, sizes: Mapping[str, str]) -> list[Step]:
    shorter = {str(each.out): f"${each.name}" for each in study.data}
    shorter |= {str(each.out): f"${each.name}" for each in study.stages}

    def inner(value: Any) -> str:
        if isinstance(value, TaskRows):
            value = {key: each for key, each in vars(value).items() if each}
        return f"({shown(value)})" if isinstance(value, Mapping) else shown(value)

    def shown(value: Any) -> str:
        if isinstance(value, Mapping):
            return " ".join(f"{key}={inner(each)}" for key, each in value.items())
        if isinstance(value, list | tuple):
            return ",".join(map(inner, value))
        text, path = str(value), Path(str(value))
        if path.parent == data_path("bundled:sermons").parent:
            return f"bundled:{path.stem}"
        if start := next((str(each) for each in (path, *path.parents) if str(each) in shorter), None):
            return shorter[start] + text.removeprefix(start)
        return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else text

    steps = [Step("data", e.name, f"{e.kind} {shown(e.sources)} {shown(e.options)}") for e in study.data]
    for stage in study.stages:
        does = f"{stage.method} of {shown(stage.model)} {shown({**stage.tables, **stage.options})}"
        steps.append(Step("stages", stage.name, does, sizes.get(f"stages: {stage.name}", _UNREAD)))
    for name, task in study.tasks.items():
        does = f"{task.base.name} {shown(task.options)}"
        steps.append(Step("tasks", name, does, sizes.get(f"tasks: {name}", _UNREAD)))
    for name, each in study.contestants.items():
        does = f"{shown(each.spec)} {shown(each.additions.get('rag', {}))}"
        steps.append(
            Step("contestants", name, does, f"{len(study.tasks_of[name])} of {len(study.tasks)} tasks")
        )
    for comparison in study.comparisons:
        table = comparison.table
        judge = f" by {shown(comparison.judge['judge'])}" if comparison.judge else ""
        does = f"{_TABLES[type(table)]}{judge}: {'; '.join(table.entrants)}"
        steps.append(Step("comparisons", table.title, does))
    return [Step(each.part, each.name, each.does.strip(), each.size) for each in steps]
