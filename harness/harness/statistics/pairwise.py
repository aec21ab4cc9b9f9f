"""Every run against every other on one metric, fast enough for a leaderboard."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from harness.metrics import Metric
from harness.statistics.sample import Sample, sample_of, shared
from harness.statistics.significance import p_values
from harness.statistics.verdicts import Verdict, change_of, verdict_of
from harness.store.records import ScoredItem


@dataclass(frozen=True)
class Pairs:
    """Square tables, in which [a][b] is run b against run a, as if those two alone were compared."""

    difference: list[list[float | None]]
    """None where the two runs have the metric on no item in common."""
    p: list[list[float]]
    """Rough where it is far from 0.05, since resampling stops once the verdict is plain."""
    verdict: list[list[Verdict]]


def all_pairs(metric: Metric, runs: Sequence[Sequence[ScoredItem]]) -> Pairs:
    """The paired verdicts among comparable runs, each given as its items."""
    count = len(runs)
    table = Pairs(*([[blank] * count for _ in runs] for blank in (None, 1.0, "unclear")))  # type: ignore[arg-type]
    alike: dict[tuple[str, ...], dict[int, Sample]] = defaultdict(dict)
    for index, items in enumerate(runs):
        if (sample := sample_of(metric, items)) is not None:
            alike[sample.ids][index] = sample
            table.difference[index][index] = 0.0
    # Runs that have the metric on the same items, as nearly all do, share the work of each resample.
    for left, right in combinations_with_replacement(alike.values(), 2):
        pairs = list(combinations(left, 2) if left is right else product(left, right))
        both = left | right
        if not pairs or not (samples := shared(list(both.values()))):
            continue
        place = {index: at for at, index in enumerate(both)}
        firsts, seconds = np.array([(place[a], place[b]) for a, b in pairs]).T
        for (a, b), p in zip(
            pairs, p_values(samples, firsts, seconds, verdict_only=True).tolist(), strict=True
        ):
            if not math.isfinite(gap := samples[place[b]].value - samples[place[a]].value):
                continue
            for row, column, difference in ((a, b, gap), (b, a, 0.0 - gap)):
                table.difference[row][column] = difference
                table.p[row][column] = p
                table.verdict[row][column] = verdict_of(metric, change_of(difference, p))
    return table
