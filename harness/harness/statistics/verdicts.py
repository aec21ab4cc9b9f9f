"""The one rule that turns a difference and its p into words."""

from typing import Literal

from harness.metrics import Metric
from harness.statistics.significance import ALPHA

Change = Literal["higher", "lower", "unclear"]
Verdict = Literal["better", "worse", "unclear"]


def change_of(difference: float, p: float) -> Change:
    if p >= ALPHA:
        return "unclear"
    return "higher" if difference > 0 else "lower"


def verdict_of(metric: Metric, change: Change) -> Verdict:
    """A metric with no better side, such as reading time, changes without getting better or worse."""
    if change == "unclear" or metric.better == "neither":
        return "unclear"
    return "better" if change == metric.better else "worse"
