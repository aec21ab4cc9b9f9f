"""A study's comparisons. Each becomes a section of the report, with one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import harness
from harness import InputError
from harness.options import bind, convert, option_names, refuse_unknown
from harness.store.studies import Balance, Grid, Judged, Measure, Scores, StudyTable, Usage
from harness_plugins.studies.contestants import Entered
from harness_plugins.studies.entries import MOST_ENTRIES, chosen, kind_of, take
from harness_plugins.studies.values import listed

_KEYS = {
    "scores": ["wilcoxon"],
    "domain": ["general"],
    "grid": ["taught_by"],
    "usage": [],
    "judge": ["task", "rubric", "method", "max_tokens", "limit", "model_options", "dtype", "base_url"],
}


@dataclass(frozen=True)
class Comparison:
    table: StudyTable
    text: str = ""
    measures: Sequence[Measure] = ()
    judge: Mapping[str, Any] = field(default_factory=dict)
    """The options of `harness.judge`, which sets each contestant against the first."""
    taught_by: Sequence[str] = ()
    """The rounds to mark in a grid."""


@dataclass(frozen=True)
class Names:
    """What each name of a task or a contestant stands for."""

    tasks: Mapping[str, list[str]]
    contestants: Mapping[str, list[str]]


def read_comparison(
    title: str, entry: dict[str, Any], names: Names, entered: Mapping[str, Entered]
) -> Comparison | None:
    """None where all its tasks were left out, or the contestants that it needs."""
    kind = kind_of(entry, _KEYS)
    refuse_unknown(entry, [kind, *_KEYS[kind], "contestants", "text"], "key", f"a comparison with `{kind}`")
    first = _measures(take(entry, "task", "Questions") if kind == "judge" else entry[kind], names)
    general = _measures(entry.get("general"), names)
    measures, text = first + general, str(entry.pop("text", ""))
    able = [name for name, each in entered.items() if any(m.task in each.tasks for m in measures)]
    entrants = chosen(listed(entry.pop("contestants", None)) or able, names.contestants, "contestant")
    if not measures or len(entrants) < (2 if kind == "judge" else 1):
        return None
    if idle := [name for name in entrants if name not in able]:
        raise InputError(f"{idle[0]} runs none of its tasks. Leave it out, or add to its `tasks`.")
    if kind not in ("scores", "domain") and len(measures) > 1:
        raise InputError(f"`{kind}` takes one task. Give each its own comparison.")
    common: dict[str, Any] = {"title": title, "entrants": entrants}
    if kind == "scores":
        wilcoxon = convert("wilcoxon", entry.get("wilcoxon", False), bool)
        return Comparison(Scores(**common, measures=measures, wilcoxon=wilcoxon), text, measures)
    if kind == "domain":
        return Comparison(Balance(**common, domain=first, general=general), text, measures)
    if kind == "usage":
        return Comparison(Usage(**common, task=first[0].task), text)
    if kind == "grid":
        rounds = chosen(listed(entry.get("taught_by")), names.contestants, "contestant")
        if others := [name for name in rounds if not entered[name].teacher]:
            raise InputError(f"{others[0]} is no round. Give `taught_by` a contestant that has `rounds`.")
        return Comparison(Grid(**common, measure=first[0]), text, measures, taught_by=rounds)
    bound = bind(harness.judge, entry, "the judge", skip=2)
    judge = {key: bound[key] for key in option_names(harness.judge) if key in entry}
    return Comparison(Judged(**common, task=first[0].task), text, judge=judge)


def _measures(given: Any, names: Names) -> list[Measure]:
    """Each is a task's name, or a `task` with any of `metric`, `group` and `title`. Lists multiply."""
    found: list[Measure] = []
    for each in listed(given):
        entry = dict(each) if isinstance(each, dict) else {"task": each}
        refuse_unknown(entry, ["task", "metric", "group", "title"], "key", "a measure")
        metrics, groups = listed(entry.get("metric", "")), listed(entry.get("group", ""))
        if len(found) + len(metrics) * len(groups) > MOST_ENTRIES:
            raise InputError(f"It has over {MOST_ENTRIES:,} measures. Split it into several comparisons.")
        found += [
            Measure(task, str(metric), str(group), str(entry.get("title", "")))
            for task in chosen([take(entry, "task", "Questions")], names.tasks, "task")
            for metric in metrics
            for group in groups
        ]
    return found
