"""A Word document, with its tables, text boxes, tracked insertions and notes."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from harness.errors import InputError
from harness.tables.limits import check_bytes
from harness_plugins.corpus.document import Document, date_in

_NOTES = ("word/footnotes.xml", "word/endnotes.xml")
_PROPERTIES = "docProps/core.xml"
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted and moved text, a second copy of each text box for old readers, and tab stops.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr"}


def read_docx(path: Path, name: str) -> Document:
    try:
        with zipfile.ZipFile(path) as archive:
            present = [part for part in (*_NOTES, _PROPERTIES) if part in archive.namelist()]
            wanted = ["word/document.xml", *present]
            check_bytes(sum(archive.getinfo(part).file_size for part in wanted), name)
            trees = {part: fromstring(archive.read(part)) for part in wanted}
        properties = {_tag(each): each.text or "" for each in trees.pop(_PROPERTIES, ())}
        text = "".join(piece for tree in trees.values() for piece in _text(tree))
    except (zipfile.BadZipFile, zlib.error, KeyError, ParseError, ValueError, RecursionError):
        raise InputError(
            f"{name} is damaged or has a password. Save it again as .docx, without one."
        ) from None
    paragraphs = "\n\n".join(filter(None, map(str.strip, text.split("\n\n"))))
    return Document(name, paragraphs, properties.get("title", ""), date_in(properties.get("created", "")))


def _text(element: Element) -> Iterator[str]:
    tag = _tag(element)
    if tag == "t":
        yield element.text or ""
    elif tag == "tr":
        cells = (" ".join("".join(_text(cell)).split()) for cell in element)
        yield "\t".join(filter(None, cells)) + "\n\n"
    elif tag not in _UNSEEN:
        yield _CHARACTERS.get(tag, "")
        for child in element:
            yield from _text(child)
        if tag == "p":
            yield "\n\n"


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
