"""Finds the table in a grid of cells: its header below any title, and its rows."""

from collections.abc import Collection, Sequence

from harness.errors import InputError
from harness.tables.columns import fold
from harness.tables.limits import check_shape
from harness.tables.records import Records

HEADER_WITHIN = 40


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
    return Records(name, list(header), rows, numbers)


def empty(name: str) -> InputError:
    return InputError(f"{name} is empty. It needs a header and at least one row.")
