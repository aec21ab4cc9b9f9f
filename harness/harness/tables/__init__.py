"""The one reader and writer of users' tables."""

from harness.tables.cells import clean_text, leaves
from harness.tables.columns import USUAL_HEADERS, fold, spellings
from harness.tables.formats import SUFFIXES, suffix_of
from harness.tables.formulas import guard_cell
from harness.tables.limits import MAX_BYTES, MAX_ROWS, check_bytes, check_depth, too_deep
from harness.tables.row import Row
from harness.tables.table import Table
from harness.tables.text import decode, no_such_file, read_bytes, read_text
from harness.tables.writing import write_table

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "SUFFIXES",
    "USUAL_HEADERS",
    "Row",
    "Table",
    "check_bytes",
    "check_depth",
    "clean_text",
    "decode",
    "fold",
    "guard_cell",
    "leaves",
    "no_such_file",
    "read_bytes",
    "read_text",
    "spellings",
    "suffix_of",
    "too_deep",
    "write_table",
]
