"""CSV and TSV, with whichever separator they were saved."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from harness.errors import InputError
from harness.tables.limits import MAX_BYTES, MAX_ROWS, check_shape
from harness.tables.records import (
    HEADER_WITHIN,
    Records,
    count_known,
    empty,
    find_header,
    headerless_choices,
    to_records,
)

_SEPARATORS = ",\t;"
# A character that text never holds, so that commas in a table of one column stay in their cell.
_ONE_COLUMN = "\uffff"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)')
_SAMPLE = 1 << 18


def read_delimited(name: str, text: str, known: Collection[str]) -> Records:
    check_shape(name, cells=max(map(text.count, _SEPARATORS)))
    csv.field_size_limit(MAX_BYTES)
    separators = _SEPARATORS
    # Excel hides this line, so it has no row number.
    if stated := _SEPARATOR_LINE.match(text):
        separators, text = stated[1], text[stated.end() :]
    separator, padded = _dialect(text[:_SAMPLE], separators, known)
    grid = _split(name, text, separator, padded)
    check_shape(name, columns=max(map(len, grid), default=0))
    if headerless := headerless_choices(name, grid, known):
        return headerless
    at = find_header(grid, known)
    if at is None:
        raise empty(name)
    while not grid[-1]:
        grid.pop()
    _check_lengths(name, grid, at, separator)
    return to_records(name, grid, at)


def _dialect(sample: str, separators: str, known: Collection[str]) -> tuple[str, bool]:
    """The separator that gives the best header and the evenest rows, and whether a space follows it."""
    trials = []
    single = False
    for separator in separators:
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        grid = list(islice(reader, HEADER_WITHIN * 2))
        at = find_header(grid, known)
        if at is not None:
            header, names = grid[at], count_known(grid[at], known)
            even = sum(len(row) == len(header) for row in grid)
            # Under a wrong separator, a line inside a quoted cell can look like a header.
            single |= len(header) == names == 1 and not any('"' in cell for row in grid[:at] for cell in row)
            trials.append(
                (names > 1, len(header) > 1, even, names, separator == separators[0], separator, header)
            )
    if not trials:
        return separators[0], False
    *_, names, _, separator, header = max(trials)
    if len(header) == 1 or (single and not names):
        return _ONE_COLUMN, False
    # The header decides, because a space at the start of a model's output is part of it.
    return separator, all(cell.startswith(" ") for cell in header[1:] if cell) and any(header[1:])


def _split(name: str, text: str, separator: str, padded: bool) -> list[list[str]]:
    grid: list[list[str]] = []
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=padded, strict=True
    )
    with suppress(csv.Error):
        grid.extend(islice(reader, MAX_ROWS + 1))
        check_shape(name, rows=len(grid) - 1 + any(True for _ in reader))
        return grid
    if separator == "\t":
        # Many programs write TSV with no quoting at all, and then every line has the same tabs.
        lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_ROWS + 1)
        if len({line.count("\t") for line in lines if line.strip()}) == 1:
            return [line.split("\t") if line else [] for line in lines]
    raise InputError(
        f"{name} row {len(grid) + 1} has a quotation mark that is not closed at the end of its cell. "
        'Put the whole cell in quotes and double those inside it: """Hamlet"" is by".'
    )


def _check_lengths(name: str, grid: list[list[str]], at: int, separator: str) -> None:
    """A row with too few or too many cells has its values under the wrong headers."""
    width = len(grid[at])
    named = max(index for index, cell in enumerate(grid[at], 1) if cell.strip())
    uneven = [
        (number, row)
        for number, row in enumerate(grid[at + 1 :], at + 2)
        if not named <= len(row) <= width and "".join(row).strip()
    ]
    if not uneven:
        return
    lengths = {len(row) for row in grid[at + 1 :] if "".join(row).strip()}
    # Some programs end every row but the header with a separator.
    if (
        len(lengths) == 1
        and min(lengths) > width
        and not any("".join(row[width:]).strip() for _, row in uneven)
    ):
        return
    number, row = uneven[0]
    fix = (
        "Add the missing cells or delete the row"
        if len(row) < width
        else f"Quote cells that hold {separator!r}"
    )
    raise InputError(
        f"{name} row {number} ({separator.join(row)[:40]!r}) has {len(row)} cell{'s' * (len(row) != 1)}, "
        f"but the header in row {at + 1} has {width} ({', '.join(grid[at])[:200]!r}). {fix}."
    )
