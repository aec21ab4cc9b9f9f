"""Reads a study's file and resolves its names. What can be refused without its data is refused here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import harness
from harness import Contestant, InputError
from harness.errors import unknown
from harness.options import convert, option_names, refuse_unknown
from harness.planning import read_yaml
from harness.runner import model_option_names
from harness.store.studies import Balance, Grid, Judged, Measure, Scores, StudyTable, Usage
from harness_plugins.corpus.search import check_passages
from harness_plugins.studies import schema
from harness_plugins.studies.data_steps import DataStep, read_data_step
from harness_plugins.studies.schema import MOST_ENTRIES, at, given_options, kind_of, parse
from harness_plugins.studies.stages import Stage, read_stages
from harness_plugins.studies.tasks import StudyTask, read_task
from harness_plugins.studies.variables import NAME, Scope, holds, listed, options_in

_PARTS = ("variables", "data", "tasks", "stages", "contestants", "comparisons")
_SHORT_FOR = {"tasks": "task", "contestants": "model"}
_SET_BY_THE_STUDY = {"runs", "fresh", "device"}


@dataclass(frozen=True)
class PlannedSection:
    """One of the file's comparisons. It becomes a section of the report, with one table."""

    table: StudyTable
    text: str = ""
    measures: Sequence[Measure] = ()
    judge: Mapping[str, Any] = field(default_factory=dict)
    """The options of `harness.judge`, which sets each contestant against the first."""
    taught_by: Sequence[str] = ()
    """The rounds to mark in a grid."""


