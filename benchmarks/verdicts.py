"""Time intervals and paired tests on random scores: python benchmarks/verdicts.py"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from harness.metrics import Metric
from harness.statistics.intervals import estimates
from harness.statistics.pairwise import all_pairs
from harness.statistics.sample import sample_of, shared
from harness.statistics.significance import p_values
from harness.store.records import ScoredItem

METRICS = [
    Metric("accuracy"),
    Metric("by_subject", of="accuracy", over_groups=True),
    Metric("similarity"),
    Metric("bleu", formula="bleu"),
]
random = np.random.default_rng(0)


def run(n: int, skill: float = 0.5) -> list[ScoredItem]:
    totals = random.integers(8, 40, (n, 1)) - np.arange(4)
    matched = random.binomial(totals, skill ** np.arange(1, 5))
    bleu = np.column_stack([totals[:, 0], totals[:, 0], matched, totals]).tolist()
    scores = zip(random.binomial(1, skill, n).tolist(), random.beta(4 * skill, 2, n).tolist(), strict=True)
    return [
        ScoredItem(
            str(at),
            "",
            "",
            (),
            {"accuracy": right, "similarity": near},
            stats={"bleu": bleu[at]},
            group=str(at % 67),
        )
        for at, (right, near) in enumerate(scores)
    ]


def report(work: str, job: Callable[[], object]) -> None:
    start = time.perf_counter()
    job()
    print(f"{work:<58}{time.perf_counter() - start:8.3f} s")


def main() -> None:
    estimates(METRICS, run(100))
    for n in (400, 10_000, 100_000):
        report(f"Intervals of four metrics, {n:,} items", partial(estimates, METRICS, run(n)))
    for n in (1_000, 10_000, 100_000):
        a, b = shared([sample for _ in "ab" if (sample := sample_of(METRICS[2], run(n)))])
        report(f"Permutation test, {n:,} items", partial(p_values, [a, b], np.array([0]), np.array([1])))
        if n == 1_000:
            steps = (b.rows[:, 0] - a.rows[:, 0],)
            peer = partial(stats.permutation_test, steps, np.mean, permutation_type="samples", batch=500)
            report("  scipy's permutation_test, as many resamples", peer)
    # Runs of nearly equal skill are the slow case: most pairs need many resamples to settle.
    runs = [run(1_000, skill) for skill in np.linspace(0.495, 0.505, 200)]
    for metric in METRICS:
        report(f"All pairs of 200 runs of 1,000 items, {metric.name}", partial(all_pairs, metric, runs))


if __name__ == "__main__":
    main()
