"""A table, as one document for each row."""

import logging
from pathlib import Path

from harness import Row, Table
from harness.tables import fold
from harness_plugins.corpus.document import Document, date_in

log = logging.getLogger(__name__)

_SYNONYMS = {"title": ["标题", "headline"], "date": ["日期", "published"]}


def read_rows(path: Path, name: str, text_column: str | None) -> list[Document]:
    """A row's text is its `text` or `context` cell, or in a table with neither, all its cells."""
    table = Table(path, {"text": text_column} if text_column else {})
    column = (
        "text" if text_column else next((each for each in ("text", "context") if _holds(table, each)), "")
    )
    rows = table.rows(
        optional=[column or "title", "source", *_SYNONYMS], synonyms=_SYNONYMS, repeated_ids=True
    )
    header = table.header()
    found = [
        Document(
            f"{name}#{row.text('source') or row.id}",
            row.text(column) if column else _all_cells(row, header),
            row.text("title"),
            date_in(row.text("date")) or row.text("date"),
        )
        for row in rows
    ]
    if blank := [row for row, document in zip(rows, found, strict=True) if not document.text]:
        log.warning("%s has no text, and is left out (%d such rows in all).", blank[0].where, len(blank))
    return [document for document in found if document.text]


def _holds(table: Table, name: str) -> bool:
    """The `input` of an instruction is only a part of its row."""
    header = table.column(name)
    return header is not None and fold(header) not in ("input", "输入")


def _all_cells(row: Row, header: list[str]) -> str:
    if len(header) == 1:
        return row.text(header[0])
    return "\n".join(f"{title}: {row.text(title)}" for title in header if row.has(title))
