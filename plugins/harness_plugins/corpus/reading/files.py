"""Finds the files under a path, and hands each to the reader of its kind."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from harness import InputError
from harness.tables import SUFFIXES as TABLES
from harness.tables import no_such_file, read_text, suffix_of
from harness_plugins.corpus.document import Document, date_in, tidy
from harness_plugins.corpus.export import documents
from harness_plugins.corpus.reading.captions import JSON_TRANSCRIPT, read_captions, read_json_transcript
from harness_plugins.corpus.reading.limits import MAX_MARKUP_BYTES
from harness_plugins.corpus.reading.pdf import read_pdf
from harness_plugins.corpus.reading.plain import read_markdown, read_plain
from harness_plugins.corpus.reading.rows import read_rows
from harness_plugins.corpus.reading.web_page import read_html
from harness_plugins.corpus.reading.word import read_docx
from harness_plugins.corpus.store import is_corpus

log = logging.getLogger(__name__)

_FROM_TEXT = {
    **dict.fromkeys((".txt", ".text", ".rst"), read_plain),
    **dict.fromkeys((".md", ".markdown"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".srt", ".vtt"), read_captions),
}
_FROM_FILE = {".pdf": read_pdf, ".docx": read_docx}
WRITTEN = frozenset({*_FROM_TEXT, *_FROM_FILE, *TABLES})
AUDIO = frozenset(
    {".mp3", ".wav", ".m4a", ".m4b", ".aac", ".flac", ".ogg", ".oga", ".opus", ".wma", ".aiff"}
    | {".mp4", ".m4v", ".mov", ".mkv", ".webm"}
)
KINDS = "text, Markdown, HTML, PDF, DOCX, SRT, VTT or a table"


def read_documents(path: str | Path, *, text_column: str | None = None) -> Iterator[Document]:
    """The documents of a corpus, a file or a folder, without indexing them. Audio needs a corpus."""
    path = Path(path).expanduser()
    if is_corpus(path):
        yield from documents(path)
        return
    for file, name in files_under(path):
        if path.is_dir() and suffix_of(file.name) not in WRITTEN:
            log.warning("Left out %s: it is not %s.", name, KINDS)
        elif found := read_file(file, name, text_column):
            yield from found
        else:
            log.warning("Left out %s: it holds no text.", name)


def files_under(path: Path) -> Iterator[tuple[Path, str]]:
    """Each file in order, with its name from `path` down. Hidden files and corpora are passed over."""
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


def read_file(path: Path, name: str, text_column: str | None = None) -> list[Document]:
    """The documents that hold any text."""
    suffix = suffix_of(path.name)
    if suffix in _FROM_FILE:
        found = [_FROM_FILE[suffix](path, name)]
    elif suffix in _FROM_TEXT or not suffix:
        read = _FROM_TEXT.get(suffix, read_plain)
        limit = MAX_MARKUP_BYTES if read in (read_html, read_captions) else None
        found = [read(tidy(read_text(path, limit)), name)]
    elif suffix == ".json" and JSON_TRANSCRIPT.search(text := read_text(path)):
        found = [read_json_transcript(text, name)]
    elif suffix in TABLES:
        found = read_rows(path, name, text_column)
    elif suffix in AUDIO:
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
