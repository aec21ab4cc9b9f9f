"""Finds the texts of test items in training data, in one pass over it.

Word trigrams point to where a text may occur. It is then aligned with the words around that place.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from rapidfuzz.distance import LCSseq

from harness import InputError, Item
from harness.matching import lexicon
from harness.progress import progress
from harness.text import is_chinese, separator, words
from harness_plugins.curation.cloze.facts import as_stated

Piece = tuple[str, ...]
TrainingRecord = tuple[str, list[str]]
"""Where a row or document is, and its texts."""

_STOP_WORDS = lexicon.FUNCTION_WORDS | {"a", "an", "the"}
_STOP_WORD_WEIGHT = 0.25
# A trigram that many pieces share says little. The cap keeps the work for each word of training data bounded.
_MOST_PIECES = 20
_FEWEST_TRIGRAMS = 3
_SHARE_OF_TRIGRAMS = 0.15
_PIECE = 50
# Below this weight of words a text may turn up by chance. A Chinese word has about two characters.
_MIN_WEIGHT = {False: 4.0, True: 10.0}
# A question that so many different items ask is an instruction, or a stem such as "Which is true?".
_BOILERPLATE = 3
Closeness = Literal["exact", "near", "partial"]
CLOSENESS: tuple[Closeness, ...] = ("exact", "near", "partial")

THRESHOLD = 0.8
# A cloze item's sentence is often rearranged to end with its answer.
_STATEMENT = "statement"
_PARTIAL = 0.2
# A piece that a cut in the training data divides is found by its larger half.
_HALF = 0.5
_EXCERPT = 300


@dataclass(frozen=True)
class Alignment:
    share: float
    """The weighted share of the piece's words that were found."""
    exact: bool
    where: str
    words: Sequence[str]


def weight(tokens: Iterable[str]) -> float:
    """Words such as "what" and "the" count a quarter, as any two questions share them."""
    return sum(_STOP_WORD_WEIGHT if word in _STOP_WORDS else 1.0 for word in tokens)


class TrigramIndex:
    """`best` holds the best alignment of each piece so far."""

    def __init__(self, pieces: Iterable[Piece], any_order: Container[Piece] = ()) -> None:
        self._any_order = any_order
        self.best: dict[Piece, Alignment] = {}
        self._pieces = list(dict.fromkeys(pieces))
        holders = defaultdict[Piece, int](int)
        for piece in self._pieces:
            for trigram in set(_trigrams(piece)):
                holders[trigram] += 1
        self._places: dict[Piece, list[tuple[int, int]]] = {}
        self._needed = []
        for number, piece in enumerate(self._pieces):
            offsets = {trigram: offset for offset, trigram in enumerate(_trigrams(piece))}
            rarest = sorted(offsets, key=holders.__getitem__)
            used = [t for n, t in enumerate(rarest) if n < _FEWEST_TRIGRAMS or holders[t] <= _MOST_PIECES]
            for trigram in used:
                self._places.setdefault(trigram, []).append((number, offsets[trigram]))
            self._needed.append(max(1, round(_SHARE_OF_TRIGRAMS * len(used))))

    def scan(self, tokens: Sequence[str], where: str) -> None:
        starts = defaultdict(list)
        for position, places in enumerate(map(self._places.get, _trigrams(tokens))):
            if places:
                for number, offset in places:
                    starts[number].append(position - offset)
        for number, found in starts.items():
            if len(found) >= self._needed[number]:
                self._align_near(number, sorted(found), tokens, where)

    def _align_near(self, number: int, starts: list[int], tokens: Sequence[str], where: str) -> None:
        piece, needed = self._pieces[number], self._needed[number]
        if piece in self.best and self.best[piece].exact:
            return
        slack, covered = len(piece) // 4 + 1, starts[0] - 1
        for first, last in zip(starts, starts[needed - 1 :], strict=False):
            if first <= covered or last - first > slack:
                continue
            covered = first + slack
            alignment = _align(piece, tokens[max(first - slack, 0) : covered + len(piece)], where)
            if alignment.exact:
                self.best[piece] = alignment
                return
            if piece in self._any_order:
                window = tokens[max(first - len(piece), 0) : first + 2 * len(piece)]
                alignment = max(alignment, _align_phrases(piece, window, where), key=lambda each: each.share)
            if piece not in self.best or alignment.share > self.best[piece].share:
                self.best[piece] = alignment


