"""Decides, without a model, whether a reply gives the expected answer."""

from harness.matching.lexicon import (
    ADJECTIVES,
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
from harness.matching.reading.folding import fold
from harness.matching.reading.numerals import CHINESE_DIGITS
from harness.matching.verdict import Verdict, match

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
    "TITLES",
    "Verdict",
    "fold",
    "match",
]
