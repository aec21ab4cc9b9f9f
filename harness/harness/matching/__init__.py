"""Decides, without a model, whether a reply gives the expected answer."""

from harness.matching import lexicon
from harness.matching.extractor import final_answer
from harness.matching.verdict import RULES_VERSION, Verdict, is_prose, match
from harness.text import fold

__all__ = ["RULES_VERSION", "Verdict", "final_answer", "fold", "is_prose", "lexicon", "match"]
