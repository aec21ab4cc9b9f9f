"""Sentences in English and Chinese."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from sentencex import get_sentence_boundaries

Span = tuple[int, int]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> Iterator[Span]:
    """Where each sentence starts and ends. Only white space lies between them.

    A blank line ends a sentence, a single line break does not, and a quotation stays in one piece.
    """
    # The English rules know Chinese punctuation too, so texts that mix the two need no guess at a language.
    ends = [each["end_index"] for each in get_sentence_boundaries("en", text)]
    return spans_between(text, [0, *ends, len(text)])


def spans_between(text: str, cuts: Iterable[int]) -> Iterator[Span]:
    """The stretches between cuts, without the white space at their ends."""
    for start, end in pairwise(cuts):
        piece = text[start:end]
        if size := len(piece.strip()):
            first = end - len(piece.lstrip())
            yield first, first + size
