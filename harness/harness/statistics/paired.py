"""Whether two runs differ on a metric: the choice of test, its p, and the interval of the difference."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Literal

import numpy as np

from harness.metrics import Metric
from harness.statistics.clusters import Indices
from harness.statistics.formulas import Array
from harness.statistics.intervals import ALPHA, Z, influence, t_quantile, wilson
from harness.statistics.permutation import RESAMPLES, permutation_p
from harness.statistics.prediction_powered import corrected_difference, corrected_mean, takes_labels
from harness.statistics.sample import Sample, shared
from harness.statistics.sequential import ConfidenceSequence, covers, last_where, stopped_value
from harness.store.records import Stopping

Change = Literal["higher", "lower", "unclear"]
Verdict = Literal["better", "worse", "equivalent", "unclear"]
Interval = tuple[float, float]

POWER = 0.8
_LAST_LOOK = 0.2
"""The share of `ALPHA` that a sequential test keeps for a fixed-sample test, should it use every item."""

_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class PairedTest:
    """b against a, on samples that hold the same items."""

    a: Sample
    b: Sample
    name: str
    value_a: float
    value_b: float
    p: float
    find_interval: Callable[[], Interval | None]
    """Ranking needs no intervals, so each is found on demand."""

    @cached_property
    def interval(self) -> Interval | None:
        """The difference's 95% confidence interval. It excludes 0 exactly when `p` is below `ALPHA`."""
        return self.find_interval()

    @property
    def difference(self) -> float:
        return self.value_b - self.value_a

    @property
    def change(self) -> Change:
        return change_of(self.difference, self.p)

    def verdict(self, margin: float | None = None) -> Verdict:
        if margin is not None and self.interval and -margin < self.interval[0] <= self.interval[1] < margin:
            return "equivalent"
        return verdict_of(self.a.metric, self.change)

    def losses(self) -> Interval:
        """The least and the most by which b may be worse than a. A gain is a negative loss."""
        low, high = self.interval or (-math.inf, math.inf)
        return (low, high) if self.a.metric.better == "lower" else (-high, -low)


def change_of(difference: float, p: float) -> Change:
    if p >= ALPHA:
        return "unclear"
    return "higher" if difference > 0 else "lower"


def verdict_of(metric: Metric, change: Change) -> Verdict:
    """Some metrics, such as reading time, change without getting better or worse."""
    if change == "unclear" or metric.better == "neither":
        return "unclear"
    return "better" if change == metric.better else "worse"


def fixed_tests(
    pairs: Sequence[tuple[Sample, Sample]], *, verdict_only: bool = False
) -> list[PairedTest | None]:
    """Each pair's test over the items that it shares; None where the two can't be set side by side.

    Pairs with the same items, as nearly all on a leaderboard are, share the work of each resample.
    """
    samples = {id(sample): sample for pair in pairs for sample in pair}
    layouts: dict[Hashable, int] = {}
    layout = {
        key: layouts.setdefault((each.ids, each.clusters.tobytes()), len(layouts))
        for key, each in samples.items()
    }
    batches = defaultdict(list)
    for index, pair in enumerate(pairs):
        batches[frozenset(layout[id(sample)] for sample in pair)].append(index)
    tests: list[PairedTest | None] = [None] * len(pairs)
    for batch in batches.values():
        members = {id(sample): sample for index in batch for sample in pairs[index]}
        if not (aligned := shared(list(members.values()))):
            continue
        place = {key: at for at, key in enumerate(members)}
        firsts, seconds = np.array([[place[id(sample)] for sample in pairs[index]] for index in batch]).T
        found = p_values(aligned, firsts, seconds, verdict_only=verdict_only).tolist()
        for index, first, second, p in zip(batch, firsts, seconds, found, strict=True):
            a, b = aligned[first], aligned[second]
            if _measured_alike(a, b):
                name = "mcnemar" if _takes_mcnemar(a) and _takes_mcnemar(b) else "permutation"
                tests[index] = PairedTest(a, b, name, a.value, b.value, p, partial(interval, a, b, p))
    return tests


