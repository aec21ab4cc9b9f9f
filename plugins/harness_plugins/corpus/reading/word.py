"""A Word document, with its tables, text boxes, tracked insertions and notes."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from harness import InputError
from harness.tables import check_bytes
from harness_plugins.corpus.document import Document, date_in
from harness_plugins.corpus.reading.limits import MAX_DOCX_BYTES, MAX_DOCX_DEPTH
from harness_plugins.corpus.reading.markup import Walk

# Word for the web calls the body document2.xml.
_BODY = re.compile(r"word/document\d*\.xml")
_OTHER_PARTS = ("word/footnotes.xml", "word/endnotes.xml", "docProps/core.xml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_docx(path: Path, name: str) -> Document:
    from lxml import etree

    found = _Text(name)
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            parts = [min(filter(_BODY.fullmatch, names)), *(each for each in _OTHER_PARTS if each in names)]
            # zipfile gives no more of a part than the size that is stated here.
            check_bytes(sum(archive.getinfo(part).file_size for part in parts), name, MAX_DOCX_BYTES)
            for part in parts:
                with archive.open(part) as file:
                    etree.parse(file, etree.XMLParser(target=found, resolve_entities=False))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, etree.XMLSyntaxError, ValueError, RuntimeError):
        raise InputError(
            f"{name} is damaged or has a password. Save it again as .docx, without one."
        ) from None
    paragraphs = "\n\n".join(filter(None, map(str.strip, "".join(found.pieces).split("\n\n"))))
    return Document(name, paragraphs, found.properties["title"], date_in(found.properties["created"]))


class _Text(Walk):
    # Deleted and moved text, a second copy of each text box for old readers, and tab stops.
    unseen = frozenset({"del", "moveFrom", "Fallback", "pPr"})

    def __init__(self, name: str) -> None:
        super().__init__(name, MAX_DOCX_DEPTH)
        self.pieces: list[str] = []
        self.properties = {"title": "", "created": ""}
        self._starts: list[int] = []
        """Where in `pieces` each open row and cell of a table starts."""

    def enter(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("tr", "tc"):
            self._starts.append(len(self.pieces))
        elif tag in _CHARACTERS:
            self.pieces.append(_CHARACTERS[tag])

    def leave(self, tag: str) -> None:
        if tag == "tc":
            start = self._starts.pop()
            self.pieces[start:] = [" ".join("".join(self.pieces[start:]).split())]
        elif tag == "tr":
            start = self._starts.pop()
            self.pieces[start:] = ["\t".join(self.pieces[start:]) + "\n\n"]
        elif tag == "p":
            self.pieces.append("\n\n")

    def text(self, text: str) -> None:
        if (tag := self.open[-1]) == "t":
            self.pieces.append(text)
        elif tag in self.properties:
            self.properties[tag] += text

    def doctype(self, *_: str) -> None:
        raise ValueError("Word declares no entities, and a few could stand for gigabytes.")
