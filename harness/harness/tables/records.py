"""The rows that every file format is read into, and how they are found in a spreadsheet's grid of cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from string import ascii_uppercase
from typing import Any

from harness.errors import InputError
from harness.tables.columns import fold
from harness.tables.limits import check_shape

HEADER_WITHIN = 40


@dataclass(frozen=True, repr=False)
class Records:
    """One file's rows by its own headers. Blank rows are among them, since one may be an empty answer."""

    name: str
    header: list[str]
    rows: list[dict[str, Any]]
    numbers: list[int]
    unit: str = "row"
    """What `numbers` count, as the user would find it: a row, a line or an item."""
    typed: bool = True
    """False for a spreadsheet, where every cell is text."""

    def __repr__(self) -> str:
        return self.name


def count_known(row: Sequence[str], known: Collection[str]) -> int:
    return len({folded for cell in row if (folded := fold(cell)) in known})


def _count_filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(grid: Sequence[Sequence[str]], known: Collection[str]) -> int | None:
    """The index of the header row, or None if every row is blank. `known` holds folded column names."""
    filled: dict[int, int] = {}
    for index, row in enumerate(grid):
        if count := _count_filled(row):
            filled[index] = count
            if len(filled) == HEADER_WITHIN:
                break
    if not filled:
        return None
    names = {index: count_known(grid[index], known) for index in filled}
    best = max(names, key=names.__getitem__)
    if names[best] >= 2:
        return next(index for index in filled if names[index] >= 2 and filled[index] >= filled[best])
    # One usual word can also be a title or a value, so the shape of the rows must speak as well.
    widest = max(filled.values())
    for index, count in filled.items():
        has_row_labels = not grid[index][0].strip() and count == widest - 1
        if count > widest / 2 or has_row_labels:
            return index
        if names[index] and not any(names[later] and filled[later] > count for later in filled):
            return index
    return best


def headerless_choices(name: str, grid: Sequence[Sequence[str]], known: Collection[str]) -> Records | None:
    """Rows of a question, its choices and an answer key, with no header, as MMLU is published."""
    numbered = ((number, row) for number, row in enumerate(grid, 1) if _count_filled(row))
    top = list(islice(numbered, HEADER_WITHIN))
    rows = list(dropwhile(lambda each: _count_filled(each[1]) == 1, top))  # A title.
    if not rows or _count_filled(rows[0][1]) < 4:
        return None
    first = rows[0][1]
    width = max(index for index, cell in enumerate(first, 1) if cell.strip())
    # pandas writes its index first.
    index = [row[0].strip() for _, row in rows]
    lead = ["id"] * (width > 4 and all(map(str.isdecimal, index)))
    letters = ascii_uppercase[: width - len(lead) - 2]
    keys = {*letters, *map(str, range(width - 1))}
    keyed = [len(row) >= width and row[width - 1].strip().upper() in keys for _, row in rows]
    # A header may end in a choice's letter or number too, as in "Item,Key,A,B,C,D".
    ending = ",".join(cell.strip().upper() for cell in first[width - 4 : width])
    is_header = fold(first[0]) in known or ending in ",".join(ascii_uppercase + "0123456789")
    if is_header or width - len(lead) > 28 or not keyed[0] or 2 * sum(keyed) <= len(keyed):
        return None
    header = [*lead, "question", *letters, "answer"]
    if not _starts_with_the_question([row[len(lead) : width - 1] for _, row in rows if len(row) >= width]):
        raise InputError(
            f"{name} has no header, and it is not clear which columns hold the question and its choices. "
            "Add a header row, such as id,question,A,B,C,D,answer."
        )
    rows += numbered
    check_shape(name, rows=len(rows), columns=width)
    for number, row in rows:
        if len(row) < width or _count_filled(row[width:]):
            raise InputError(
                f"{name} row {number} has {len(row)} cells, but its first row has {width}: a question, "
                f"{len(letters)} choices and the answer. Fix the row, or add a header."
            )
    cells = [dict(zip(header, row, strict=False)) for _, row in rows]
    return Records(name, header, cells, [number for number, _ in rows], typed=False)


def _starts_with_the_question(rows: Sequence[Sequence[str]]) -> bool:
    """False if the first choice looks more like the question, as after a column of ids or subjects."""
    first, second, *others = (sum(map(len, column)) for column in zip(*rows, strict=True))
    asks = [sum(row[at].rstrip().endswith(("?", "？")) for row in rows) for at in (0, 1)]
    has_a_list = all(any(cell.startswith(("['", '["')) for cell in row) for row in rows)
    return not has_a_list and asks[0] >= asks[1] and second <= max(first, 2 * max(others))


def to_records(name: str, grid: list[list[str]], at: int) -> Records:
    """The rows below the header, which is `grid[at]`."""
    # Sorting a sheet with its header moves that among the rows, and those above it are no title.
    if at and _count_filled(grid[at - 1]) >= _count_filled(grid[at]) > 1:
        raise InputError(f"{name} has its header in row {at + 1}, below a full row. Make it the first row.")
    titles = [cell.strip() for cell in grid[at]]
    width = max(map(len, grid[at:]))
    check_shape(name, rows=len(grid) - at - 1, columns=width)
    titles += [""] * (width - len(titles))
    header: dict[str, int] = {}
    for index, title in enumerate(titles):
        if not title and not any(len(row) > index and row[index].strip() for row in grid[at + 1 :]):
            continue
        if not title or title in header:
            title = f"{title} (column {index + 1})" if title else f"column {index + 1}"
        header[title] = index
    places = list(header.items())
    rows, numbers = [], []
    for number, row in enumerate(grid[at + 1 :], at + 2):
        # Files joined end to end repeat their header. In a single column it could be a value.
        if len(places) > 1 and row == grid[at]:
            continue
        if len(row) < width:
            row = row + [""] * (width - len(row))
        rows.append({title: row[index] for title, index in places})
        numbers.append(number)
    return Records(name, list(header), rows, numbers, typed=False)


def empty(name: str) -> InputError:
    return InputError(f"{name} is empty. It needs a header and at least one row.")
