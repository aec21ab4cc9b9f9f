"""The text layer of a PDF, with its lines joined into paragraphs again."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from harness.errors import InputError, one_line
from harness_plugins.corpus.document import Document, date_in, joined

log = logging.getLogger(__name__)

# PDFium's marks for a hyphen that only breaks a word at the end of a line.
_SOFT_HYPHEN = re.compile(r"[\x02\ufffe\xad]\s*")
_SHORT_LINE = 0.7


def read_pdf(path: Path, name: str) -> Document:
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(path)) as pdf:
            pages = [_SOFT_HYPHEN.sub("", page.get_textpage().get_text_bounded()) for page in pdf]
            title, created = pdf.get_metadata_value("Title"), pdf.get_metadata_value("CreationDate")
    except pypdfium2.PdfiumError as error:
        raise InputError(
            f"{name} is damaged or has a password ({one_line(error)}). Save it again without one."
        ) from None
    blank = [number for number, page in enumerate(pages, 1) if not page.strip()]
    if len(blank) == len(pages):
        raise InputError(f"{name} has no text layer, as with a scan. Run OCR on it first.")
    if blank:
        log.warning("%s has no text on %d pages, from page %d. Scans need OCR.", name, len(blank), blank[0])
    text, places = joined(_lines(pages))
    day = date_in(re.sub(r"^D:(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", created))
    return Document(name, text, title.strip(), day, places)


def _lines(pages: list[str]) -> Iterator[tuple[str, str]]:
    """A line well short of its page's longest ones ends a paragraph."""
    ended = False
    for number, page in enumerate(pages, 1):
        lines = [line.strip() for line in page.splitlines() if line.strip()]
        widths = sorted(map(len, lines))
        for line in lines:
            yield f"page {number}", "\n" * ended + line
            ended = len(line) < _SHORT_LINE * widths[len(widths) * 3 // 4]
