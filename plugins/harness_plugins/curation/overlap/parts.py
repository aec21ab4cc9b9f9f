"""The texts of a test item that training data may hold."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness import Item
from harness.text import is_chinese, words
from harness_plugins.curation.cloze.wording import as_stated
from harness_plugins.curation.overlap.index import Piece, weight

_PIECE = 50
# Below this weight of words a text may turn up by chance. A Chinese word has about two characters.
_TELLING = {False: 4.0, True: 10.0}
# A question that so many different items ask is an instruction, or a stem such as "Which is true?".
_STOCK = 3


@dataclass(frozen=True)
class Part:
    name: str
    text: str
    pieces: Sequence[Piece]
    """A long text is sought in pieces, since training data may hold it cut up."""
    telling: bool
    """One that is not counts only where it is the whole of a cell."""


def parts_of(items: Sequence[Item]) -> dict[str, list[Part]]:
    """By the items' ids."""
    askers = defaultdict(set)
    for item in items:
        prompt = item.prompt
        askers[_question(item)].add((prompt.question, prompt.context, prompt.answer_start, item.expected))
    return {item.id: list(_parts(item, len(askers[_question(item)]) >= _STOCK)) for item in items}


def _question(item: Item) -> str:
    return item.query or item.prompt.question


def _parts(item: Item, stock: bool) -> Iterator[Part]:
    question, answer = _question(item), next(iter(item.expected), "")
    choices = " ".join(item.choices)
    if item.prompt.answer_start:
        question, statement = as_stated(question, item.prompt.answer_start, answer)
        yield _part("statement", statement)
    if question:
        alone = _part("question", question)
        if not stock and (alone.telling or not (choices or item.prompt.context)):
            yield alone
        if stock or not alone.telling:
            both = _part("question and answer", f"{question} {choices or answer}")
            yield from [both] if both.telling and not item.prompt.context else []
    if item.prompt.context and (passage := _part("passage", item.prompt.context)).telling:
        yield passage
    if not (question or item.prompt.answer_start):
        yield _part("text", answer)
    elif not choices:
        # A short answer, such as a name, stands in any text on the subject.
        yield from (_part("answer", text) for text in item.expected if _amount(text) >= 2)


def _amount(text: str) -> float:
    """The text's weight, as a multiple of the least that is telling."""
    return weight(words(text)) / _TELLING[is_chinese(text)]


def _part(name: str, text: str) -> Part:
    found = words(text)
    count = math.ceil(len(found) / _PIECE) or 1
    cuts = [len(found) * n // count for n in range(count + 1)]
    return Part(name, text, [tuple(found[a:b]) for a, b in pairwise(cuts)], _amount(text) >= 1)
