"""A study's training stages, and the rows that they learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import InputError, Row, Table
from harness.errors import unknown
from harness.tables import OUTPUT_HEADERS
from harness_plugins.studies.data_steps import DataStep
from harness_plugins.studies.schema import StageEntry, TaskRows, kind_of, parse
from harness_plugins.studies.tasks import StudyTask
from harness_plugins.studies.variables import listed
from harness_plugins.training.data import example_of
from harness_plugins.training.plan import data_options, read_options
from harness_plugins.training.rows import Example
from harness_tasks.questions import read_texts


@dataclass(frozen=True)
class Stage:
    """One training. An entry with `rounds` makes several, each starting from the one before."""

    name: str
    method: str
    model: str
    tables: Mapping[str, list[Any]]
    """What it reads, under "data", "replay" and so on."""
    options: Mapping[str, Any]
    model_options: Mapping[str, Any]
    out: Path


def read_stages(
    name: str, entry: dict[str, Any], folder: Path, steps: Sequence[DataStep], tasks: Mapping[str, StudyTask]
) -> list[Stage]:
    parsed, kind = parse(StageEntry, entry, "a stage"), kind_of(entry, ["data", "rounds"])
    options = dict(parsed.options)
    factory = read_options(parsed.train, options)[0].load()

    def part(written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        if (rows := parse(TaskRows, written, "a task's rows")).task not in tasks:
            raise unknown("task", rows.task, tasks, "this study")
        return rows

    given = {"data": parsed.data} | {
        role: options.pop(role) for role in data_options(factory) if role in options
    }
    tables = {role: list(map(part, listed(parts))) for role, parts in given.items()}
    stage = Stage(name, parsed.train, parsed.model, tables, options, parsed.model_options, folder / name)
    if kind == "data":
        return [stage]
    step = next((each for each in steps if each.kind == "rounds" and str(each.out) == parsed.rounds), None)
    if not step:
        raise InputError("`rounds` names no data step that makes rounds. Write `rounds: $NAME` for one.")
    stages = []
    for file in step.rounds:
        own = f"{name}-{file.stem}"
        stages.append(replace(stage, name=own, tables={**tables, "data": [str(file)]}, out=folder / own))
        stage = replace(stage, model=str(folder / own))
    return stages


def training_data(stage: Stage, tasks: Mapping[str, StudyTask]) -> dict[str, list[Any]]:
    """The stage's tables as `harness.train` takes them."""
    return {
        role: [
            row
            for part in parts
            for row in (_examples(part, tasks[part.task]) if isinstance(part, TaskRows) else [part])
        ]
        for role, parts in stage.tables.items()
        if parts or role == "data"
    }


def _examples(part: TaskRows, task: StudyTask) -> list[Example]:
    """Rows worded as one of the study's tasks words its own, so that what is learnt is what is asked."""
    table = Table(part.data, split="train", encoding=task.options.get("encoding"))
    if part.verbatim:
        prompt = replace(task.build(shots=0).task.items[0].prompt, context="")
        rows = read_texts(table, "expected", synonyms={"expected": ["label", *OUTPUT_HEADERS]})
        found = {
            each.row.id: Example(replace(prompt, question=each.prompt.question), each.row.text("expected"))
            for each in rows
        }
    else:
        items = task.build(data=table, shots=0, limit=None, first=None, samples=1).task.items
        found = {item.id: example_of(item, table) for item in items}
    if where := part.where:
        rows_wanted = (row for row in table.rows(*where) if all(_has(row, *each) for each in where.items()))
        if not (found := {row.id: found[row.id] for row in rows_wanted if row.id in found}):
            raise InputError(f"No row of {table.source} has {where}. Correct `where`.")
    return list(found.values())[: part.limit]


def _has(row: Row, column: str, wanted: Any) -> bool:
    return row.flag(column) == wanted if isinstance(wanted, bool) else row.text(column) == str(wanted)
