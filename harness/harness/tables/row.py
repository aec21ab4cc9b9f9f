"""One row of a table, whose cells are read by their roles."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.errors import InputError
from harness.tables.cells import Unreadable, aliases, cell_at, clean_text, is_blank, parsed, raw_text
from harness.tables.columns import Columns

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "是", "对"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "否", "错"), False),
}


@dataclass(slots=True)  # Not frozen, which would triple the time to make one.
class Row:
    """A `name` is one that was asked of `Table.rows`, or else a header as the file spells it."""

    id: str
    where: str
    """The place to name in a message, such as "questions.csv row 7"."""
    cells: Mapping[str, Any]
    """By the file's own headers."""
    _columns: Columns = field(repr=False)
    _derived: Mapping[str, Any] | None = field(default=None, repr=False)
    """Values that come from a template or a conversation, in place of a column."""

    def header(self, name: str) -> str | None:
        """The header of the column that serves a role, if a column does."""
        return None if name in (self._derived or ()) else self._columns.header(name)

    def with_values(self, values: Mapping[str, Any]) -> "Row":
        """A copy that gives these values for these roles."""
        return replace(self, _derived={**(self._derived or {}), **values})

    def has(self, name: str) -> bool:
        """Whether the cell is filled. An empty list is not."""
        return (cell := self.cell(name)) is not None and not is_blank(cell)

    def lists_with_semicolons(self, name: str) -> bool:
        return name in self._columns.semicolon_lists

    def text(self, name: str) -> str:
        """The cell trimmed, with plain spaces, plain line ends and composed accents. "" if absent."""
        if (cell := self.cell(name)) is None:
            return ""
        text = clean_text(cell)
        return self._columns.groups.get(text, text) if name == "group" else text

    def raw(self, name: str) -> str:
        """The cell exactly as it was saved, as a model's output must be read. "" if absent."""
        return raw_text(self.cell(name))

    def value(self, name: str) -> Any:
        """The cell as it was saved, but a list or object written in it is parsed. None if absent."""
        return parsed(self.cell(name), self.where)

    def texts(self, name: str) -> tuple[str, ...]:
        """The members of a list, or short aliases split by "|". Blank ones are left out."""
        value = self.value(name)
        if self._columns.typed and isinstance(self.cell(name), str) and _is_numbers(value):
            # Where aliases could have been a real list, the text "[2, 5]" is an interval or a vector.
            return (self.text(name),)
        if isinstance(value, str) and self.lists_with_semicolons(name):
            value = re.split("[;；]", value)
        try:
            return tuple(aliases(value))
        except ValueError as error:
            raise self._bad(name, str(error)) from None

    def flag(self, name: str) -> bool:
        try:
            return _FLAGS[self.text(name).casefold()]
        except KeyError:
            raise self._bad(name, "is neither true nor false. Write true or false") from None

    def number(self, name: str) -> float:
        try:
            number = float(self.text(name).replace("−", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self._bad(name, "is not a number. Write it like 1234.5")
        return number

    def cell(self, name: str) -> Any:
        """The cell as the file's reader gave it. None if absent."""
        if self._derived and name in self._derived:
            return self._derived[name]
        columns = self._columns
        header = columns.header(name) if columns.doubts else columns.found.get(name, name)
        if header is None:
            return None
        cell = cell_at(self.cells, header) if "." in header else self.cells.get(header)
        if isinstance(cell, Unreadable):
            raise InputError(f'{self.where}: "{header}" {cell}')
        return cell

    def _bad(self, name: str, problem: str) -> InputError:
        header = self._columns.header(name) or name
        return InputError(f'{self.where}: {self.text(name)[:60]!r} under "{header}" {problem}.')


def cells_under(rows: Sequence[Row], name: str) -> list[Any]:
    """Each row's `cell(name)`, for rows as `Table.rows` gives them. The header is looked up once."""
    header = rows[0].header(name)
    if header is None and rows[0].cell(name) is None:
        return [None] * len(rows)
    if header is not None and "." not in header:
        cells = [row.cells.get(header) for row in rows]
        if Unreadable not in set(map(type, cells)):
            return cells
    return [row.cell(name) for row in rows]


def _is_numbers(value: Any) -> bool:
    """Whether it is a list of numbers, or of such lists."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(each, int | float) or _is_numbers(each) for each in value)
