"""Comparing two runs on a graded metric, beside scipy's permutation test on their stored scores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from benchmarks.agreement import same_numbers
from benchmarks.case import Case, read_rows
from benchmarks.free_model import questions
from benchmarks.ours import free_runs, time_operation
from benchmarks.results import Peer, Result
from benchmarks.timing import time_call


def _with_scipy(folders: list[Path]) -> float:
    import numpy as np
    from scipy.stats import permutation_test

    a, b = (
        np.array([row["scores"]["jaccard"] for row in read_rows(each / "items.jsonl")]) for each in folders
    )
    return float(permutation_test((b - a,), np.mean, permutation_type="samples", batch=500, rng=0).pvalue)


def measure(case: Case) -> Iterator[Result]:
    count, peer = case.count(1000), None
    task = case.task("questions", "open_qa", questions(count, case.seed), only_scorers="jaccard")
    folders = [run.folder for run in free_runs(case, [task], 2)]
    ours = time_operation(case, "compare", *folders)
    if case.wants("peer"):
        timing, p = time_call(case.folder, partial(_with_scipy, folders), whole=True)
        # Both draw random resamples, so the two agree only roughly.
        peer = Peer(
            "scipy",
            timing,
            same_numbers("p-values", [harness.compare(*folders)[0].p], [p], abs_tol=0.01, rel_tol=0.15),
        )
    yield Result("compare", count, ours, peer)
