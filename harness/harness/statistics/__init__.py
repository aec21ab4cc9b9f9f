"""Every interval and paired test, and the built-in formulas."""

from harness.statistics.intervals import Z, estimates, rate
from harness.statistics.pairwise import Pairs, all_pairs
from harness.statistics.preferences import Opinion

__all__ = ["Opinion", "Pairs", "Z", "all_pairs", "estimates", "rate"]
