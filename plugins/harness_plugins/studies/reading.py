"""Reads a study's file. Whatever can be refused without opening its data is refused here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import InputError
from harness.options import convert, refuse_unknown
from harness.planning import read_yaml
from harness_plugins.studies.comparisons import Comparison, Names, read_comparison
from harness_plugins.studies.contestants import Entered, read_contestants
from harness_plugins.studies.data_steps import DataStep, read_data_step
from harness_plugins.studies.entries import at, named
from harness_plugins.studies.stages import Stage, read_stages
from harness_plugins.studies.tasks import StudyTask, read_task
from harness_plugins.studies.values import NAME, Scope, holds, options_in

_PARTS = ("variables", "data", "tasks", "stages", "contestants", "comparisons")
_SHORT_FOR = {"tasks": "task", "contestants": "model"}


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    text: str
    dtype: str | None
    folder: Path
    """Where its data and models go."""
    unset: Sequence[str]
    data: Sequence[DataStep]
    tasks: Mapping[str, StudyTask]
    stages: Sequence[Stage]
    contestants: Mapping[str, Entered]
    comparisons: Sequence[Comparison]


def read_study(file: Path, given: Mapping[str, Any], out: Path | None) -> Study:
    found = read_yaml(file)
    with at(file.name):
        refuse_unknown(found, ["title", "text", "dtype", *_PARTS], "key", "a study")
        parts = {key: named(found.get(key), key) for key in _PARTS}
        for name in (*parts["variables"], *parts["data"], *parts["stages"]):
            if not NAME.fullmatch(name) or name != name.lower():
                raise InputError(f'"{name}" can\'t follow a $. Use only small letters, digits and _ in it.')
        scope = Scope.of(file.absolute().parent, parts["variables"], given)
        folder = (out or Path("studies", file.stem)).expanduser().absolute()
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Give --out a folder.")
        return _read(found, parts, scope, folder, file.stem)


def _read(
    found: Mapping[str, Any], parts: Mapping[str, Mapping[str, Any]], scope: Scope, folder: Path, stem: str
) -> Study:
    def entries(part: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, written in parts[part].items():
            with at(f"{part}: {name}"):
                entry = _entry(written, _SHORT_FOR.get(part), scope)
            if entry is not None:
                yield name, entry

    steps: list[DataStep] = []
    for name, entry in entries("data"):
        with at(f"data: {name}"):
            steps.append(read_data_step(name, entry, folder / "data"))
            scope.define(name, steps[-1].out)

    tasks = {}
    for name, entry in entries("tasks"):
        with at(f"tasks: {name}"):
            tasks[name] = read_task(name, entry)
    task_names = {name: [name] if name in tasks else [] for name in parts["tasks"]}

    stages = {}
    for name, entry in entries("stages"):
        with at(f"stages: {name}"):
            made = read_stages(name, entry, folder / "models", steps, tasks)
            scope.define(name, made[-1].out)
            stages[str(made[-1].out)] = made

    entered: dict[str, Entered] = {}
    names: dict[str, list[str]] = {name: [] for name in parts["contestants"]}
    for name, entry in entries("contestants"):
        with at(f"contestants: {name}"):
            own = {each.contestant.name: each for each in read_contestants(name, entry, stages, task_names)}
            if taken := own.keys() & entered.keys():
                raise InputError(f'Two contestants are called "{min(taken)}". Rename one.')
        entered |= own
        names |= {each: [each] for each in own} | {name: list(own)}
    for part, present in {"tasks": tasks, "contestants": entered}.items():
        if not present:
            raise InputError(f"It has no {part}. Name at least one under `{part}`.")

    comparisons = []
    for title, entry in (
        entries("comparisons") if parts["comparisons"] else [("Scores", {"scores": [*tasks]})]
    ):
        with at(f"comparisons: {title}"):
            comparisons.append(read_comparison(title, entry, Names(task_names, names), entered))

    head = scope.resolve({key: found.get(key) for key in ("title", "text", "dtype")})
    return Study(
        name=stem if folder.name == stem else f"{stem} in {folder.name}",
        title=str(head.get("title", stem)),
        text=str(head.get("text", "")),
        dtype=convert("dtype", head.get("dtype"), str | None),
        folder=folder,
        unset=scope.unset,
        data=steps,
        tasks=tasks,
        stages=[stage for made in stages.values() for stage in made],
        contestants=entered,
        comparisons=[each for each in comparisons if each],
    )


def _entry(written: Any, short_for: str | None, scope: Scope) -> dict[str, Any] | None:
    """None for one that its `if` or `unless` leaves out."""
    if not isinstance(written, Mapping):
        if not short_for or written is None:
            raise InputError("Write its settings below it, as indented `key: value` lines.")
        written = {short_for: written}
    entry = options_in(written)
    if not holds(scope.resolve(entry.pop("if", True))) or holds(scope.resolve(entry.pop("unless", False))):
        return None
    resolved: dict[str, Any] = scope.resolve(entry)
    return resolved