@dataclass
class Study:
    name: str
    folder: Path
    """Where its data and models go."""
    unset: Sequence[str]
    encoding: str | None
    title: str = ""
    text: str = ""
    dtype: str | None = None
    data: list[DataStep] = field(default_factory=list)
    tasks: dict[str, StudyTask] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=list)
    contestants: dict[str, Contestant] = field(default_factory=dict)
    tasks_of: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By contestant, the tasks that it runs."""
    descriptions: dict[str, str] = field(default_factory=dict)
    rounds: dict[str, Stage] = field(default_factory=dict)
    """By contestant, the round of training that made it."""
    comparisons: list[PlannedSection] = field(default_factory=list)


def read_study(file: Path, given: Mapping[str, Any], out: Path | None, encoding: str | None = None) -> Study:
    found = read_yaml(file, encoding)
    with at(file.name):
        refuse_unknown(found, ["title", "text", "dtype", *_PARTS], "key", "a study")
        parts = {key: _named_entries(found.get(key), key) for key in _PARTS}
        for name in (*parts["variables"], *parts["data"], *parts["stages"]):
            if not NAME.fullmatch(name) or name != name.lower():
                raise InputError(f'"{name}" can\'t follow a $. Use only small letters, digits and _ in it.')
        scope = Scope.of(file.absolute().parent, parts["variables"], given)
        folder = (out or Path("studies", file.stem)).expanduser().absolute()
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Give --out a folder.")
        name = file.stem if folder.name == file.stem else f"{file.stem} in {folder.name}"
        study = _Reader(Study(name, folder, scope.unset, encoding), parts, scope).read()
        head = scope.resolve({key: found.get(key) for key in ("title", "text", "dtype")})
        dtype = convert("dtype", head.get("dtype"), str | None)
        return replace(
            study, title=str(head.get("title", file.stem)), text=str(head.get("text", "")), dtype=dtype
        )


class _Reader:
    """Fills a study in, part by part, since each part may name what the ones before it define."""

    def __init__(self, study: Study, parts: Mapping[str, Mapping[str, Any]], scope: Scope) -> None:
        self._study, self._parts, self._scope = study, parts, scope
        # What each name stands for: nothing if its entry was left out, and several contestants for rounds.
        self._task_names: dict[str, list[str]] = {name: [] for name in parts["tasks"]}
        self._contestant_names: dict[str, list[str]] = {name: [] for name in parts["contestants"]}
        self._stages_by_output: dict[str, Sequence[Stage]] = {}

    def read(self) -> Study:
        readers: dict[str, Callable[[str, dict[str, Any]], None]] = {
            "data": self._data,
            "tasks": self._task,
            "stages": self._stage,
        }
        readers |= {"contestants": self._contestant, "comparisons": self._comparison}
        for part, read in readers.items():
            for name, written in self._parts[part].items():
                with at(f"{part}: {name}"):
                    if (entry := self._resolved(written, _SHORT_FOR.get(part))) is not None:
                        read(name, entry)
            if part in _SHORT_FOR and not getattr(self._study, part):
                raise InputError(f"It has no {part}. Name at least one under `{part}`.")
        if not self._parts["comparisons"]:
            self._comparison("Scores", {"scores": [*self._study.tasks]})
        return self._study

    def _resolved(self, written: Any, short_for: str | None) -> dict[str, Any] | None:
        """An entry with its variables replaced. None for one that its `if` or `unless` leaves out."""
        if not isinstance(written, Mapping):
            if not short_for or written is None:
                raise InputError("Write its settings below it, as indented `key: value` lines.")
            written = {short_for: written}
        entry, resolve = options_in(written), self._scope.resolve
        if not holds(resolve(entry.pop("if", True))) or holds(resolve(entry.pop("unless", False))):
            return None
        return dict(resolve(entry))

    def _with_encoding(self, entry: dict[str, Any]) -> dict[str, Any]:
        return {"encoding": self._study.encoding, **entry} if self._study.encoding else entry

    def _data(self, name: str, entry: dict[str, Any]) -> None:
        self._study.data.append(step := read_data_step(name, entry, self._study.folder / "data"))
        self._scope.define(name, step.out)

    def _task(self, name: str, entry: dict[str, Any]) -> None:
        self._study.tasks[name] = read_task(name, self._with_encoding(entry))
        self._task_names[name] = [name]

    def _stage(self, name: str, entry: dict[str, Any]) -> None:
        study = self._study
        stages = read_stages(
            name, self._with_encoding(entry), study.folder / "models", study.data, study.tasks
        )
        self._scope.define(name, stages[-1].out)
        self._stages_by_output[str(stages[-1].out)] = stages
        study.stages += stages

    def _contestant(self, name: str, written: dict[str, Any]) -> None:
        study, entry = self._study, parse(schema.ContestantEntry, written, "a contestant")
        spec = getattr(entry, kind_of(written, ["model", "rounds"]))
        options = entry.model_options
        refuse_unknown(options, model_option_names(spec, options), "model option", spec)
        if entry.rounds is None:
            specs = {name: spec}
        elif stages := self._stages_by_output.get(spec):
            rounds = {f"{name} {number}": stage for number, stage in enumerate(stages, 1)}
            study.rounds |= rounds
            specs = {each: str(stage.out) for each, stage in rounds.items()}
        else:
            raise InputError("`rounds` names no stage. Write `rounds: $NAME` for one that trains in rounds.")
        for each, own_spec in specs.items():
            if each in study.contestants:
                raise InputError(f'Two contestants are called "{each}". Rename one.')
            study.contestants[each] = Contestant(own_spec, options, each, _retrieval(entry))
            study.tasks_of[each] = tuple(
                _chosen(entry.tasks or [*self._task_names], self._task_names, "task")
            )
            study.descriptions[each] = entry.description
            self._contestant_names[each] = [each]
        self._contestant_names[name] = list(specs)

    def _comparison(self, title: str, written: dict[str, Any]) -> None:
        """It is left out where all its tasks were, or the contestants that it needs."""
        study, kind = self._study, kind_of(written, schema.SECTIONS)
        entry = parse(schema.SECTIONS[kind], written, f"a comparison with `{kind}`")
        first = self._measures(written["task" if kind == "judge" else kind])
        measures = first + self._measures(getattr(entry, "general", None))
        able = [name for name, tasks in study.tasks_of.items() if any(m.task in tasks for m in measures)]
        names = _chosen(entry.contestants or able, self._contestant_names, "contestant")
        if not measures or len(names) < (2 if kind == "judge" else 1):
            return
        if idle := [name for name in names if name not in able]:
            raise InputError(f"{idle[0]} runs none of its tasks. Leave it out, or add to its `tasks`.")
        if kind not in ("scores", "domain") and len(measures) > 1:
            raise InputError(f"`{kind}` takes one task. Give each its own comparison.")
        common: dict[str, Any] = {"title": title, "entrants": names}
        match entry:
            case schema.ScoresEntry(wilcoxon=wilcoxon):
                section = PlannedSection(
                    Scores(**common, measures=measures, wilcoxon=wilcoxon), measures=measures
                )
            case schema.DomainEntry():
                section = PlannedSection(
                    Balance(**common, domain=first, general=measures[len(first) :]), measures=measures
                )
            case schema.GridEntry(taught_by=taught_by):
                rounds = _chosen(taught_by, self._contestant_names, "contestant")
                if others := [name for name in rounds if name not in study.rounds]:
                    raise InputError(
                        f"{others[0]} is no round. Give `taught_by` a contestant that has `rounds`."
                    )
                section = PlannedSection(
                    Grid(**common, measure=first[0]), measures=measures, taught_by=rounds
                )
            case schema.JudgeEntry(options=options):
                refuse_unknown(
                    options, set(option_names(harness.judge, skip=2)) - _SET_BY_THE_STUDY, "key", "a judge"
                )
                section = PlannedSection(
                    Judged(**common, task=first[0].task), judge=given_options(harness.judge, options)
                )
            case _:
                section = PlannedSection(Usage(**common, task=first[0].task))
        study.comparisons.append(replace(section, text=entry.text))

    def _measures(self, given: Any) -> list[Measure]:
        """Each is a task's name or a `MeasureEntry`, whose lists multiply."""
        found: list[Measure] = []
        for each in listed(given):
            entry = parse(
                schema.MeasureEntry, each if isinstance(each, dict) else {"task": each}, "a measure"
            )
            metrics, groups = listed(entry.metric), listed(entry.group)
            if len(found) + len(metrics) * len(groups) > MOST_ENTRIES:
                raise InputError(f"It has over {MOST_ENTRIES:,} measures. Split it into several comparisons.")
            tasks = _chosen(entry.task, self._task_names, "task")
            found += [
                Measure(task, metric, group, entry.title)
                for task in tasks
                for metric in metrics
                for group in groups
            ]
        return found


def _named_entries(part: Any, key: str) -> dict[str, Any]:
    if part is not None and not isinstance(part, Mapping):
        raise InputError(f"Under `{key}`, write each entry as `name: ...`, with no dash before it.")
    if len(part or {}) > MOST_ENTRIES:
        raise InputError(f"`{key}` has over {MOST_ENTRIES:,} entries. Split the study.")
    return {str(name): entry for name, entry in (part or {}).items()}


def _chosen(names: schema.Names, known: Mapping[str, list[str]], kind: str) -> list[str]:
    for name in listed(names):
        if name not in known:
            raise unknown(kind, name, known)
    return list(dict.fromkeys(each for name in listed(names) for each in known[name]))


def _retrieval(entry: schema.ContestantEntry) -> dict[str, Any]:
    """The contestant's additions, as `eval --rag` makes them."""
    given = {"corpus": entry.rag, "passages": entry.rag_passages, "search": entry.rag_search}
    settings = {name: value for name, value in given.items() if value is not None}
    if settings and entry.rag is None:
        raise InputError("The rag_... keys need a corpus. Add `rag: CORPUS`.")
    if entry.rag_passages is not None:
        check_passages(entry.rag_passages)
    return {"rag": settings} if settings else {}
