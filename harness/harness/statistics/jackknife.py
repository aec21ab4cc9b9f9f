"""How much a metric varies from one set of items to another, found by leaving out each cluster in turn."""

from dataclasses import dataclass

import numpy as np

from harness.statistics.formulas import Array
from harness.statistics.sample import Indices, Sample, sum_by


@dataclass(frozen=True)
class Influence:
    """The pull on a metric of each cell: the items of one cluster that lie in one stratum."""

    pulls: Array
    clusters: Indices
    strata: Indices

    def __sub__(self, other: "Influence") -> "Influence":
        """The influence on the difference of two metrics over the same items."""
        with np.errstate(invalid="ignore"):
            return Influence(self.pulls - other.pulls, self.clusters, self.strata)

    def moment(self, power: int) -> float:
        """The metric's variance for 2, and its third moment for 3."""
        with np.errstate(all="ignore"):
            return float(np.sum(np.bincount(self.clusters, self.pulls) ** power))

    @property
    def by_stratum(self) -> Array:
        """Each stratum's part of the variance."""
        return np.bincount(self.strata, self.pulls**2).astype(float)

    def freedom(self, parts: Array) -> float:
        """Satterthwaite's degrees of freedom for a sum of the strata's variances."""
        shares = parts / parts.sum()
        return float(
            min(1 / np.sum(shares**2 / np.maximum(np.bincount(self.strata) - 1, 1)), self.clusters.max())
        )


def influence(sample: Sample) -> Influence:
    """Its variance is NaN where leaving a cluster out leaves the metric undefined."""
    keys, cells = np.unique(sample.clusters * sample.stratum_count + sample.strata, return_inverse=True)
    clusters, strata = np.divmod(keys, sample.stratum_count)
    sizes = np.bincount(strata)[strata]
    without = sample.apply(sample.totals[strata] - sum_by(cells, sample.rows))
    with np.errstate(all="ignore"):
        pulls = (np.bincount(strata, without)[strata] / sizes - without) * np.sqrt(1 - 1 / sizes)
        # A stratum of one cluster shows no spread of its own, so its distance from the others stands for it.
        alone = sample.apply(sample.totals)[strata] - sample.value
    return Influence(np.where(sizes > 1, pulls, alone) / sample.stratum_count, clusters, strata)
