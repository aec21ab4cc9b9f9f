"""A row of the leaderboard: one model with one set of settings, and how it relates to the other rows."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness import Contestant, Run
from harness.files import fingerprint
from harness.store.ratings import labels_path
from harness_leaderboard.columns import BoardColumn
from harness_leaderboard.names import (
    DisplayName,
    NameParts,
    differing,
    distinct_names,
    setting_text,
    shortest_endings,
)
from harness_leaderboard.privacy import Redactor, last_name, local_path, public_id, public_message

# Their fingerprint is that of one task's answers, so it can't say which runs belong to one model.
_SAVED_ANSWERS = ("answers", "reference")
# Among runs of the same items, these don't change what a model is asked.
_NOT_ASKED = {"data", "limit", "first", "encoding", "columns", "sheet", "scorers", "only_scorers", "primary"}


@dataclass(frozen=True, eq=False)
class BoardRow:
    name: DisplayName
    model: Contestant
    """Private: its fields may hold paths."""
    variant: Mapping[str, Any]
    """The options of `eval` that set it apart from other runs of the same items, such as shots."""
    runs: Mapping[BoardColumn, Run]
    reruns: Sequence[Run]
    """All its runs, with those that a later or more complete one hides."""

    @property
    def page(self) -> str:
        return f"model-{self.name.slug}.html"

    @property
    def additions(self) -> dict[str, Any]:
        return _additions(self.model)

    def answers_to(self, name: str) -> bool:
        models = [run.manifest.model for run in self.reruns]
        return name in (
            self.name.text,
            str(self.name),
            *(n for each in models for n in (each.spec, each.name)),
        )


def rows_of(columns: Sequence[BoardColumn], redactor: Redactor) -> list[BoardRow]:
    identities = _identities([run for column in columns for run in column.runs])
    shown: dict[str, dict[BoardColumn, Run]] = defaultdict(dict)
    reruns: dict[str, list[Run]] = defaultdict(list)
    variants = {}
    for column in columns:
        for same, variant in _entries(column, identities):
            key = fingerprint([identities[same[0]], variant])
            shown[key][column], variants[key] = max(same, key=_completeness), variant
            reruns[key] += same
    models = {key: max(runs, key=_naming_order).manifest.model for key, runs in reruns.items()}
    texts = dict(zip(models, model_names(list(models.values())), strict=True))
    by_age = sorted(reruns, key=lambda key: max(run.manifest.created for run in reruns[key]))
    latest = {texts[key]: models[key].origin for key in by_age}
    names = distinct_names(
        [
            _name_parts(key, texts[key], models[key], variants[key], latest[texts[key]], redactor)
            for key in shown
        ]
    )
    return [
        BoardRow(name, models[key], variants[key], shown[key], reruns[key])
        for name, key in zip(names, shown, strict=True)
    ]


def model_names(models: Sequence[Contestant]) -> list[str]:
    """Each one's display name. Where that is its path, only as much of it as tells it from the others."""
    paths = [path if (path := local_path(each)) and each.spec in each.name else "" for each in models]
    endings = shortest_endings(filter(None, paths))
    names = []
    for model, path in zip(models, paths, strict=True):
        ending = endings.get(path, "")
        if ending.startswith("checkpoint-") and model.profile.series:
            ending = f"{last_name(model.profile.series)}/{ending}"
        names.append(public_message(model.name.replace(path, ending, 1) if path else model.name))
    return names


class Relations:
    """Which row is the baseline of which, and which rows are checkpoints of one training."""

    def __init__(self, rows: Sequence[BoardRow], chosen: Sequence[BoardRow]) -> None:
        self._rows, self._chosen = rows, chosen
        self._by_run = {run.id: row for row in rows for run in row.reruns}
        self._trainings: dict[str, list[BoardRow]] = defaultdict(list)
        for row in rows:
            if row.model.profile.series and row.model.profile.step is not None:
                self._trainings[_training(row)].append(row)

    @property
    def trainings(self) -> Collection[Sequence[BoardRow]]:
        return self._trainings.values()

    @cached_property
    def checkpoints_only(self) -> set[BoardRow]:
        """The rows of intermediate checkpoints, as opposed to a training's final output."""
        return {row for rows in self.trainings for row in rows if _is_checkpoint(row.model)}

    def checkpoints(self, row: BoardRow) -> Sequence[BoardRow]:
        """The rows from the same training, this one included."""
        return self._trainings.get(_training(row), ())

    def row_of(self, run_id: str) -> BoardRow | None:
        return self._by_run.get(run_id)

    def parent(self, row: BoardRow, column: BoardColumn) -> BoardRow | None:
        """The model that it was fine-tuned from, if that has a finished run in the column."""
        candidates = (each for each in self._rows if column in each.runs and _is_parent(each, row.model))
        return _closest(row, column, candidates) if row.model.profile.base else None

    def baselines(self, row: BoardRow, column: BoardColumn) -> list[BoardRow]:
        """Its own base, and the first model of its `eval` command, unless it is that model's base."""
        found = [self._base(row, column)]
        first = self.row_of(row.runs[column].manifest.baseline)
        if first and column in first.runs and row not in (first, self._base(first, column), *self._chosen):
            found.append(first)
        return [each for each in dict.fromkeys(found) if each]

    def _base(self, row: BoardRow, column: BoardColumn) -> BoardRow | None:
        """Its parent; else itself without its additions, such as RAG; else the model that `--base` names."""
        plain = [
            each
            for each in (self._rows if row.additions else ())
            if not each.additions and each.model.fingerprint == row.model.fingerprint
        ]
        return (
            self.parent(row, column)
            or _closest(row, column, plain)
            or (None if row in self._chosen else _closest(row, column, self._chosen))
        )


