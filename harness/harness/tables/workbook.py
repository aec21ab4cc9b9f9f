"""Excel workbooks, read as the user sees them and written so that text stays text."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import from_excel

from harness.errors import InputError, one_line, unknown
from harness.tables.cells import Unreadable, raw_text
from harness.tables.limits import check_bytes, check_shape
from harness.tables.number_formats import shown
from harness.tables.records import (
    HEADER_WITHIN,
    Records,
    count_known,
    empty,
    find_header,
    headerless_choices,
    to_records,
)

_LONGEST_CELL = 32_767
_MOST_ROWS = 1_048_576
# Excel spells a character that XML can't hold as _x000D_, and openpyxl leaves that to its caller.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")
_TO_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# Read-only mode, which keeps memory small, tells of neither of these.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
_NEVER_COMPUTED = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# Chinese Excel's built-in date formats, which openpyxl takes for plain numbers.
_CHINESE_DATES = {
    **dict.fromkeys((27, 36, 50, 52, 57), 'yyyy"年"m"月"'),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), 'm"月"d"日"'),
    **dict.fromkeys((32, 34, 55), 'h"时"mm"分"'),
    **dict.fromkeys((33, 35, 56), 'h"时"mm"分"ss"秒"'),
    30: "yyyy-mm-dd",
    31: 'yyyy"年"m"月"d"日"',
}


def read_workbook(name: str, data: bytes, known: Collection[str], sheet: str | None) -> Records:
    try:
        check_bytes(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), name)
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book,
        ):
            page = _choose_sheet(name, book, known, sheet)
            name += f' sheet "{page.title}"' * (len(book.worksheets) > 1)
            grid = list(_rows(name, page))
            with page._get_source() as source:
                xml = source.read()
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can fail anywhere in zipfile, the XML parser or openpyxl.
        raise InputError(
            f"{name} is not a valid .xlsx workbook ({one_line(error)}). Save it as one."
        ) from None
    if headerless := headerless_choices(name, grid, known):
        return headerless
    at = find_header(grid, known)
    if at is None:
        raise empty(name)
    for place in _NEVER_COMPUTED.findall(xml):
        problem = "is a formula that was never computed. Open the file in a spreadsheet and save it again."
        row, column = coordinate_to_tuple(place.decode())
        _put(grid, row, column, Unreadable(problem))
    for first, last in _MERGED.findall(xml):
        (top, column), (bottom, _) = coordinate_to_tuple(first.decode()), coordinate_to_tuple(last.decode())
        # A group or passage merged down several rows belongs to each of them.
        if at + 1 < top <= len(grid) and column <= len(grid[top - 1]):
            for row in range(top + 1, min(bottom, len(grid)) + 1):
                if grid[row - 1]:
                    _put(grid, row, column, grid[top - 1][column - 1])
    while not grid[-1]:
        grid.pop()
    return to_records(name, grid, at)


def _choose_sheet(name: str, book: Any, known: Collection[str], wanted: str | None) -> Any:
    if wanted is not None:
        for page in book.worksheets:
            if page.title.casefold() == wanted.casefold():
                return page
        raise unknown("sheet", wanted, [page.title for page in book.worksheets], name)
    visible = [page for page in book.worksheets if page.sheet_state == "visible"]
    tops = {page: list(islice(filter(None, _rows(name, page)), HEADER_WITHIN)) for page in visible}
    filled = [page for page in visible if tops[page]]
    tables = [page for page in filled if any(count_known(row, known) for row in tops[page])] or filled
    if not tables:
        raise empty(name)
    if len(tables) > 1:
        titles = [page.title for page in tables]
        raise InputError(
            f'{name} has several sheets ({", ".join(titles)}). Name one, as in "{name}:{titles[0]}".'
        )
    return tables[0]


def _rows(name: str, page: Any) -> Iterator[list[str]]:
    # The size that a sheet states is often wrong, and openpyxl would cut the rows to it.
    page.reset_dimensions()
    cells = 0
    for number, row in enumerate(page.iter_rows()):
        texts = ["" if cell.value is None else _text(cell, page) for cell in row]
        cells += len(texts)
        check_shape(name, rows=number, cells=cells)
        while texts and not texts[-1]:
            texts.pop()
        yield texts


def _text(cell: Any, page: Any) -> str:
    value = cell.value
    if cell.data_type == "e":
        return Unreadable(f"shows the error {value}. Type the value in as text.")
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    if cell.data_type == "n" and (code := _CHINESE_DATES.get(cell.style_array.numFmtId)):
        return shown(from_excel(value, page.parent.epoch), code)
    return shown(value, cell.number_format)


def _put(grid: list[list[str]], row: int, column: int, text: str) -> None:
    grid[row - 1] += [""] * (column - len(grid[row - 1]))
    grid[row - 1][column - 1] = text


def write_workbook(name: str, file: IO[bytes], grid: Sequence[Sequence[Any]]) -> None:
    stored = [[_stored(value) for value in row] for row in grid]
    # openpyxl would silently cut a long cell.
    for number, row in enumerate(stored, 1):
        if number > _MOST_ROWS or any(isinstance(value, str) and len(value) > _LONGEST_CELL for value in row):
            raise InputError(
                f"{name} row {number} is past Excel's limits of {_MOST_ROWS:,} rows and "
                f"{_LONGEST_CELL:,} characters to a cell. Write a .csv or .jsonl file instead."
            )
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("Sheet1")
    page.freeze_panes = "A2"
    for row in stored:
        cells = [WriteOnlyCell(page, value) for value in row]
        for cell, value in zip(cells, row, strict=True):
            if isinstance(value, str):
                cell.data_type, cell.number_format = "s", "@"
        page.append(cells)
    book.save(file)


def _stored(value: Any) -> Any:
    text = raw_text(value)
    # Only a number that Excel's 15 digits show unchanged is stored as a number.
    if type(value) in (int, float) and abs(value) < 1e15 and shown(value, "General") == text:
        return value
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text) or None