def sequential_test(a: Sample, b: Sample, stopping: Stopping, *, exhausted: bool) -> PairedTest | None:
    """The test of runs that were looked at after each round; None for a metric that it can't cover.

    Runs that were `exhausted`, having used every item, also get the fixed-sample test at a stricter level.
    All looks at all of a command's models then give a false verdict with probability at most `ALPHA`.
    """
    if not (both := shared([a, b])) or not all(map(covers, both)):
        return None
    a, b = both
    span = _span(a, b)
    sequence = ConfidenceSequence.of(a, b.rows[:, 0] - a.rows[:, 0], (-span, span), stopping)
    early, last = (share / stopping.comparisons for share in (1 - _LAST_LOOK, _LAST_LOOK))
    p = min(1.0, sequence.p(0) / early)
    find: Callable[[], Interval | None] = partial(sequence.interval, ALPHA * early)
    if exhausted:
        p = min(p, float(p_values(both, np.array([0]), np.array([1]))[0]) / last)
        find = partial(interval, a, b, p, -_quantile(ALPHA * last / 2))
    return PairedTest(a, b, "sequential", stopped_value(a, stopping), stopped_value(b, stopping), p, find)


def corrected_test(
    a: Sample, b: Sample, labels_a: Mapping[str, float], labels_b: Mapping[str, float]
) -> PairedTest | None:
    """The test of the scores that people would give; None unless both runs have enough labels."""
    if not takes_labels(a.metric) or not (both := shared([a, b])):
        return None
    before, after = corrected_mean(both[0], labels_a), corrected_mean(both[1], labels_b)
    if before is None or after is None:
        return None
    p, ends = corrected_difference(before, after)
    return PairedTest(both[0], both[1], "prediction_powered", before.value, after.value, p, lambda: ends)


def p_values(
    samples: Sequence[Sample],
    a: Indices,
    b: Indices,
    resamples: int = RESAMPLES,
    *,
    verdict_only: bool = False,
) -> Array:
    """The two-sided p of each pair (a[i], b[i]) of samples, which all hold the same items."""
    plain = np.array([_takes_mcnemar(sample) for sample in samples])
    exact = plain[a] & plain[b]
    p = np.empty(len(a))
    if exact.any():
        right = np.array([sample.rows[:, 0] == 1 for sample in samples], dtype=float)
        only = (right @ (1 - right).T).astype(int)
        p[exact] = mcnemar(only[b[exact], a[exact]], only[a[exact], b[exact]])
    if not exact.all():
        p[~exact] = permutation_p(samples, a[~exact], b[~exact], resamples, verdict_only=verdict_only)
    return p


def mcnemar(gained: Indices, lost: Indices) -> Array:
    """McNemar's exact p: the chance that fair coins split so many changes at least this unevenly."""
    from scipy.special import bdtr

    return np.asarray(np.minimum(1, 2 * bdtr(np.minimum(gained, lost), gained + lost, 0.5)))


def wilcoxon(before: Array, after: Array, clusters: Indices) -> tuple[float, float] | None:
    """The signed-rank statistic and p of the clusters' mean changes; None unless graded scores differ."""
    if np.isin([before, after], (0, 1)).all() or not np.isfinite([before, after]).all():
        return None
    # Rounded, so that equal changes tie.
    changes = np.round(np.bincount(clusters, after - before) / np.bincount(clusters), 12)
    if not changes.any():
        return None
    from scipy import stats

    result = stats.wilcoxon(changes[changes != 0])
    return float(result.statistic), float(result.pvalue)


