"""Which parts of test items stand in training data, and how closely."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness import InputError
from harness.progress import progress
from harness.text import words
from harness_plugins.curation.overlap.index import Index, Piece, Sighting
from harness_plugins.curation.overlap.parts import Part
from harness_plugins.curation.overlap.training import Record

Closeness = Literal["exact", "near", "partial"]
CLOSENESS: tuple[Closeness, ...] = ("exact", "near", "partial")

_PARTIAL = 0.2
# A piece that a cut in the training data divides is found by its larger half.
_HALF = 0.5
_EXCERPT = 300


@dataclass(frozen=True)
class Match:
    id: str
    match: Closeness
    similarity: float
    part: str
    test_text: str
    training_text: str
    """Its words as they were compared: in lower case, without punctuation."""
    where: str


def sight(parts: Sequence[Part], records: Iterable[Record]) -> dict[Piece, Sighting]:
    """The closest that the training data comes to each piece."""
    index = Index(piece for part in parts if part.telling for piece in part.pieces)
    short = {part.pieces[0] for part in parts if not part.telling}
    cells: dict[Piece, Sighting] = {}
    read = 0
    with progress("Words of training data", None) as advance:
        for where, texts in records:
            row: list[str] = []
            for found in filter(None, map(words, texts)):
                row += found
                if (cell := tuple(found)) in short:
                    cells.setdefault(cell, Sighting(1.0, True, where, cell))
            index.scan(row, where)
            read += len(row)
            advance(len(row))
    if not read:
        raise InputError("The training data holds no text. Check what --train names.")
    return index.best | cells


def closest(
    name: str, parts: Sequence[Part], seen: Mapping[Piece, Sighting], threshold: float
) -> Match | None:
    found = (match for part in parts if (match := _match(name, part, seen, threshold)))
    return min(found, key=lambda match: (CLOSENESS.index(match.match), -match.similarity), default=None)


def _match(name: str, part: Part, seen: Mapping[Piece, Sighting], threshold: float) -> Match | None:
    sightings = [seen[piece] for piece in part.pieces if piece in seen]
    sightings = [each for each in sightings if each.share >= min(_HALF, threshold)]
    count = len(part.pieces)
    similarity = sum(each.share for each in sightings) / count
    closeness: Closeness
    if sum(each.exact for each in sightings) == count:
        closeness = "exact"
    elif similarity >= threshold:
        closeness = "near"
    elif sum(each.share >= threshold for each in sightings) >= _PARTIAL * count:
        closeness = "partial"
    else:
        return None
    best = max(sightings, key=lambda each: each.share)
    text = re.sub(r"(?<=[^\x00-\u2fff]) (?=[^\x00-\u2fff])", "", " ".join(best.words))
    return Match(
        name, closeness, round(similarity, 4), part.name, _excerpt(part.text), _excerpt(text), best.where
    )


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}..."
