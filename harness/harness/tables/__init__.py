"""The one reader and writer of users' tables."""

from harness.tables.formulas import guard_cell
from harness.tables.row import Row
from harness.tables.table import Table
from harness.tables.text import read_text
from harness.tables.writing import write_table

__all__ = ["Row", "Table", "guard_cell", "read_text", "write_table"]
