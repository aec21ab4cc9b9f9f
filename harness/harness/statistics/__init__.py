"""Confidence intervals, paired tests and the built-in formulas."""

from harness.statistics.intervals import Z, estimates, rate
from harness.statistics.paired import Verdict
from harness.statistics.prediction_powered import takes_labels
from harness.statistics.preferences import Agreement, Choice, Opinion, agreement, majority, opinion
from harness.statistics.sequential import NotSequentialError, is_sequential, plan_rounds, require_sequential

__all__ = [
    "Agreement",
    "Choice",
    "NotSequentialError",
    "Opinion",
    "Verdict",
    "Z",
    "agreement",
    "estimates",
    "is_sequential",
    "majority",
    "opinion",
    "plan_rounds",
    "rate",
    "require_sequential",
    "takes_labels",
]
