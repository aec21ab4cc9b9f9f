"""Where a text's sentences stand."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from harness.text import sentences

Span = tuple[int, int]


def sentence_spans(text: str) -> Iterator[Span]:
    """Where each sentence starts and ends. Only white space lies between them: a list's marks are kept."""
    cuts = [0]
    for sentence in sentences(text):
        if (start := text.find(sentence, cuts[-1])) >= 0:
            cuts.append(start + len(sentence))
    return spans_between(text, [*cuts, len(text)])


def spans_between(text: str, cuts: Iterable[int]) -> Iterator[Span]:
    """The stretches between cuts, without the white space at their ends."""
    for start, end in pairwise(cuts):
        piece = text[start:end]
        if size := len(piece.strip()):
            first = end - len(piece.lstrip())
            yield first, first + size
