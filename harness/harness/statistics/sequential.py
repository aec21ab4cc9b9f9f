"""The anytime-valid test behind `--until-verdict`: a betting confidence sequence for a bounded mean.

To test a candidate mean, a gambler stakes a fixed share of their wealth on each cluster beating it. If the
candidate is true the game is fair, so by Ville's inequality the wealth ever reaches 1/alpha with probability
at most alpha, however often it is looked at. Averaging the wealth over many stakes needs no tuning to the
size of the effect, and the result does not depend on the order in which the items came.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.errors import InputError
from harness.files import fingerprint
from harness.metrics import Estimate, Metric
from harness.statistics.clusters import task_clusters
from harness.statistics.formulas import Array
from harness.statistics.sample import Sample
from harness.store.records import Stopping
from harness.tasks import Item

_FIRST_ROUND, _LEAST_ROUND, _GROWTH = 32, 16, 0.1

# The best stake is near the difference over the share of items that change: 0.2 for five points of accuracy.
# The prior favours that scale. Its flat part serves runs that seldom differ, where stakes near 1 are best.
_STAKES = ((np.arange(40) + 0.5) / 40) ** 1.5
_FLAT = np.gradient(_STAKES)
_BELL = _FLAT * np.exp(-((_STAKES / 0.25) ** 2) / 2)
_LOG_PRIOR = np.log(0.85 * _BELL / _BELL.sum() + 0.15 * _FLAT / _FLAT.sum())


class NotSequentialError(InputError):
    """No task can stop early."""


def is_sequential(metric: Metric) -> bool:
    """Whether the sequential test covers the metric: a mean of item scores that have two bounds."""
    return metric.per_item and metric.formula == "mean" and None not in metric.bounds


def require_sequential(metric: Metric, task: str) -> None:
    if not is_sequential(metric):
        kind = "has no upper or lower bound" if metric.formula == "mean" else "is not a mean of item scores"
        raise NotSequentialError(
            f"--until-verdict can't stop early on {task}: its metric {metric.name} {kind}. Choose a metric "
            "such as accuracy with -T primary=NAME, or leave the flag out and use --limit."
        )


def plan_rounds(items: Sequence[Item], comparisons: int = 1) -> tuple[list[list[str]], Stopping | None]:
    """The items' ids in rounds, and the record that the runs must keep; None if one round takes all.

    Whole clusters come in a random order that depends on their ids alone, so every command draws the same.
    Each round adds a tenth to the items so far.
    """
    clusters: dict[int, list[Item]] = {}
    for item, cluster in zip(items, task_clusters(items).tolist(), strict=True):
        clusters.setdefault(cluster, []).append(item)
    order = sorted(clusters.values(), key=lambda each: fingerprint(["round", min(item.id for item in each)]))
    rounds, start = [], 0
    while start < len(order):
        end = start + max(_LEAST_ROUND, int(start * _GROWTH)) if start else _FIRST_ROUND
        rounds.append([item.id for members in order[start:end] for item in members])
        start = end
    if len(rounds) < 2:
        return rounds, None
    sizes = Counter(item.group for item in items)
    return rounds, Stopping(
        total=len(items),
        comparisons=max(comparisons, 1),
        largest_cluster=max(map(len, order)),
        largest_share=max(sum(1 / sizes[item.group] for item in each) for each in order) / len(sizes),
        group_sizes=dict(sizes),
    )


@dataclass(frozen=True)
class ConfidenceSequence:
    """The evidence about a weighted mean of scores between `floor` and `ceiling`, drawn by cluster."""

    floor: float
    ceiling: float
    weights: Array
    """Each cluster's weight, as a share of the largest that the task has."""
    sums: Array
    """Each cluster's weighted sum of scores, scaled from 0 to 1."""
    counts: Array
    """How many clusters have that weight and sum."""

    @classmethod
    def of(
        cls, sample: Sample, scores: Array, bounds: tuple[float, float], stopping: Stopping
    ) -> "ConfidenceSequence":
        """`scores` has one number within `bounds` for each of the sample's items."""
        floor, ceiling = bounds
        weights = _weights(sample, stopping)
        shares = np.clip((scores - floor) / (ceiling - floor), 0, 1)
        # Each cluster's weight and sum as one complex number, which is far quicker to count than rows are.
        totals = np.bincount(sample.clusters, weights) + 1j * np.bincount(sample.clusters, weights * shares)
        distinct, counts = np.unique(totals / max(totals.real.max(), 1), return_counts=True)
        return cls(floor, ceiling, distinct.real, distinct.imag, counts.astype(float))

    @cached_property
    def _mean(self) -> float:
        return float(self.counts @ self.sums / (self.counts @ self.weights))

    def p(self, value: float) -> float:
        """The two-sided, anytime-valid p of the hypothesis that the mean is `value`."""
        return math.exp(min(0, math.log(2) - self._log_wealth((value - self.floor) / self._span)))

    def interval(self, alpha: float) -> tuple[float, float]:
        """The means whose p is at least `alpha`."""

        def plausible(share: float) -> bool:
            return self._log_wealth(share) <= math.log(2 / alpha)

        low, high = (self.floor + self._span * last_where(plausible, self._mean, end) for end in (0, 1))
        return low, high

    @property
    def _span(self) -> float:
        return self.ceiling - self.floor

    def _log_wealth(self, share: float) -> float:
        """From betting that the mean lies on the side of `share` where the data's does."""
        sums = self.sums
        if self._mean < share:
            sums, share = self.weights - sums, 1 - share
        returns = sums / max(share, 1e-12) - self.weights
        return float(np.logaddexp.reduce(_LOG_PRIOR + np.log1p(np.outer(_STAKES, returns)) @ self.counts))


def stopped_value(sample: Sample, stopping: Stopping) -> float:
    """The metric from part of a task's items, each weighted as it is in the whole task."""
    if not sample.is_mean:
        return sample.value
    return float(np.average(sample.rows[:, 0], weights=_weights(sample, stopping)))


def stopped_estimate(sample: Sample, stopping: Stopping, alpha: float) -> Estimate:
    """A metric that the sequential test can't cover has no interval."""
    value, n = stopped_value(sample, stopping), len(sample.ids)
    if not covers(sample):
        return Estimate(value, None, None, n)
    low, high = ConfidenceSequence.of(sample, sample.rows[:, 0], sample.bounds, stopping).interval(alpha)
    return Estimate(value, min(low, value), max(high, value), n)


def covers(sample: Sample) -> bool:
    """`is_sequential`, and the scores keep within the metric's bounds."""
    return is_sequential(sample.metric) and math.isfinite(sample.bounds[1] - sample.bounds[0])


def last_where(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """By bisection, the point nearest `outside` at which a condition that holds at `inside` still does."""
    for _ in range(44):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


def _weights(sample: Sample, stopping: Stopping) -> Array:
    """Each item's weight, scaled so that the whole task's heaviest cluster weighs 1."""
    if not sample.groups:
        return np.full(len(sample.ids), 1 / stopping.largest_cluster)
    sizes = np.array([stopping.group_sizes[name] for name in sample.groups], dtype=float)
    return np.asarray(1 / (sizes[sample.strata] * len(stopping.group_sizes) * stopping.largest_share))
