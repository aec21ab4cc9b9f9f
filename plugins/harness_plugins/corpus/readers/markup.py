"""Reads HTML and DOCX as streams of events. No tree is built, so memory does not grow with the markup."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from harness import InputError
from harness.tables import check_bytes
from harness_plugins.corpus.document import CorpusDocument, date_in

MAX_ELEMENTS = 5_000_000
# Old pages leave a tag open in every paragraph.
MAX_HTML_DEPTH = 10_000
MAX_DOCX_DEPTH = 250
# Of the text parts, unpacked. Word writes up to ten bytes of markup for one of text.
MAX_DOCX_BYTES = 256 << 20

_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "pre", "blockquote", "caption", "figcaption", "table"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "address", "summary", "details", "figure"),
    *("main", "article", "section", "header", "footer", "aside", "form", "body"),
}
_DATES = {"date", "article:published_time", "dc.date", "dcterms.created", "datepublished"}
# Word for the web calls the body document2.xml.
_BODY = re.compile(r"word/document\d*\.xml")
_OTHER_PARTS = ("word/footnotes.xml", "word/endnotes.xml", "docProps/core.xml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


class _TextTarget:
    """A target for lxml's parsers, which gathers text. Elements named in `hidden_tags` give none."""

    hidden_tags: frozenset[str] = frozenset()

    def __init__(self, name: str, max_depth: int) -> None:
        self.open: list[str] = []
        """The names of the elements that are open, without their namespaces."""
        self._name, self._max_depth = name, max_depth
        self._elements = self._hidden = 0

    def enter(self, tag: str, attributes: Mapping[str, str]) -> None: ...

    def leave(self, tag: str) -> None: ...

    def text(self, text: str) -> None: ...

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            raise InputError(f"{self._name} has more than the limit of {MAX_ELEMENTS:,} elements. Split it.")
        if len(self.open) == self._max_depth:
            raise InputError(
                f"{self._name} is nested past the limit of {self._max_depth:,} levels. Save it as text."
            )
        self.open.append(tag := tag.rpartition("}")[2])
        if self._hidden or tag in self.hidden_tags:
            self._hidden += 1
        else:
            self.enter(tag, attributes)

    def end(self, _: str) -> None:
        tag = self.open.pop()
        if self._hidden:
            self._hidden -= 1
        else:
            self.leave(tag)

    def data(self, text: str) -> None:
        if self.open and not self._hidden:
            self.text(text)

    def close(self) -> None: ...


def read_html(text: str, name: str) -> CorpusDocument:
    from lxml import etree

    page = _HtmlText(name)
    etree.fromstring(f"{text} ".encode(), etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True))
    return CorpusDocument(name, "\n\n".join(page.blocks), " ".join(page.title.split()), page.date)


class _HtmlText(_TextTarget):
    hidden_tags = frozenset({"script", "style", "template", "noscript", "nav", "svg", "select", "iframe"})

    def __init__(self, name: str) -> None:
        super().__init__(name, MAX_HTML_DEPTH)
        self.blocks: list[str] = []
        self.title = self.date = ""
        self._pieces: list[str] = []
        self._in_pre = False

    def enter(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "meta" and any(value.lower() in _DATES for value in attributes.values()):
            self.date = self.date or date_in(attributes.get("content", ""))
        self.leave(tag)
        self._in_pre |= tag == "pre"

    def leave(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.close()
        elif tag in ("td", "th"):
            self._pieces.append(" ")
        self._in_pre &= tag != "pre"

    def text(self, text: str) -> None:
        if self.open[-1] == "title":
            self.title += text
        else:
            self._pieces.append(text)

    def close(self) -> None:
        """Ends a block."""
        text, self._pieces = "".join(self._pieces), []
        if text.strip():
            self.blocks.append(text.strip() if self._in_pre else " ".join(text.split()))


def read_docx(path: Path, name: str) -> CorpusDocument:
    """With tables, text boxes, content controls, tracked insertions and notes, which python-docx omits."""
    from lxml import etree

    found = _DocxText(name)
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
    return CorpusDocument(name, paragraphs, found.properties["title"], date_in(found.properties["created"]))


class _DocxText(_TextTarget):
    # Deleted and moved text, a second copy of each text box for old readers, and tab stops.
    hidden_tags = frozenset({"del", "moveFrom", "Fallback", "pPr"})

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
