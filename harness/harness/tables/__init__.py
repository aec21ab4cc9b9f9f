"""The one reader and writer of users' tables."""

from harness.tables.bars import split_at_bars
from harness.tables.cells import clean_text, leaves, passages
from harness.tables.columns import USUAL_HEADERS, fold, spellings
from harness.tables.conversations import Conversation, read_conversations
from harness.tables.fine_tuning import read_examples, read_pairs
from harness.tables.formats import SUFFIXES, suffix_of
from harness.tables.limits import MAX_BYTES, MAX_ROWS, check_bytes, check_depth, too_deep
from harness.tables.messages import read_messages, tool_calls
from harness.tables.references import OUTPUT_HEADERS
from harness.tables.row import Row
from harness.tables.sources import data_path
from harness.tables.table import Table
from harness.tables.text import decode, no_such_file, read_bytes, read_text
from harness.tables.writing import guard_cell, write_table

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "OUTPUT_HEADERS",
    "SUFFIXES",
    "USUAL_HEADERS",
    "Conversation",
    "Row",
    "Table",
    "check_bytes",
    "check_depth",
    "clean_text",
    "data_path",
    "decode",
    "fold",
    "guard_cell",
    "leaves",
    "no_such_file",
    "passages",
    "read_bytes",
    "read_conversations",
    "read_examples",
    "read_messages",
    "read_pairs",
    "read_text",
    "spellings",
    "split_at_bars",
    "suffix_of",
    "too_deep",
    "tool_calls",
    "write_table",
]
