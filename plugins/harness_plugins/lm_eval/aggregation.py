"""Per-item statistics that add up to the values that lm-eval computed.

In order of preference: those of a formula that gives the same value; jackknife pseudo-values, whose mean
is that value; or the value alone, with no interval.
"""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from harness import Metric, Score
from harness.registry import registry
from harness.statistics.formulas import Array
from harness_plugins.lm_eval.documents import metric_name
from harness_plugins.lm_eval.formulas import SUMMED, Summed

log = logging.getLogger(__name__)

_RATE = re.compile(r"(^|_)(acc|accuracy|em|exact_match)($|_)|^pass@")
_MAX_DISTINCT = 500
"""A task's own aggregation is called once for each distinct result, on all the others."""


@dataclass(frozen=True)
class Column:
    """One metric of one task, under one filter."""

    metric: str
    filter: str
    values: Mapping[str, Any]
    """What lm-eval aggregates, by item."""
    total: Any
    """What it makes of them."""
    size: int
    """The task's documents."""
    aggregation: str
    """lm-eval's name for it; empty for a task's own function."""
    higher_is_better: bool | None
    aggregate: Callable[[list[Any]], Any] | None = None

    def definition(self) -> Metric:
        """lm-eval states no bounds, so a rate is known by its name."""
        summed = SUMMED.get(self.aggregation)
        bounds = summed.bounds if summed else (None, None)
        return Metric(
            metric_name(self.metric, self.filter),
            "neither" if self.higher_is_better is None else "higher" if self.higher_is_better else "lower",
            summed.formula if summed else "ratio",
            bounds=(0, 1) if self.aggregation.endswith("mean") and _RATE.search(self.metric) else bounds,
        )


@dataclass(frozen=True)
class Measured:
    metrics: list[Metric] = field(default_factory=list)
    values: defaultdict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    stats: defaultdict[str, dict[str, list[float]]] = field(default_factory=lambda: defaultdict(dict))

    def score(self, item: str, reason: str, details: Mapping[str, Any]) -> Score:
        return Score(self.values[item], reason, stats=self.stats[item], details=details, metrics=self.metrics)


@dataclass(frozen=True)
class _Rows:
    ids: list[str]
    rows: Array
    summed: Summed

    def apply(self, sums: Array, n: int) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(registry().load("formulas", self.summed.formula)(sums, np.full(len(sums), n)))


def by_metric(columns: Sequence[Column], by_size: Mapping[str, bool]) -> list[list[Column]]:
    """The columns that have a value, those of the group's own metrics first."""
    found = defaultdict(list)
    for column in sorted(columns, key=lambda each: each.metric not in by_size):
        # "bypass" is lm-eval's way of giving no score, as 999.
        if is_number(column.total) and column.aggregation != "bypass":
            found[column.metric, column.filter].append(column)
        else:
            log.warning("lm-eval gives no number for %s, so it is left out.", column.metric)
    return list(found.values())


def measure(columns: Sequence[Column], by_size: Mapping[str, bool]) -> Measured:
    found = Measured()
    for parts in by_metric(columns, by_size):
        # Among tasks of one size the two ways agree, and an import could not tell which was meant.
        over_groups = not by_size.get(parts[0].metric, True) and len({part.size for part in parts}) > 1
        found.metrics.append(_add(found, parts, replace(parts[0].definition(), over_groups=over_groups)))
    if columns and not found.metrics:
        raise ValueError("None of the task's metrics is a number.")
    return found


def is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) and math.isfinite(value)


def _add(found: Measured, parts: Sequence[Column], metric: Metric) -> Metric:
    tried = [_rows(part) for part in parts]
    known = [each for each in tried if each]
    for each in known:
        if each.summed.alone:
            for item, value in zip(each.ids, each.apply(each.rows, 1).tolist(), strict=True):
                if math.isfinite(value):
                    found.values[item][metric.name] = value
    if len(known) == len(parts) and len({each.summed for each in known}) == 1:
        formula = known[0].summed.formula
        whole = all(len(each.ids) == part.size for each, part in zip(known, parts, strict=True))
        # lm-eval takes a mean of the tasks' values, which is not the value of their pooled statistics.
        if len(parts) == 1 or metric.over_groups or (formula == "mean" and whole):
            for each in known if formula != "mean" else ():
                for item, row in zip(each.ids, each.rows.tolist(), strict=True):
                    found.stats[item][metric.name] = row
            return replace(metric, formula=formula)
    shares = [_pseudo_values(part, rows) for part, rows in zip(parts, tried, strict=True)]
    for part, values in zip(parts, shares, strict=True):
        values = values or dict.fromkeys(part.values, float(part.total))
        weight = part.size / len(values)
        for item, value in values.items():
            found.stats[item][metric.name] = [value * weight, weight]
    return replace(metric, formula="ratio", per_item=all(shares))


def _rows(column: Column) -> _Rows | None:
    """None unless a formula reproduces lm-eval's value."""
    if column.aggregation not in SUMMED:
        return None
    values = column.values
    if column.aggregation == "nanmean":
        values = {item: value for item, value in values.items() if is_number(value)}
    summed = SUMMED[column.aggregation]
    # A task may hand a well-known aggregation results of any shape.
    with suppress(TypeError, ValueError, LookupError):
        found = _Rows(list(values), np.array(summed.statistics(list(values.values())), dtype=float), summed)
        [value] = found.apply(found.rows.sum(axis=0)[None], len(values))
        if math.isclose(value, column.total, rel_tol=1e-6, abs_tol=1e-9):
            return found
    return None


def _pseudo_values(column: Column, known: _Rows | None) -> dict[str, float] | None:
    """Jackknife pseudo-values, shifted so that their mean is lm-eval's value."""
    ids = known.ids if known else list(column.values)
    if len(ids) == 1:
        return {ids[0]: float(column.total)}
    without = known.apply(known.rows.sum(axis=0) - known.rows, len(ids) - 1) if known else _left_out(column)
    if without is None or not np.isfinite(without).all():
        return None
    return dict(zip(ids, (column.total + (len(ids) - 1) * (without.mean() - without)).tolist(), strict=True))


def _left_out(column: Column) -> Array | None:
    """Only for labels and counts. Aggregations of texts load whole models, and a median has no jackknife."""
    values = list(column.values.values())
    if column.aggregate is None or column.aggregation == "median" or not all(map(_is_counts, values)):
        return None
    places = {repr(value): place for place, value in enumerate(values)}
    if len(places) > _MAX_DISTINCT:
        return None
    try:
        found = {key: float(column.aggregate(values[:at] + values[at + 1 :])) for key, at in places.items()}
    # It may need every document, as one that reads them in pairs does.
    except Exception:
        return None
    return np.array([found[repr(value)] for value in values])


def _is_counts(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_counts, value))
    return is_number(value) and float(value).is_integer()
