"""A document: one file, row or episode, as plain text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from harness.tables import clean_text
from harness.text import separator

_ISO_DATE = re.compile(r"(?<!\d)([12]\d{3})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)")
# About a fifth of any English prose, and next to none of another language's.
_ONLY_ENGLISH = {"the", "and", "of", "that", "with", "it", "you", "this", "are", "from", "what", "not", "be"}


@dataclass(frozen=True)
class CorpusDocument:
    source: str
    """The file's name, with `#` and a row's name for a table. Never an absolute path."""
    text: str
    title: str = ""
    date: str = ""
    places: tuple[tuple[int, str], ...] = ()
    """Where in the text each page or moment starts, and what to call it."""


def tidy(text: str) -> str:
    """Text as a table's cell is read, without NULs, and without the lone surrogates that UTF-8 can't hold."""
    return clean_text(text.encode(errors="replace").decode().replace("\0", ""))


def joined(pieces: Iterable[tuple[str, str]]) -> tuple[str, tuple[tuple[int, str], ...]]:
    """Pieces with their places as one text and its `places`. One that opens with a newline is a paragraph."""
    parts: list[str] = []
    places: list[tuple[int, str]] = []
    length = 0
    for place, piece in pieces:
        if not (text := tidy(piece)):
            continue
        gap = "" if not parts else "\n\n" if piece.startswith("\n") else separator(parts[-1], text)
        if place and (not places or places[-1][1] != place):
            places.append((length + len(gap), place))
        parts.append(gap + text)
        length += len(parts[-1])
    return "".join(parts), tuple(places)


def is_english(sample: str) -> bool:
    """Other languages share its letters, but not its commonest words. A few words are too few to tell."""
    letters = [each for each in sample if each.isalpha()]
    if 10 * sum(not each.isascii() for each in letters) > len(letters):
        return False
    words = re.findall(r"[^\W\d_]+", sample.lower())
    return len(words) < 50 or sum(word in _ONLY_ENGLISH for word in words) >= 0.05 * len(words)


def clock(seconds: float) -> str:
    """A moment in a recording, as 1:02:03."""
    return f"{int(seconds) // 3600}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


def date_in(text: str) -> str:
    """The first date that is written year first, and so can be read in only one way; else nothing."""
    if found := _ISO_DATE.search(text):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    return ""