def holm(p: Sequence[float]) -> list[float]:
    """Each p, raised so that the chance of any false verdict among them stays within `ALPHA`."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return [min(float(each), 1.0) for each in adjusted]


def interval(a: Sample, b: Sample, p: float, z: float = Z) -> Interval | None:
    """The interval of b's value less a's, which leaves out 0 exactly when `p` is below `ALPHA`.

    None where an unbounded metric shows no spread to go by.
    """
    difference = b.value - a.value
    ends = _tango(a, b, z) if _takes_mcnemar(a) and _takes_mcnemar(b) else _jackknife(a, b, z)
    if ends is None:
        return None
    low, high = ends
    if (low > 0 or high < 0) != (p < ALPHA):
        # The test has the last word: the end that faces 0 goes where a normal estimate with this p has it.
        end = difference * (1 + Z / min(_quantile(max(p / 2, 1e-300)), -Z / 2))
        low, high = (end, high) if difference > 0 else (low, end)
    return max(low, -_span(a, b)), min(high, _span(a, b))


@dataclass(frozen=True)
class PowerAnalysis:
    """What the items of an unclear comparison could have shown."""

    detectable: float
    """The minimum detectable difference at 80% power."""
    target: float
    """What to show: the difference seen (half of `detectable` if that is 0), or the gap to the margin."""
    items_needed: int
    """About how many more items would make `target` detectable."""


def power_analysis(test: PairedTest, margin: float | None = None) -> PowerAnalysis | None:
    if test.interval is None:
        return None
    low, high = test.interval
    seen = abs(test.difference)
    detectable = (_quantile(POWER) + Z) * max((high - low) / 2, seen) / Z
    target = seen if seen > 1e-6 * detectable else detectable / 2
    if margin is not None and seen < margin / 2:
        target = margin - seen
    more = max(math.ceil(len(test.a.ids) * ((detectable / target) ** 2 - 1)), 1)
    return PowerAnalysis(min(detectable, _span(test.a, test.b)), target, round(more, 2 - len(str(more))))


def _takes_mcnemar(sample: Sample) -> bool:
    return sample.right_or_wrong and sample.independent


def _measured_alike(a: Sample, b: Sample) -> bool:
    # Perplexity per token measures the tokenizer too, unless both runs count the same tokens.
    if a.metric.formula == "perplexity" and not np.array_equal(a.rows[:, 1], b.rows[:, 1]):
        return False
    return math.isfinite(b.value - a.value)


def _span(a: Sample, b: Sample) -> float:
    """The largest difference that there can be."""
    return max(a.bounds[1], b.bounds[1]) - min(a.bounds[0], b.bounds[0])


def _tango(a: Sample, b: Sample, z: float) -> Interval:
    """Tango's score interval for paired rates, which holds even when few items change."""
    n = len(a.ids)
    gained, lost = (int(np.sum(b.rows[:, 0] - a.rows[:, 0] == step)) for step in (1, -1))

    def plausible(gap: float) -> bool:
        linear = (2 * n - gained + lost) * gap - gained - lost
        loss_rate = (math.sqrt(max(linear**2 + 8 * n * lost * gap * (1 - gap), 0)) - linear) / (4 * n)
        return (gained - lost - n * gap) ** 2 <= z**2 * n * (2 * loss_rate + gap * (1 - gap))

    return last_where(plausible, (gained - lost) / n, -1), last_where(plausible, (gained - lost) / n, 1)


def _jackknife(a: Sample, b: Sample, z: float) -> Interval | None:
    difference = b.value - a.value
    jackknife = influence(b) - influence(a)
    variance = jackknife.moment(2)
    if a.cluster_count == 1 or not 1e-12 * max(abs(a.value), abs(b.value)) < math.sqrt(variance) < math.inf:
        return _without_spread(a, b, z)
    t = t_quantile(jackknife.degrees_of_freedom(jackknife.by_stratum), z)
    margin = t * math.sqrt(variance)
    # A few large changes one way hint at more of them, so that side is longer, as in a score interval.
    skew = t**2 * jackknife.moment(3) / variance / 2
    far = abs(skew) + math.hypot(margin, skew) if math.isfinite(skew) else margin
    low, high = difference - (far if skew < 0 else margin), difference + (far if skew > 0 else margin)
    # A handful of changes that happen to be small must not pass for proof that all changes are.
    changed = np.unique(a.clusters[(a.rows != b.rows).any(axis=1)])
    if len(changed) < 6 and math.isfinite(_span(a, b)) and (wide := _without_spread(a, b, z)):
        return min(low, wide[0]), max(high, wide[1])
    return low, high


def _without_spread(a: Sample, b: Sample, z: float) -> Interval | None:
    """Where all clusters change alike, a share too small to have been sampled may change by any amount."""
    span = _span(a, b)
    if math.isinf(span):
        scores = a.apply(np.concatenate([a.rows, b.rows]))
        span = float(np.ptp(scores[np.isfinite(scores)])) if np.isfinite(scores).any() else 0.0
        if a.cluster_count == 1 or not span:
            return None
    unseen = wilson(0, a.effective_clusters, z)[1]
    middle = (b.value - a.value) * (1 - unseen)
    return middle - unseen * span, middle + unseen * span
