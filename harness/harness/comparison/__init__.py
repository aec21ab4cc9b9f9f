"""Whether one run is better than another: which runs can be compared, the verdict, and its reports."""

from harness.comparison.calibration import Calibration, calibrate
from harness.comparison.comparability import comparable_key, display_names, why_incomparable, why_unranked
from harness.comparison.items import Pairs, all_pairs, compare_items, is_settled, item_scores, parse_margin
from harness.comparison.markdown import markdown_summary, markdown_text
from harness.comparison.pairwise_judging import Contest, contest, contests
from harness.comparison.printing import print_comparisons, print_details
from harness.comparison.results import ChangedItem, Comparison
from harness.comparison.runs import against_baseline, compare, regressions
from harness.comparison.scored import Scored, is_looping

__all__ = [
    "Calibration",
    "ChangedItem",
    "Comparison",
    "Contest",
    "Pairs",
    "Scored",
    "against_baseline",
    "all_pairs",
    "calibrate",
    "comparable_key",
    "compare",
    "compare_items",
    "contest",
    "contests",
    "display_names",
    "is_looping",
    "is_settled",
    "item_scores",
    "markdown_summary",
    "markdown_text",
    "parse_margin",
    "print_comparisons",
    "print_details",
    "regressions",
    "why_incomparable",
    "why_unranked",
]
