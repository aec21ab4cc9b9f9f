"""A study's training stages, and the rows that they learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import InputError, Row, Table
from harness.errors import unknown
from harness.options import convert, refuse_unknown
from harness_plugins.studies.data_steps import DataStep
from harness_plugins.studies.entries import kind_of, take
from harness_plugins.studies.tasks import StudyTask
from harness_plugins.studies.values import listed
from harness_plugins.training.data import example_of
from harness_plugins.training.plan import data_options, read_options
from harness_plugins.training.rows import Example
from harness_tasks.questions import OUTPUT_HEADERS, rows_with_text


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
    method, model = take(entry, "train", "sft"), take(entry, "model", "gpt2")
    model_options = convert("model_options", entry.pop("model_options", {}), dict[str, Any])
    given = entry.pop(kind := kind_of(entry, ["data", "rounds"]))
    factory = read_options(method, entry)[0].load()
    tables = {role: listed(entry.pop(role)) for role in data_options(factory) if role in entry}
    stage = Stage(name, method, model, {"data": listed(given), **tables}, entry, model_options, folder / name)
    for part in (each for parts in stage.tables.values() for each in parts if isinstance(each, dict)):
        refuse_unknown(part, ["task", "data", "limit", "where", "verbatim"], "key", "a task's rows")
        take(dict(part), "data", "examples.csv")
        if (task := take(dict(part), "task", "Questions")) not in tasks:
            raise unknown("task", task, tasks, "this study")
    if kind == "data":
        return [stage]
    step = next((each for each in steps if each.kind == "rounds" and str(each.out) == given), None)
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
            for row in (_examples(part, tasks[str(part["task"])]) if isinstance(part, dict) else [part])
        ]
        for role, parts in stage.tables.items()
        if parts or role == "data"
    }


def _examples(part: Mapping[str, Any], task: StudyTask) -> list[Example]:
    """Rows worded as one of the study's tasks words its own, so that what is learnt is what is asked."""
    table, limit = Table(part["data"], split="train"), convert("limit", part.get("limit"), int | None)
    if limit is not None and limit < 1:
        raise InputError(f"The option limit is {limit}. Give 1 or more.")
    if convert("verbatim", part.get("verbatim", False), bool):
        prompt = replace(task.build(shots=0).task.items[0].prompt, context="")
        rows = rows_with_text(table, "expected", expected=["label", *OUTPUT_HEADERS])
        found = {row.id: Example(replace(prompt, question=text), row.text("expected")) for row, text in rows}
    else:
        items = task.build(data=table, shots=0, limit=None, samples=1).task.items
        found = {item.id: example_of(item, table) for item in items}
    if where := convert("where", part.get("where", {}), dict[str, Any]):
        rows_wanted = (row for row in table.rows(*where) if all(_has(row, *each) for each in where.items()))
        if not (found := {row.id: found[row.id] for row in rows_wanted if row.id in found}):
            raise InputError(f"No row of {table.source} has {where}. Correct `where`.")
    return list(found.values())[:limit]


def _has(row: Row, column: str, wanted: Any) -> bool:
    return row.flag(column) == wanted if isinstance(wanted, bool) else row.text(column) == str(wanted)
