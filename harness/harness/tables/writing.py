"""Writes rows as a table that Excel opens and `Table` reads back."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.tables.cells import raw_text

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# Text that already starts with apostrophes gets one more, so that taking one away is always right.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")

GUARDED_START = codecs.BOM_UTF8 + b'"'
"""How `write_table`'s files start and Excel's own don't. Elsewhere an apostrophe is part of the text."""


def guard_cell(text: str) -> str:
    """The text with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_table(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write .csv, .tsv, .xlsx or .jsonl, by the path's ending. A failure leaves an earlier file intact."""
    from harness.files import replacing

    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, ".xlsx", ".jsonl"):
        raise InputError(f"Can't write a table to {path}. End its name with .csv, .tsv, .xlsx or .jsonl.")
    try:
        with replacing(path) as file:
            if suffix == ".jsonl":
                for row in rows:
                    file.write(f"{json.dumps(dict(row), ensure_ascii=False, default=str)}\n".encode())
            elif suffix == ".xlsx":
                from harness.tables.workbook import write_workbook

                write_workbook(path.name, file, _grid(rows))
            else:
                file.write(_delimited(_grid(rows), _SEPARATORS[suffix]))
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None


def _grid(rows: Iterable[Mapping[str, Any]]) -> list[list[Any]]:
    rows = list(rows)
    header = list(dict.fromkeys(key for row in rows for key in row))
    return [header, *([row.get(key) for key in header] for row in rows)]


def _delimited(grid: list[list[Any]], separator: str) -> bytes:
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(
        [guard_cell(value) if isinstance(value, str) else raw_text(value) for value in row] for row in grid
    )
    # Without the byte-order mark, Excel reads UTF-8 in the local code page.
    return text.getvalue().encode("utf-8-sig")
