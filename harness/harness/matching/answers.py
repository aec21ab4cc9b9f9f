"""The ways in which one expected answer can be written out in full."""

import re
from collections.abc import Iterator
from functools import lru_cache

from harness.matching import lexicon
from harness.matching.passages import Passage, read
from harness.matching.words import Kind

_BRACKETS = re.compile(r"[(（]([^()（）]{0,200})[)）]")
_OR = re.compile(r",? or (?=\S)")
_NUMBER_BEFORE_EPITHET = re.compile(r" [IVX]{1,5},?(?= the [A-Z])")  # Ivan IV the Terrible
_SYNONYMS = {name.lower(): group for group in lexicon.SYNONYMS for name in group}


@lru_cache(maxsize=4096)  # Several models answer the same questions.
def forms(expected: str) -> tuple[Passage, ...]:
    """The answer without its brackets, each side of its "or", and its synonyms."""
    return tuple(_forms(expected))


def _forms(expected: str) -> Iterator[Passage]:
    texts = [expected]
    if _BRACKETS.search(expected):
        bare = _BRACKETS.sub(" ", expected).strip()
        # Brackets in the middle would break the phrase in a reply that repeats them.
        texts = [bare] if bare and bare in expected else [bare, expected]
        texts += [inside for inside in _BRACKETS.findall(expected) if _restates(inside, expected)]
    if " or " in expected:
        texts += _OR.split(texts[0])
    if _NUMBER_BEFORE_EPITHET.search(expected):
        texts.append(_NUMBER_BEFORE_EPITHET.sub("", texts[0]))
    for text in texts:
        answer = read(text)
        if answer.words:
            yield answer
            name = ("" if answer.words[0].chinese else " ").join(each.lower for each in answer.words)
            yield from (read(other) for other in _SYNONYMS.get(name, ()) if other.lower() != name)


def _restates(inside: str, expected: str) -> bool:
    """Whether brackets hold an abbreviation or a converted measure, rather than a remark."""
    return (inside.isupper() and len(inside) > 2) or (
        expected[:1].isdigit() and any(each.key in lexicon.UNITS for each in read(inside).words)
    )


def content(answer: Passage) -> list[int]:
    """The places of the words that carry the answer's meaning."""
    places = [i for i, each in enumerate(answer.words) if each.kind is not Kind.FUNCTION]
    return places or list(range(len(answer.words)))
