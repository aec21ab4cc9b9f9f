"""A published transcript, told by its contents: servers and feeds often misname the type."""

import re
from pathlib import Path

from harness import InputError
from harness.tables import read_text
from harness_plugins.corpus.document import Document, tidy
from harness_plugins.corpus.reading.captions import TIMING, read_captions, read_json_transcript
from harness_plugins.corpus.reading.limits import MAX_MARKUP_BYTES
from harness_plugins.corpus.reading.pdf import read_pdf
from harness_plugins.corpus.reading.plain import read_plain
from harness_plugins.corpus.reading.web_page import read_html

_HTML = re.compile(r"\s*<(!doctype|\?xml|!--|html|head|body|p|div|cite|time|span|h\d)", re.IGNORECASE)


def read_transcript(path: Path, name: str) -> Document:
    with path.open("rb") as file:
        is_pdf = file.read(5) == b"%PDF-"
    document = read_pdf(path, name) if is_pdf else _from_text(tidy(read_text(path, MAX_MARKUP_BYTES)), name)
    if not document.text:
        raise InputError("Its transcript holds no text.")
    return document


def _from_text(text: str, name: str) -> Document:
    if text.startswith("WEBVTT") or any(map(TIMING.match, text[:1000].split("\n"))):
        return read_captions(text, name)
    if re.match(r'\s*\{\s*"', text):
        return read_json_transcript(text, name)
    return read_html(text, name) if _HTML.match(text) else read_plain(text, name)
