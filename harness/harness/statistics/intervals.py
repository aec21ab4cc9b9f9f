"""One run's metrics with their 95% confidence intervals, by Wilson's method or the jackknife."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from harness.metrics import Estimate, Metric
from harness.statistics.clusters import Indices
from harness.statistics.formulas import Array
from harness.statistics.sample import Sample, Samples, sum_by
from harness.statistics.sequential import stopped_estimate
from harness.store.records import ScoredItem, Stopping

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def estimates(
    metrics: Sequence[Metric], items: Sequence[ScoredItem], stopping: Stopping | None = None
) -> dict[str, Estimate]:
    """Each metric over the scored items that have it. One that has no finite value is left out.

    Give `stopping` if `--until-verdict` left items unused, since the intervals must then allow for that.
    """
    samples, found = Samples(items), {}
    for metric in metrics:
        sample = samples.of(replace(metric, per_item=True))
        if sample is None or not math.isfinite(sample.value):
            continue
        if not metric.per_item:
            found[metric.name] = Estimate(sample.value, None, None, len(sample.ids))
        elif stopping:
            found[metric.name] = stopped_estimate(sample, stopping, ALPHA)
        else:
            found[metric.name] = _estimate(sample)
    return found


def rate(successes: float, n: int) -> Estimate:
    """A share of `n` independent trials, with Wilson's interval."""
    if not 0 <= successes <= n or n == 0:
        raise ValueError(f"{successes} of {n} is not a rate.")
    return Estimate(successes / n, *wilson(successes / n, n), n)


def _estimate(sample: Sample) -> Estimate:
    n = len(sample.ids)
    if sample.right_or_wrong and sample.independent:
        return rate(float(sample.totals[0, 0]), n)
    floor, ceiling = sample.bounds
    value = min(max(sample.value, floor), ceiling)
    margin = _margin(sample)
    if math.isfinite(ceiling - floor):
        span = ceiling - floor
        share = (value - floor) / span
        size = _effective_size(sample, share, margin / span)
        low, high = (floor + span * end for end in wilson(share, size))
        if margin and sample.is_mean and not sample.right_or_wrong:
            low, high = _with_tail(sample, low, high)
    elif not margin:
        return Estimate(value, None, None, n)
    elif math.isfinite(bound := floor if math.isfinite(floor) else ceiling) and value != bound:
        # Scores with one bound are skewed away from it, and so is an interval on the log scale.
        with np.errstate(over="ignore"):
            ends = bound + (value - bound) * np.exp(np.array([-margin, margin]) / (value - bound))
        low, high = sorted(ends.tolist())
    else:
        low, high = max(value - margin, floor), min(value + margin, ceiling)
    if not math.isfinite(high - low):
        return Estimate(value, None, None, n)
    return Estimate(value, min(low, value), max(high, value), n)


def _margin(sample: Sample) -> float:
    """Half the width of Student's interval, or 0 where the items show no spread to go by."""
    jackknife = influence(sample)
    with np.errstate(over="ignore"):
        variance, parts = jackknife.moment(2), jackknife.by_stratum
    if sample.right_or_wrong and sample.stratum_count > 1:
        # A small group that is all right or all wrong is not certain: add Price and Bonett's pseudo-items.
        groups = sample.stratum_count
        right, n = (sample.totals + np.array([2, 4]) / groups).T
        raised = np.maximum(parts, right / n * (1 - right / n) / n / groups**2)
        variance, parts = variance + float(np.sum(raised - parts)), raised
    if sample.cluster_count == 1 or not 1e-12 * abs(sample.value) < math.sqrt(variance) < math.inf:
        return 0.0
    return t_quantile(jackknife.degrees_of_freedom(parts)) * math.sqrt(variance)


def _effective_size(sample: Sample, share: float, margin: float) -> float:
    """How many independent right-or-wrong items would estimate a rate as precisely as these do."""
    if not margin or share in (0, 1):
        return sample.effective_clusters
    size = share * (1 - share) * (Z / margin) ** 2
    if sample.right_or_wrong:
        return min(size, len(sample.ids)) if sample.stratum_count == 1 else size
    return min(size, sample.effective_clusters) if _rests_on_rare_items(sample, share) else size


