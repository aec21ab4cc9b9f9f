"""Training data of any layout, as the texts of each row or document."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import InputError, Table
from harness.tables import SUFFIXES, suffix_of
from harness_plugins.corpus.export import is_corpus
from harness_plugins.corpus.readers import DOCUMENT_SUFFIXES, KINDS, files_under, read_documents, read_file

log = logging.getLogger(__name__)

Record = tuple[str, list[str]]
"""Where it stands, and its texts."""


def read_training(source: str | Path) -> Iterator[Record]:
    """Of a dataset with splits only the training split is read, as the trainers do."""
    path = Path(source).expanduser()
    if is_corpus(path) or (path.is_file() and not _is_table(path)):
        yield from _documents(path)
    elif not path.is_dir():
        yield from _rows(Table(source, split="train"))
    else:
        files = dict(files_under(path))
        if not files:
            raise InputError(f"{path} is empty. Give --train a folder with documents or tables.")
        tables = Table(path, split="train").files() if any(map(_is_table, files)) else []
        trained_on = {file.resolve() for file in tables}
        for file, name in files.items():
            if suffix_of(file.name) in DOCUMENT_SUFFIXES and not _is_table(file):
                yield from ((name, [each.text]) for each in read_file(file, name))
            elif file.resolve() in trained_on:
                yield from _rows(Table(file), name.removesuffix(file.name))
            else:
                why = "not of the training split" if _is_table(file) else f"not {KINDS}"
                log.info("Left out %s: it is %s.", name, why)


def _is_table(path: Path) -> bool:
    return suffix_of(path.name) in SUFFIXES


def _documents(path: Path) -> Iterator[Record]:
    return ((document.source, [document.text]) for document in read_documents(path))


def _rows(table: Table, folder: str = "") -> Iterator[Record]:
    for row in table.rows(repeated_ids=True):
        yield folder + row.where, [text for header in row.cells for text in _texts(row.value(header))]


def _texts(value: Any) -> Iterator[str]:
    """Those of a cell, however they are nested: a chat's messages, or a list of answers."""
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in ("role", "from")]
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner)
    elif value is not None:
        yield str(value)
