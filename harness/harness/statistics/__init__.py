"""Confidence intervals, paired tests and the built-in formulas."""

from typing import Any

from harness.statistics.intervals import Z, estimates, rate
from harness.statistics.paired import Verdict
from harness.statistics.preferences import Agreement, Choice, Opinion, agreement, majority, opinion
from harness.statistics.sequential import is_sequential, plan_rounds, require_sequential

Pairs = Any


def all_pairs(metric: Any, runs: Any) -> Any:
    from harness import comparison

    return comparison.all_pairs(metric, [comparison.Scored(items) for items in runs])


__all__ = [
    "Agreement",
    "Choice",
    "Opinion",
    "Pairs",
    "Verdict",
    "Z",
    "agreement",
    "all_pairs",
    "estimates",
    "is_sequential",
    "majority",
    "opinion",
    "plan_rounds",
    "rate",
    "require_sequential",
]
