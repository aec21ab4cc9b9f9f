"""Decides, without a model, whether a reply gives the expected answer."""

from harness.matching import lexicon
from harness.matching.choices import choices_named, labels_named
from harness.matching.extractor import final_answer
from harness.matching.lexicon import (
    ADJECTIVES,
    CHINESE_DIGITS,
    CLAUSE_OPENERS,
    FUNCTION_WORDS,
    MONTHS,
    NAME_PARTICLES,
    PEOPLES,
    RELATIVES,
    RENAMINGS,
    ROLES,
    TITLES,
)
from harness.matching.verdict import RULES_VERSION, Verdict, is_prose, match
from harness.text import fold

__all__ = [
    "ADJECTIVES",
    "CHINESE_DIGITS",
    "CLAUSE_OPENERS",
    "FUNCTION_WORDS",
    "MONTHS",
    "NAME_PARTICLES",
    "PEOPLES",
    "RELATIVES",
    "RENAMINGS",
    "ROLES",
    "RULES_VERSION",
    "TITLES",
    "Verdict",
    "choices_named",
    "final_answer",
    "fold",
    "is_prose",
    "labels_named",
    "lexicon",
    "match",
]
