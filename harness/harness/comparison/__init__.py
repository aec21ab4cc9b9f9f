"""Whether one run is better than another: which runs can be compared, and the paired verdict."""

from harness.comparison.comparability import comparable_key, obstacle
from harness.comparison.contests import Contest, contest, contests
from harness.comparison.results import ChangedItem, Comparison
from harness.comparison.runs import compare, regressions

__all__ = [
    "ChangedItem",
    "Comparison",
    "Contest",
    "comparable_key",
    "compare",
    "contest",
    "contests",
    "obstacle",
    "regressions",
]
