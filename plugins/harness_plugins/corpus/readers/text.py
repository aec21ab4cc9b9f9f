"""Reads plain text and Markdown as they are written, and tables as one document a row."""

import logging
import re
from pathlib import Path

from harness import Row, Table
from harness.tables import fold
from harness_plugins.corpus.document import CorpusDocument, date_in

log = logging.getLogger(__name__)

_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(\w[\w-]*:.*\n(?:(?:\w[\w-]*:|[ \t-]).*\n|\n)*?)(?:---|\.\.\.)[ \t]*\n"
)
_HEADLINE = re.compile(r"#{0,6} *(.{0,119}[^\s.,;:。，；：])[ \t]*\n[ \t]*\n")
_SYNONYMS = {"title": ["标题", "headline"], "date": ["日期", "published"]}


def read_plain(text: str, name: str) -> CorpusDocument:
    """A short first line that stands alone is the title."""
    text = text.strip()
    headline = _HEADLINE.match(text)
    return CorpusDocument(name, text, headline[1] if headline else "")


def read_markdown(text: str, name: str) -> CorpusDocument:
    """Front matter gives the title and date, and is no part of the text."""
    front = _FRONT_MATTER.match(text[:10_000])
    if not front:
        return read_plain(text, name)
    fields = {key: value.strip(" \"'") for key, value in re.findall(r"^(\w+):(.*)", front[1], re.MULTILINE)}
    body = read_plain(text[front.end() :], name)
    return CorpusDocument(name, body.text, fields.get("title") or body.title, date_in(fields.get("date", "")))


def read_rows(path: Path, name: str, text_column: str | None, encoding: str | None) -> list[CorpusDocument]:
    """A row's text is its `text` or `context` cell, or in a table with neither, all its cells."""
    table = Table(path, {"text": text_column} if text_column else {}, encoding=encoding, mapping_flag=None)
    column = (
        "text" if text_column else next((each for each in ("text", "context") if _holds(table, each)), "")
    )
    rows = table.rows(
        optional=[column or "title", "source", *_SYNONYMS], synonyms=_SYNONYMS, repeated_ids=True
    )
    header = table.header()
    found = [
        CorpusDocument(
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
