"""Keeps a spreadsheet from running a CSV cell as a formula."""

import codecs
import re

# Text that already starts with apostrophes gets one more, so that taking one away is always right.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")

GUARDED_START = codecs.BOM_UTF8 + b'"'
"""How `write_table`'s files start and Excel's own don't. Elsewhere an apostrophe is part of the text."""


def guard_cell(text: str) -> str:
    """The text with an apostrophe in front if it starts like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