def _trigrams(tokens: Sequence[str]) -> Iterator[Piece]:
    return zip(tokens, tokens[1:], tokens[2:], strict=False)


def _align(piece: Piece, window: Sequence[str], where: str) -> Alignment:
    if f" {' '.join(piece)} " in f" {' '.join(window)} ":
        return Alignment(1.0, True, where, piece)
    blocks = LCSseq.editops(piece, window).as_matching_blocks()[:-1]
    shared = weight(word for block in blocks for word in piece[block.a : block.a + block.size])
    return Alignment(
        shared / weight(piece), False, where, window[blocks[0].b : blocks[-1].b + blocks[-1].size]
    )


def _align_phrases(piece: Piece, window: Sequence[str], where: str) -> Alignment:
    """Counts the words that occur beside one of their neighbours, in any order."""
    bigrams = set(pairwise(window))
    found = {at + step for at, bigram in enumerate(pairwise(piece)) if bigram in bigrams for step in (0, 1)}
    return Alignment(weight(piece[at] for at in found) / weight(piece), False, where, window)


@dataclass(frozen=True)
class ItemPart:
    name: str
    text: str
    pieces: Sequence[Piece]
    """A long text is searched for in pieces, since training data may hold it in chunks."""
    distinctive: bool
    """Too long to occur by chance. Any other counts only where it is a whole cell or message."""


def parts_of(items: Sequence[Item]) -> dict[str, list[ItemPart]]:
    """By the items' ids."""
    askers = defaultdict(set)
    for item in items:
        prompt = item.prompt
        asked = (prompt.question, prompt.context, prompt.answer_start, item.expected, _earlier_turns(item))
        for text in (_question(item), *_earlier_turns(item)):
            askers[text].add(asked)
    shared = {text for text, each in askers.items() if len(each) >= _BOILERPLATE}
    return {item.id: list(_parts(item, shared)) for item in items}


def _earlier_turns(item: Item) -> tuple[str, ...]:
    return (*(each.content for each in item.prompt.history if each.role == "user"), *item.turns)


def _question(item: Item) -> str:
    return item.query or item.prompt.question


def _parts(item: Item, shared: set[str]) -> Iterator[ItemPart]:
    turns = (_part("earlier turn", text) for text in _earlier_turns(item) if text not in shared)
    yield from (each for each in turns if each.distinctive)
    boilerplate = _question(item) in shared
    question, answer = _question(item), next(iter(item.expected), "")
    choices = " ".join(item.choices)
    if item.prompt.answer_start:
        question, statement = as_stated(question, item.prompt.answer_start, answer)
        yield _part(_STATEMENT, statement)
    if question:
        alone = _part("question", question)
        if not boilerplate and (
            alone.distinctive or not (choices or item.prompt.context or _earlier_turns(item))
        ):
            yield alone
        if boilerplate or not alone.distinctive:
            both = _part("question and answer", f"{question} {choices or answer}")
            yield from [both] if both.distinctive and not item.prompt.context else []
    if item.prompt.context and (passage := _part("passage", item.prompt.context)).distinctive:
        yield passage
    if not (question or item.prompt.answer_start):
        yield _part("text", answer)
    elif not choices:
        # A short answer, such as a name, occurs in any text on the subject.
        yield from (_part("answer", text) for text in item.expected if _amount(text) >= 2)


def _amount(text: str) -> float:
    """The text's weight, as a multiple of the least that is distinctive."""
    return weight(words(text)) / _MIN_WEIGHT[is_chinese(text)]


