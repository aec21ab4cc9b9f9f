"""The text layer of a PDF, with its lines joined into paragraphs again."""

import json
import logging
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import InputError
from harness_plugins.corpus.document import CorpusDocument, date_in, joined

log = logging.getLogger(__name__)

MAX_PDF_PAGES = 20_000
MAX_PDF_MEMORY = 2 << 30
MAX_PDF_SECONDS = 300

# PDFium's marks for a hyphen that only breaks a word at the end of a line.
_SOFT_HYPHEN = re.compile(r"[\x02\ufffe\xad]\s*")
_SHORT_LINE = 0.7


def read_pdf(path: Path, name: str) -> CorpusDocument:
    found = _extracted(path, name)
    pages = [_SOFT_HYPHEN.sub("", page) for page in found["pages"]]
    blank = [number for number, page in enumerate(pages, 1) if not page.strip()]
    if len(blank) == len(pages):
        raise InputError(f"{name} has no text layer, as with a scan. Run OCR on it first.")
    if blank:
        log.warning("%s has no text on %d pages, from page %d. Scans need OCR.", name, len(blank), blank[0])
    text, places = joined(_lines(pages))
    day = date_in(re.sub(r"^D:(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", found["CreationDate"]))
    return CorpusDocument(name, text, found["Title"].strip(), day, places)


def _extracted(path: Path, name: str) -> Any:
    worker = Path(__file__).with_name("pdf_worker.py")
    command = [sys.executable, "-P", str(worker), str(path), str(MAX_PDF_MEMORY), str(MAX_PDF_PAGES)]
    try:
        done = subprocess.run(command, capture_output=True, timeout=MAX_PDF_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise InputError(
            f"{name} can't be read within the limits of {MAX_PDF_MEMORY >> 20:,} MiB of memory and "
            f"{MAX_PDF_SECONDS} s. Split it, or save it as text."
        ) from None
    if "error" in (found := json.loads(done.stdout)):
        raise InputError(f"{name} {found['error']}")
    return found


def _lines(pages: list[str]) -> Iterator[tuple[str, str]]:
    """A line well short of its page's longest ones ends a paragraph."""
    ended = False
    for number, page in enumerate(pages, 1):
        lines = [line.strip() for line in page.splitlines() if line.strip()]
        widths = sorted(map(len, lines))
        for line in lines:
            yield f"page {number}", "\n" * ended + line
            ended = len(line) < _SHORT_LINE * widths[len(widths) * 3 // 4]
