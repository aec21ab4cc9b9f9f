"""Whole texts, from text files, a folder of them, or a table's column `text`."""

from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.tables import Table, read_text

_TEXT_SUFFIXES = (".txt", ".md", ".text", ".markdown")
_OTHER_DOCUMENTS = (".pdf", ".docx", ".doc", ".html", ".htm", ".xhtml", ".rst", ".srt", ".vtt")


@dataclass(frozen=True, slots=True)
class TextDocument:
    id: str
    """A row's id, or a file's path within its folder."""
    text: str
    """As it was saved, but for a file's line ends."""
    group: str = ""


def read_documents(table: Table) -> list[TextDocument]:
    """A folder's README is no document, so a dataset's card does not hide its tables."""
    if (place := table.path) is None:
        return _rows_as_documents(table)
    if other := formatted_document(place):
        raise InputError(
            f"{other} is not plain text. Turn the documents into text with `harness corpus add` "
            "and `harness corpus export`, or move that file away."
        )
    if _is_text(place):
        files = {place.name: place}
    else:
        inside = {file.relative_to(place): file for file in sorted(place.rglob("*")) if _is_text(file)}
        files = {
            name.as_posix(): file
            for name, file in inside.items()
            if name.stem.upper() not in ("README", "LICENSE") and not any(p[0] == "." for p in name.parts)
        }
    if not files:
        return _rows_as_documents(table)
    texts = {name: read_text(file, encoding=table.encoding) for name, file in files.items()}
    documents = [TextDocument(name, text) for name, text in texts.items() if text.strip()]
    if not documents:
        raise InputError(f"{place} holds no text. Give a file or folder with some.")
    return documents


def formatted_document(place: Path) -> Path | None:
    """A document at or under a path that only a corpus's readers can read, if there is one."""
    files = (file for file in (place, *sorted(place.rglob("*"))) if not file.name.startswith((".", "~$")))
    return next((file for file in files if file.suffix.lower() in _OTHER_DOCUMENTS and file.is_file()), None)


def _rows_as_documents(table: Table) -> list[TextDocument]:
    return [TextDocument(row.id, row.raw("text"), row.text("group")) for row in table.rows("text")]


def _is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_TEXT_SUFFIXES) and path.is_file()
