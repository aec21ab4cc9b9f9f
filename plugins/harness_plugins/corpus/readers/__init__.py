"""Finds the files under a path, and hands each to the reader of its kind."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from harness import InputError
from harness.tables import SUFFIXES as TABLES
from harness.tables import data_path, no_such_file, read_text, suffix_of
from harness_plugins.corpus.document import CorpusDocument, date_in, tidy
from harness_plugins.corpus.export import documents
from harness_plugins.corpus.readers.captions import JSON_TRANSCRIPT, read_captions, read_json_transcript
from harness_plugins.corpus.readers.markup import read_docx, read_html
from harness_plugins.corpus.readers.pdf import read_pdf
from harness_plugins.corpus.readers.text import read_markdown, read_plain, read_rows
from harness_plugins.corpus.store import is_corpus

log = logging.getLogger(__name__)

MAX_MARKUP_BYTES = 64 << 20
"""For HTML, captions and feeds, which are slow to parse. Other text has the limit of `harness.tables`."""

_TEXT_READERS = {
    **dict.fromkeys((".txt", ".text", ".rst"), read_plain),
    **dict.fromkeys((".md", ".markdown"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".srt", ".vtt"), read_captions),
}
BINARY_READERS = {".pdf": read_pdf, ".docx": read_docx}
DOCUMENT_SUFFIXES = frozenset({*_TEXT_READERS, *BINARY_READERS, *TABLES})
AUDIO_SUFFIXES = frozenset(
    {".mp3", ".wav", ".m4a", ".m4b", ".aac", ".flac", ".ogg", ".oga", ".opus", ".wma", ".aiff"}
    | {".mp4", ".m4v", ".mov", ".mkv", ".webm"}
)
KINDS = "text, Markdown, HTML, PDF, DOCX, SRT, VTT or a table"


def read_documents(
    path: str | Path, *, text_column: str | None = None, encoding: str | None = None
) -> Iterator[CorpusDocument]:
    """The documents of a corpus, a file or a folder, without indexing them. Audio needs a corpus."""
    path = data_path(path)
    if is_corpus(path):
        yield from documents(path)
        return
    for file, name in files_under(path):
        if path.is_dir() and suffix_of(file.name) not in DOCUMENT_SUFFIXES:
            log.warning("Skipped %s: it is not %s.", name, KINDS)
        elif found := read_file(file, name, text_column, encoding):
            yield from found
        else:
            log.warning("Skipped %s: it holds no text.", name)


def files_under(path: Path) -> Iterator[tuple[Path, str]]:
    """Each file in order, with its name from `path` down. Hidden files and corpora are skipped."""
    if not path.exists():
        raise no_such_file(path)
    if not path.is_dir():
        yield path, tidy(path.name)
        return
    top, seen = path.resolve(), set[Path]()
    for place, folders, files in os.walk(top, onerror=_refuse, followlinks=True):
        folder = Path(place)
        if (real := folder.resolve()) in seen or is_corpus(folder):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(each for each in folders if not each.startswith((".", "__MACOSX")))
        start = Path(top.name, folder.relative_to(top)).as_posix()
        for file in sorted(files):
            if not file.startswith((".", "~$")):
                yield folder / file, tidy(f"{start}/{file}")


def read_file(
    path: Path, name: str, text_column: str | None = None, encoding: str | None = None
) -> list[CorpusDocument]:
    """The documents that hold any text."""
    suffix = suffix_of(path.name)
    if suffix in BINARY_READERS:
        found = [BINARY_READERS[suffix](path, name)]
    elif suffix in _TEXT_READERS or not suffix:
        read = _TEXT_READERS.get(suffix, read_plain)
        limit = MAX_MARKUP_BYTES if read in (read_html, read_captions) else None
        found = [read(tidy(read_text(path, limit, encoding)), name)]
    elif suffix == ".json" and JSON_TRANSCRIPT.search(text := read_text(path, encoding=encoding)):
        found = [read_json_transcript(text, name)]
    elif suffix in TABLES:
        found = read_rows(path, name, text_column, encoding)
    elif suffix in AUDIO_SUFFIXES:
        raise InputError(f"{name} is audio. Transcribe it with `harness corpus add`, and name the corpus.")
    else:
        raise InputError(f"{name} is not {KINDS}. Save it as one of those.")
    day = date_of(path)
    return [
        replace(each, text=tidy(each.text), title=tidy(each.title), date=each.date or day)
        for each in found
        if each.text
    ]


def date_of(path: Path) -> str:
    """The date in a file's name, or else the day on which it was last changed."""
    return date_in(path.name) or date.fromtimestamp(path.stat().st_mtime).isoformat()


def _refuse(error: OSError) -> None:
    raise error