def _with_tail(sample: Sample, low: float, high: float) -> tuple[float, float]:
    """Lengthens the side on which the scores have a long tail, since a small sample tends to miss its end.

    The furthest cluster counts three times in the variance, offset by the furthest on the other side.
    """
    jackknife = influence(sample)
    values = np.bincount(jackknife.clusters, jackknife.values)
    tail = float(values.max() ** 2 - values.min() ** 2) / jackknife.moment(2)
    stretch, value = math.sqrt(1 + 2 * abs(tail)), sample.value
    if tail < 0:
        return max(value - stretch * (value - low), sample.bounds[0]), high
    return low, min(value + stretch * (high - value), sample.bounds[1])


def _rests_on_rare_items(sample: Sample, share: float) -> bool:
    """Whether a rate is near a bound on most items, as toxicity is, so that rare ones decide its mean.

    A small sample may hold none of them, and its variance then says nothing.
    """
    if not (sample.is_mean and sample.metric.is_rate):
        return False
    distances = np.sort(sample.rows[:, 0] if share < 0.5 else 1 - sample.rows[:, 0])
    upper_quartile = float(distances[3 * (len(distances) - 1) // 4])
    return upper_quartile < 0.02 and min(share, 1 - share) * sample.effective_clusters < Z**2


def wilson(share: float, n: float, z: float = Z) -> tuple[float, float]:
    """Wilson's score interval. `n` need not be whole."""
    centre = (n * share + z**2 / 2) / (n + z**2)
    half = z * math.sqrt(n * share * (1 - share) + z**2 / 4) / (n + z**2)
    return (max(centre - half, 0.0) if share > 0 else 0.0), (min(centre + half, 1.0) if share < 1 else 1.0)


def t_quantile(degrees_of_freedom: float, z: float = Z) -> float:
    """The quantile of Student's t that matches the normal quantile `z`."""
    if degrees_of_freedom >= 8 and z < 3:
        # Fisher's expansion, within 0.3% here. Importing scipy would double the time of a quick `eval`.
        terms = (
            z,
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        )
        return sum(term / degrees_of_freedom**power for power, term in enumerate(terms))
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, NormalDist().cdf(z)))


@dataclass(frozen=True)
class Influence:
    """Jackknife influence values, one for each cell: the items of one cluster that lie in one stratum."""

    values: Array
    clusters: Indices
    strata: Indices

    def __sub__(self, other: "Influence") -> "Influence":
        """The influence on the difference of two metrics over the same items."""
        with np.errstate(invalid="ignore"):
            return Influence(self.values - other.values, self.clusters, self.strata)

    def moment(self, power: int) -> float:
        """The metric's variance for 2, and its third moment for 3."""
        with np.errstate(all="ignore"):
            return float(np.sum(np.bincount(self.clusters, self.values) ** power))

    @property
    def by_stratum(self) -> Array:
        """Each stratum's part of the variance."""
        return np.bincount(self.strata, self.values**2).astype(float)

    def degrees_of_freedom(self, parts: Array) -> float:
        """Satterthwaite's degrees of freedom for a sum of the strata's variances."""
        shares = parts / parts.sum()
        return float(
            min(1 / np.sum(shares**2 / np.maximum(np.bincount(self.strata) - 1, 1)), self.clusters.max())
        )


def influence(sample: Sample) -> Influence:
    """Leaves out each cluster in turn. The variance is NaN where that leaves the metric undefined."""
    keys, cells = np.unique(sample.clusters * sample.stratum_count + sample.strata, return_inverse=True)
    clusters, strata = np.divmod(keys, sample.stratum_count)
    sizes = np.bincount(strata)[strata]
    without = sample.apply(sample.totals[strata] - sum_by(cells, sample.rows))
    with np.errstate(all="ignore"):
        values = (np.bincount(strata, without)[strata] / sizes - without) * np.sqrt(1 - 1 / sizes)
        # A stratum of one cluster shows no spread of its own, so its distance from the others stands for it.
        alone = sample.apply(sample.totals)[strata] - sample.value
    return Influence(np.where(sizes > 1, values, alone) / sample.stratum_count, clusters, strata)
