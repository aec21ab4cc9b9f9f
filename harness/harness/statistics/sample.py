"""A metric's per-item statistics as arrays, with the clusters and strata that they fall into."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from harness.errors import InputError
from harness.metrics import Metric
from harness.registry import registry
from harness.statistics.clusters import Indices, merge_clusters, numbered, scored_clusters
from harness.statistics.formulas import Array, Formula
from harness.store.records import ScoredItem


@dataclass(frozen=True)
class Sample:
    """The items that have a metric, in the order of their ids, so that a file's order changes nothing."""

    metric: Metric
    formula: Formula
    ids: tuple[str, ...]
    rows: Array
    """Each item's statistics, and then a 1, which sums to the number of items."""
    clusters: Indices
    """Numbered from 0. An item that shares nothing is a cluster by itself."""
    strata: Indices
    """Numbered from 0: the groups for a mean over groups, and otherwise all the same."""
    groups: tuple[str, ...] = ()
    """Each stratum's name, for a mean over groups."""

    @cached_property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    @cached_property
    def stratum_count(self) -> int:
        return int(self.strata.max()) + 1

    @cached_property
    def totals(self) -> Array:
        """The sum of each stratum's rows."""
        return sum_by(self.strata, self.rows)

    @cached_property
    def value(self) -> float:
        return float(self.apply(self.totals).mean())

    @cached_property
    def weights(self) -> Array:
        """Each item's share in the value."""
        return 1 / (self.stratum_count * np.bincount(self.strata)[self.strata])

    @property
    def effective_clusters(self) -> float:
        """Kish's effective sample size: fewer than the clusters, where their weights are unequal."""
        return float(1 / np.sum(np.bincount(self.clusters, self.weights) ** 2))

    @property
    def is_mean(self) -> bool:
        return self.metric.formula == "mean"

    @cached_property
    def right_or_wrong(self) -> bool:
        scores = self.rows[:, 0]
        return self.is_mean and self.metric.bounds == (0, 1) and bool(((scores == 0) | (scores == 1)).all())

    @property
    def independent(self) -> bool:
        """Whether the items are alike in weight and share nothing."""
        return self.cluster_count == len(self.ids) and self.stratum_count == 1

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The metric's bounds, but for one that the scores themselves show to be untrue."""
        low, high = self.metric.bounds
        seen = self.rows[:, 0] if self.is_mean else np.array([self.value])
        rounding = 1e-5
        return (
            -np.inf if low is None or seen.min() < low - rounding else low,
            np.inf if high is None or seen.max() > high + rounding else high,
        )

    def apply(self, sums: Array) -> Array:
        """The formula, over the last axis of summed rows."""
        flat = sums.reshape(-1, sums.shape[-1])
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(flat[:, :-1], flat[:, -1]), dtype=float).reshape(sums.shape[:-1])

    def only(self, ids: Set[str]) -> "Sample":
        """The sample that some of its items would make by themselves."""
        if len(ids) == len(self.ids):
            return self
        kept = [index for index, name in enumerate(self.ids) if name in ids]
        clusters, strata = (numbered(keys[kept].tolist()) for keys in (self.clusters, self.strata))
        groups = tuple(self.groups[at] for at in dict.fromkeys(self.strata[kept].tolist()) if self.groups)
        return Sample(
            self.metric, self.formula, tuple(sorted(ids)), self.rows[kept], clusters, strata, groups
        )


class Samples:
    """Makes each metric's sample from one set of items, which are sorted and clustered only once."""

    def __init__(self, items: Sequence[ScoredItem]) -> None:
        self._items = sorted((item for item in items if item.error is None), key=lambda item: item.id)
        self._clusters = scored_clusters(self._items)

    def of(self, metric: Metric) -> Sample | None:
        """None if no item has the metric, or has statistics of its own for it."""
        if not metric.per_item:
            return None
        items, source = self._items, metric.source
        kept = (
            [] if metric.formula == "mean" else [at for at, item in enumerate(items) if source in item.stats]
        )
        if kept:
            if len({len(items[at].stats[source]) for at in kept}) > 1:
                raise InputError(
                    f"The scorer of {metric.name} must give each item as many statistics as the next."
                )
            statistics = np.array([items[at].stats[source] for at in kept], dtype=float)
        elif kept := [at for at, item in enumerate(items) if source in item.scores]:
            statistics = np.array([items[at].scores[source] for at in kept], dtype=float)
        else:
            return None
        groups = [items[at].group for at in kept] if metric.over_groups else []
        return Sample(
            metric,
            registry().load("formulas", metric.formula),
            tuple(items[at].id for at in kept),
            np.column_stack([statistics, np.ones(len(kept))]),
            self._clusters if len(kept) == len(items) else numbered(self._clusters[kept].tolist()),
            numbered(groups) if groups else np.zeros(len(kept), dtype=np.intp),
            tuple(dict.fromkeys(groups)),
        )


def sample_of(metric: Metric, items: Sequence[ScoredItem]) -> Sample | None:
    return Samples(items).of(metric)


def shared(samples: Sequence[Sample]) -> list[Sample]:
    """The samples cut down to the items that all have, clustered alike; none if there is no such item."""
    if any(sample.ids != samples[0].ids for sample in samples):
        common = set(samples[0].ids).intersection(*(sample.ids for sample in samples))
        if not common:
            return []
        samples = [sample.only(common) for sample in samples]
    clusters = reduce(merge_clusters, (sample.clusters for sample in samples))
    return [replace(sample, clusters=clusters) for sample in samples]


def sum_by(keys: Indices, rows: Array) -> Array:
    """The sum of the rows with each key from 0 up."""
    return np.column_stack([np.bincount(keys, column) for column in rows.T])
