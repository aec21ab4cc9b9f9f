"""Where an English sentence has names, dates and numbers."""

import re
from collections.abc import Iterator

import regex

from harness.matching import ADJECTIVES, MONTHS, NAME_PARTICLES, TITLES
from harness_plugins.curation.cloze.facts import Kind
from harness_plugins.curation.vocabulary import tags

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:-\p{L}+)*|\d+(?:[.,]\d+)*\w*")
_MONTH = "(?:{})".format("|".join(name.title() for name in MONTHS if len(name) > 3 or name == "may"))
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_FIGURES: list[tuple[Kind, re.Pattern[str]]] = [
    ("date", re.compile(rf"(?<=\b[Oo]n )(?:{_DAY} {_MONTH},?|{_MONTH} {_DAY},?) \d{{3,4}}\b")),
    (
        "year",
        re.compile(
            rf"(?:(?<=\b[Ii]n )|(?<=\b[Uu]ntil )|(?<=\b[Ss]ince )|(?<=\bof )|(?<=\byear )|{_MONTH} )"
            r"(?P<answer>\d{1,4} (?:BCE?|AD|CE)\b|(?:1\d|20)\d\d\b(?![,.]\d))"
        ),
    ),
    (
        "number",
        re.compile(
            r"(?<=[ $£€])(?!(?:1\d|20)\d\d\b)(?:\d{1,3}(?:,\d{3})+|\d{1,4}(?:\.\d+)?|three|four|five|six"
            r"|seven|eight|nine|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
            r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-[a-z]+)?)"
            r"(?=%| (?P<unit>[a-z]+)\b)"
        ),
    ),
]
_BEFORE_A_NAME = TITLES | {"dr", "poor", "old", "young"}
# Rare in lower case, and yet no name on their own.
_INSTITUTIONS = TITLES | {"duchy", "caliphate", "khanate", "sultanate", "principality", "wwi", "wwii"}


def tag(word: str) -> str:
    return tags().get(word, "")


def _is_ordinary(word: str) -> bool:
    """A word that owes its capital to a title or to the start of a sentence."""
    return tag(word.lower()) not in ("", "NNP", "NNPS", "FW") or word.lower() in _INSTITUTIONS


def _only_opens(word: str) -> bool:
    if word.endswith("ly") and tag(word) != "NNP":
        return True
    return _is_ordinary(word) and tag(word) != "NNP" and (len(word) > 1 or word == "A")


def is_people(word: str) -> bool:
    single = word.removesuffix("s")
    if single.lower() in ADJECTIVES or tag(single) == "JJ" or word.endswith(("ians", "ese", "ish", "ists")):
        return True
    return word.endswith("an") and tag(f"{word}s") == "NNPS"


def is_distinctive(name: str) -> bool:
    words = name.split()
    if len(words) > 1:
        return True
    return not (_is_ordinary(name) or is_people(name) or name.lower() in MONTHS or len(name) < 3)


def names_in(sentence: str, words: list[regex.Match[str]]) -> Iterator[tuple[int, int]]:
    """Runs of capitalised words, with the initials and particles inside them."""
    run: list[regex.Match[str]] = []
    for word in [*words, None]:
        gap = sentence[run[-1].end() : word.start()] if run and word else ""
        joined = gap in (" ", "'", "’") or (gap in (". ", ".") and len(run[-1][0]) <= 2)
        capital = word is not None and regex.match(r"(?:\p{Ll}{2}-)?\p{Lu}", word[0]) is not None
        if run and word and joined and (capital or word[0] in NAME_PARTICLES):
            run.append(word)
            continue
        while run and run[-1][0].islower():
            run.pop()
        if run and run[0].start() == 0 and _only_opens(run[0][0]):
            run.pop(0)
        while len(run) > 1 and run[0][0].lower() in _BEFORE_A_NAME:
            run.pop(0)
        if run:
            yield run[0].start(), run[-1].end()
        run = [word] if word and capital else []


def figures_in(sentence: str) -> Iterator[tuple[tuple[int, int], Kind]]:
    taken: list[tuple[int, int]] = []
    for kind, pattern in _FIGURES:
        for found in pattern.finditer(sentence):
            unit = found.groupdict().get("unit")
            if unit and unit not in ("percent", "million", "billion") and tag(unit) != "NNS":
                continue
            if kind == "number" and regex.search(r"\p{Lu}\w* $", sentence[: found.start()]):
                continue
            start, end = span = found.span("answer" if kind == "year" else 0)
            if not any(first <= start and end <= last for first, last in taken):
                taken.append(span)
                yield span, kind