def _identities(runs: Sequence[Run]) -> dict[Run, list[Any]]:
    """Equal for the runs of one model, under any name. Saved answers go by their file or their given name."""
    found: dict[Run, list[Any]] = {}
    by_file: dict[str, str] = {}
    # A name that the user gave comes first, since it also joins one model's files for several tasks.
    for run in sorted(runs, key=lambda run: (not _is_named(run.manifest.model), run.manifest.created)):
        model = run.manifest.model
        identity = model.fingerprint
        if model.adapter in _SAVED_ANSWERS:
            identity = by_file.setdefault(_location(model.spec), model.name)
        elif model.adapter == "python" and "version" not in model.profile.settings:
            # A function without a version gets a new fingerprint in every evaluation.
            identity = model.name
        found[run] = [identity, _additions(model)]
    return found


def _entries(
    column: BoardColumn, identities: Mapping[Run, list[Any]]
) -> Iterator[tuple[list[Run], dict[str, Any]]]:
    """The column's runs, grouped with their reruns, the latest first. Each group has what sets it apart."""
    by_id = {run.id: run for run in sorted(column.runs, key=lambda run: (run.complete, run.manifest.created))}
    options = {run: _asked_options(run) for run in by_id.values()}
    varying = differing(list(options.values()))
    groups: dict[str, list[Run]] = defaultdict(list)
    variants = {}
    for run in sorted(options, key=lambda run: run.manifest.created, reverse=True):
        given = varying.intersection(run.manifest.task.options)
        variant = {name: value for name, value in options[run].items() if name in given}
        key = fingerprint([identities[run], variant])
        groups[key].append(run)
        variants[key] = variant
    for key, alike in groups.items():
        reruns = defaultdict(list)
        for run in alike:
            reruns[_requests_key(run) if len(alike) > 1 else ""].append(run)
        for age, same in enumerate(reruns.values()):
            # An answers file or a task file was edited in between, or a function was asked again.
            yield same, variants[key] | ({"earlier run": public_id(same[0])} if age else {})


def _asked_options(run: Run) -> dict[str, Any]:
    task = run.manifest.task
    skipped = _NOT_ASKED.union(*(scorer.options for scorer in task.scorers))
    asked = {name: value for name, value in task.options.items() if name not in skipped}
    return asked | {"shots": task.shots}


def _requests_key(run: Run) -> str:
    """Equal for two runs in which the same model was asked the same."""
    imported = not (run.folder / "inputs.jsonl").exists()
    asked = run.id if imported else {each.item.id: each.keys for each in run.inputs()}
    return fingerprint([run.manifest.model.fingerprint, asked])


def _additions(model: Contestant) -> dict[str, Any]:
    return {name: value for name, value in model.additions.items() if value is not None}


def _is_named(model: Contestant) -> bool:
    return not model.name.startswith(model.spec)


def _is_checkpoint(model: Contestant) -> bool:
    return bool(re.search(r"checkpoint-\d+[/\\]?$", model.spec))


def _completeness(run: Run) -> tuple[bool, bool, int]:
    return run.complete, labels_path(run).exists(), len(run.metrics) if run.finished else 0


def _naming_order(run: Run) -> tuple[object, ...]:
    """A name that the user gave is preferred, and then a training's output to its last checkpoint."""
    model = run.manifest.model
    return _is_named(model), not _is_checkpoint(model), run.manifest.created


def _name_parts(
    key: str, text: str, model: Contestant, variant: Mapping[str, Any], latest: str, redactor: Redactor
) -> NameParts:
    """`latest` is the release of the model backend in the latest run under this name."""
    backend = {"backend": model.adapter, "revision": model.profile.revision[:7] or None}
    settings = redactor.settings({**backend, **model.profile.settings, **model.additions})
    always = [f"with {name}" for name in _additions(model) if name not in text.lower().split()]
    always += [setting_text(name, value) for name, value in redactor.settings(variant).items()]
    if model.origin != latest:
        always.append(f"run with {public_message(model.origin)}")
    return NameParts(text, key, {name: setting_text(name, each) for name, each in settings.items()}, always)


def _closest(row: BoardRow, column: BoardColumn, candidates: Iterable[BoardRow]) -> BoardRow | None:
    """Of a base model's rows, the one whose settings are most like this row's."""

    def similarity(other: BoardRow) -> tuple[object, ...]:
        settings = row.model.profile.settings
        return (
            other.additions == row.additions,
            not other.additions,
            other.variant == row.variant,
            not other.variant,
            other.model.origin == row.model.origin,
            sum(settings.get(name) == value for name, value in other.model.profile.settings.items()),
            other.runs[column].manifest.created,
        )

    usable = [each for each in candidates if each is not row and column in each.runs]
    return max(
        (each for each in usable if each.runs[column].finished),
        key=lambda each: (each.runs[column].complete, *similarity(each)),
        default=None,
    )


def _is_parent(row: BoardRow, child: Contestant) -> bool:
    """By the hash of the weights. Runs that recorded none, as in format 1, are matched by their specs."""
    if row.model.profile.weights and child.profile.base_weights:
        return row.model.profile.weights == child.profile.base_weights
    return any(_location(run.manifest.model.spec) == _location(child.profile.base) for run in row.reruns)


def _training(row: BoardRow) -> str:
    """Equal for a training's output and checkpoints, where they were evaluated in the same way."""
    model = row.model
    training = model.profile.training
    if not training:
        place = _location(model.spec)
        training = place.rpartition(os.sep)[0] if _is_checkpoint(model) else place
    return fingerprint([training, model.profile.settings, row.additions, row.variant])


def _location(spec: str) -> str:
    """Equal for the ways of writing one path, whichever model backend reads it."""
    return os.path.realpath(re.sub("^(?:hf|vllm|answers):", "", spec))