def _part(name: str, text: str) -> ItemPart:
    found = words(text)
    count = math.ceil(len(found) / _PIECE) or 1
    cuts = [len(found) * n // count for n in range(count + 1)]
    # A cloze sentence holds its own answer, so it counts even when it is short.
    distinctive = _amount(text) >= 1 or (name == _STATEMENT and len(found) > 3)
    return ItemPart(name, text, [tuple(found[a:b]) for a, b in pairwise(cuts)], distinctive)


@dataclass(frozen=True)
class OverlapMatch:
    id: str
    match: Closeness
    similarity: float
    part: str
    test_text: str
    training_text: str
    """Its words as they were compared: in lower case, without punctuation."""
    where: str


class _Scanner:
    """Looks for distinctive parts anywhere in a row, and for the others as whole cells."""

    def __init__(self, parts: Sequence[ItemPart]) -> None:
        self._index = TrigramIndex(
            (piece for part in parts if part.distinctive for piece in part.pieces),
            {piece for part in parts if part.name == _STATEMENT for piece in part.pieces},
        )
        self._short = {part.pieces[0] for part in parts if not part.distinctive}
        self._cells: dict[Piece, Alignment] = {}

    def scan(self, texts: Iterable[str], where: str) -> int:
        """Returns the number of words in the row."""
        row: list[str] = []
        for found in filter(None, map(words, texts)):
            row += found
            if (cell := tuple(found)) in self._short:
                self._cells.setdefault(cell, Alignment(1.0, True, where, cell))
        self._index.scan(row, where)
        return len(row)

    def alignments(self) -> dict[Piece, Alignment]:
        return self._index.best | self._cells

    def forget(self) -> None:
        self._index.best.clear()
        self._cells.clear()


def align_all(parts: Sequence[ItemPart], records: Iterable[TrainingRecord]) -> dict[Piece, Alignment]:
    """Each piece's best alignment in the training data."""
    scanner, read = _Scanner(parts), 0
    with progress("Words of training data", None) as advance:
        for where, texts in records:
            read += (count := scanner.scan(texts, where))
            advance(count)
    if not read:
        raise InputError("The training data holds no text. Check what --train names.")
    return scanner.alignments()


def closest_match(
    name: str, parts: Sequence[ItemPart], seen: Mapping[Piece, Alignment], threshold: float
) -> OverlapMatch | None:
    found = (match for part in parts if (match := _match(name, part, seen, threshold)))
    return min(found, key=lambda match: (CLOSENESS.index(match.match), -match.similarity), default=None)


def contaminating(items: Sequence[Item], rows: Sequence[Sequence[str]]) -> Iterator[int]:
    """The positions of the rows of texts in which any of the items is found."""
    parts = [part for each in parts_of(items).values() for part in each]
    owners = defaultdict(list)
    for part in parts:
        for piece in part.pieces:
            owners[piece].append(part)
    scanner = _Scanner(parts)
    for number, texts in enumerate(rows):
        scanner.forget()
        scanner.scan(texts, "")
        seen = scanner.alignments()
        if closest_match("", [part for piece in seen for part in owners[piece]], seen, THRESHOLD):
            yield number


def _match(
    name: str, part: ItemPart, seen: Mapping[Piece, Alignment], threshold: float
) -> OverlapMatch | None:
    alignments = [seen[piece] for piece in part.pieces if piece in seen]
    alignments = [each for each in alignments if each.share >= min(_HALF, threshold)]
    count = len(part.pieces)
    similarity = sum(each.share for each in alignments) / count
    closeness: Closeness
    if sum(each.exact for each in alignments) == count:
        closeness = "exact"
    elif similarity >= threshold:
        closeness = "near"
    elif sum(each.share >= threshold for each in alignments) >= _PARTIAL * count:
        closeness = "partial"
    else:
        return None
    best = max(alignments, key=lambda each: each.share)
    text = "".join(separator(before, word) + word for before, word in pairwise(["", *best.words])).strip()
    return OverlapMatch(
        name, closeness, round(similarity, 4), part.name, _excerpt(part.text), _excerpt(text), best.where
    )


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}..."
