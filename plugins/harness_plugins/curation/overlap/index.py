"""Finds short runs of words in a stream of texts, in one pass.

Three words in a row point to where a piece may stand. It is then aligned with the words around that place.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import LCSseq

from harness.matching import FUNCTION_WORDS

Piece = tuple[str, ...]

_SLIGHT = FUNCTION_WORDS | {"a", "an", "the"}
_SLIGHT_WEIGHT = 0.25
# A triple that many pieces share says little. The cap keeps the work for each word of training data bounded.
_MOST_PIECES = 20
_FEWEST_TRIPLES = 3
_SHARE_OF_TRIPLES = 0.15


@dataclass(frozen=True)
class Sighting:
    share: float
    """Of the piece's words, those that stand there in order."""
    exact: bool
    where: str
    words: Sequence[str]


def weight(words: Iterable[str]) -> float:
    """Words such as "what" and "the" count a quarter, as any two questions share them."""
    return sum(_SLIGHT_WEIGHT if word in _SLIGHT else 1.0 for word in words)


class Index:
    """`best` holds the closest sighting of each piece so far."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.best: dict[Piece, Sighting] = {}
        self._pieces = list(dict.fromkeys(pieces))
        holders = defaultdict[Piece, int](int)
        for piece in self._pieces:
            for triple in set(_triples(piece)):
                holders[triple] += 1
        self._places: dict[Piece, list[tuple[int, int]]] = {}
        self._needed = []
        for number, piece in enumerate(self._pieces):
            offsets = {triple: offset for offset, triple in enumerate(_triples(piece))}
            rarest = sorted(offsets, key=holders.__getitem__)
            used = [t for n, t in enumerate(rarest) if n < _FEWEST_TRIPLES or holders[t] <= _MOST_PIECES]
            for triple in used:
                self._places.setdefault(triple, []).append((number, offsets[triple]))
            self._needed.append(max(1, round(_SHARE_OF_TRIPLES * len(used))))
        self._settled: set[int] = set()

    def scan(self, words: Sequence[str], where: str) -> None:
        starts = defaultdict(list)
        for position, places in enumerate(map(self._places.get, _triples(words))):
            if places:
                for number, offset in places:
                    starts[number].append(position - offset)
        for number, found in starts.items():
            if len(found) >= self._needed[number] and number not in self._settled:
                self._look(number, sorted(found), words, where)

    def _look(self, number: int, starts: list[int], words: Sequence[str], where: str) -> None:
        piece, needed = self._pieces[number], self._needed[number]
        slack, covered = len(piece) // 4 + 1, starts[0] - 1
        for first, last in zip(starts, starts[needed - 1 :], strict=False):
            if first <= covered or last - first > slack:
                continue
            covered = first + slack
            sighting = _align(piece, words[max(first - slack, 0) : covered + len(piece)], where)
            if sighting.exact:
                self.best[piece] = sighting
                self._settled.add(number)
                return
            if piece not in self.best or sighting.share > self.best[piece].share:
                self.best[piece] = sighting


def _triples(words: Sequence[str]) -> Iterator[Piece]:
    return zip(words, words[1:], words[2:], strict=False)


def _align(piece: Piece, window: Sequence[str], where: str) -> Sighting:
    if f" {' '.join(piece)} " in f" {' '.join(window)} ":
        return Sighting(1.0, True, where, piece)
    blocks = LCSseq.editops(piece, window).as_matching_blocks()[:-1]
    shared = weight(word for block in blocks for word in piece[block.a : block.a + block.size])
    return Sighting(
        shared / weight(piece), False, where, window[blocks[0].b : blocks[-1].b + blocks[-1].size]
    )
