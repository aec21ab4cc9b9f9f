"""Tells a file's format, by its contents before its name, and hands it to the reader of that format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.tables.delimited import read_delimited
from harness.tables.json_rows import read_json
from harness.tables.records import Records
from harness.tables.text import STARTS_AS_JSON, decode, read_bytes
from harness.tables.writing import GUARDED_START, unguard_cell

SUFFIXES = (".parquet", ".arrow", ".jsonl", ".ndjson", ".json", ".xlsx", ".csv", ".tsv")
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or has a password. Save it as .xlsx or .csv, without one",
    b"%PDF-": "a PDF. Save the table as .xlsx or .csv",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"version https://git-lfs": 'only a Git LFS pointer. Run "git lfs pull" to get the file',
    b"<!DOCTYPE html": "a web page. Download the raw file instead",
}


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def read_file(
    path: Path, name: str, known: Collection[str], sheet: str | None, encoding: str | None
) -> Records:
    """`name` stands for the file in messages, and `known` holds folded headers by which to find the table."""
    data = read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        from harness.tables.workbook import read_workbook

        return read_workbook(name, data, known, sheet)
    for start, problem in _NOT_READ.items():
        if data[:200].lstrip().startswith(start):
            raise InputError(f"{name} is {problem}.")
    if sheet is not None:
        raise InputError(f'{name} is not a workbook, so it has no sheet "{sheet}". Leave the sheet out.')
    if data.startswith((b"PAR1\x15", b"\xff\xff\xff\xff")):
        from harness.tables.arrow import read_arrow

        return read_arrow(name, data)
    text, guarded = decode(data, name, encoding), data.startswith(GUARDED_START)
    del data
    by_line = suffix_of(path.name) in (".jsonl", ".ndjson")
    if by_line or suffix_of(path.name) == ".json" or STARTS_AS_JSON.match(text):
        return read_json(name, text, known, by_line=by_line)
    records = read_delimited(name, text, known)
    if not guarded or "\"'" not in text:
        return records
    header = [unguard_cell(title) for title in records.header]
    rows = [dict(zip(header, map(unguard_cell, row.values()), strict=True)) for row in records.rows]
    return replace(records, header=header, rows=rows)
