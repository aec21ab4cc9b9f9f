"""A competitor is a row: one model with one set of settings. Of its reruns, only one is shown."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness import Contestant, Run
from harness.files import fingerprint
from harness.store import Input, read_lines
from harness_leaderboard.columns import Column
from harness_leaderboard.naming import Description, Name, differing, tell_apart, trait
from harness_leaderboard.privacy import last_name, public_id, public_settings, public_spec, public_text

# Their fingerprint is that of one task's answers, so it can't say which runs share a competitor.
_RECORDED = ("answers", "reference")
# Among runs of the same items, these don't change what a model is asked.
_NOT_ASKED = {"data", "limit", "columns", "sheet", "scorers", "only_scorers", "primary"}


@dataclass(frozen=True, eq=False)
class Competitor:
    name: Name
    record: Contestant
    """Private: its fields may hold paths."""
    variant: Mapping[str, Any]
    """The options of `eval` that set it apart from other runs of the same items, such as shots."""
    runs: Mapping[Column, Run]

    @property
    def page(self) -> str:
        return f"model-{self.name.slug}.html"

    @property
    def additions(self) -> dict[str, Any]:
        return _additions(self.record)


def competitors_of(columns: Sequence[Column]) -> list[Competitor]:
    rows: dict[str, dict[Column, Run]] = defaultdict(dict)
    variants = {}
    for column in columns:
        for run, variant in _entries(column):
            key = fingerprint([_identity(run.manifest.model), variant])
            rows[key][column], variants[key] = run, variant
    records = {
        key: max((run.manifest for run in runs.values()), key=lambda each: each.created).model
        for key, runs in rows.items()
    }
    names = tell_apart([_describe(key, records[key], variants[key]) for key in rows])
    return [
        Competitor(name, records[key], variants[key], rows[key])
        for name, key in zip(names, rows, strict=True)
    ]


def _entries(column: Column) -> Iterator[tuple[Run, dict[str, Any]]]:
    """The column's runs without their reruns, each with what sets it apart."""
    by_id = {run.id: run for run in sorted(column.runs, key=lambda run: (run.complete, run.manifest.created))}
    options = {run: _asked_options(run) for run in by_id.values()}
    varying = differing(list(options.values()))
    rivals: dict[str, list[tuple[Run, dict[str, Any]]]] = defaultdict(list)
    for run in sorted(options, key=lambda run: run.manifest.created, reverse=True):
        given = varying.intersection(run.manifest.task.options)
        variant = {name: value for name, value in options[run].items() if name in given}
        rivals[fingerprint([_identity(run.manifest.model), variant])].append((run, variant))
    for alike in rivals.values():
        reruns = defaultdict(list)
        for run, variant in alike:
            reruns[_work(run) if len(alike) > 1 else ""].append((run, variant))
        for age, same in enumerate(reruns.values()):
            run, variant = max(same, key=lambda each: each[0].complete)
            # An answers file or a task file was edited in between.
            yield run, variant | ({"earlier run": public_id(run)} if age else {})


def _asked_options(run: Run) -> dict[str, Any]:
    task = run.manifest.task
    skipped = _NOT_ASKED.union(*(scorer.options for scorer in task.scorers))
    return {name: value for name, value in task.options.items() if name not in skipped} | {
        "shots": task.shots
    }


def _work(run: Run) -> str:
    """Equal for two runs in which the same model was asked the same."""
    inputs = run.folder / "inputs.jsonl"
    asked = {each.item.id: each.keys for each in read_lines(inputs, Input)} if inputs.exists() else run.id
    return fingerprint([run.manifest.model.fingerprint, asked])


def _identity(record: Contestant) -> list[Any]:
    if record.adapter in _RECORDED:
        return [os.path.normpath(record.name.removeprefix(f"{record.adapter}:")), _additions(record)]
    return [last_name(record.name), record.fingerprint, _additions(record)]


def _additions(record: Contestant) -> dict[str, Any]:
    return {name: value for name, value in record.additions.items() if value is not None}


def model_name(record: Contestant) -> str:
    """Without any path. A checkpoint keeps the name of its training's output."""
    series = last_name(record.profile.series)
    spec = public_spec(record.spec)
    if series:
        spec = re.sub(r"(?<![^:])(?=checkpoint-)", lambda _: f"{series}/", spec, count=1)
    return public_text(record.name.replace(record.spec, spec) if record.spec else record.name)


def _describe(key: str, record: Contestant, variant: Mapping[str, Any]) -> Description:
    text = model_name(record)
    settings = {"adapter": record.adapter, **record.profile.settings, **record.additions}
    traits = {name: trait(name, value) for name, value in public_settings(settings).items()}
    always = [f"with {name}" for name in _additions(record) if name not in text.lower().split()]
    always += [trait(name, value) for name, value in public_settings(variant).items()]
    return Description(text, key, traits, always)
