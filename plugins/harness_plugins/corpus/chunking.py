"""Splits a text into chunks of whole sentences, and each chunk into parts that fit an embedder."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness import InputError
from harness.text import sentences

Count = Callable[[list[str]], list[int]]

MIN_CHUNK_TOKENS = 64
_PART_TOKENS = 220
_MIN_PART_TOKENS = 32
_COUNTED_AT_ONCE = 4096
# Where to cut what the splitter leaves too long, best first: inside a long quotation, at a line's end, at
# a clause, between words, and anywhere. Sixteen characters are at most MIN_CHUNK_TOKENS bytes.
_CUTS = [
    re.compile(pattern)
    for pattern in (
        r"[.!?][\"'’”)]*(?=\s)|[。！？][”’」）]*",
        r"\n",
        r"[,;:](?=\s)|[，；：、]",
        r"(?:\S+\s*){1,12}",
        r"\S+",
        r"\S{1,16}",
    )
]
Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class _Sentence:
    start: int
    end: int
    tokens: int
    ends_paragraph: bool


def token_counter(tokenizer: str) -> Count:
    from tokenizers import Tokenizer

    from harness_adapters.local import locate_tokenizer

    file = locate_tokenizer(tokenizer) / "tokenizer.json"
    if not file.is_file():
        raise InputError(f"{tokenizer} has no tokenizer.json. Name a --tokenizer that has one.")
    loaded = Tokenizer.from_file(str(file))
    loaded.no_truncation()
    loaded.no_padding()

    def count(texts: list[str]) -> list[int]:
        batches = (texts[at : at + _COUNTED_AT_ONCE] for at in range(0, len(texts), _COUNTED_AT_ONCE))
        return [len(each) for batch in batches for each in loaded.encode_batch_fast(batch, False, False)]

    return count


def chunk_spans(text: str, count: Count, limit: int) -> Iterator[list[Span]]:
    """Each chunk as the spans of its parts. Only white space lies outside them."""
    measured = list(_within(text, list(sentence_spans(text)), count, limit))
    following = [*(start for start, _, _ in measured[1:]), len(text)]
    units = [
        _Sentence(start, end, tokens + gap.count("\n"), gap.count("\n") > 1)
        for (start, end, tokens), after in zip(measured, following, strict=False)
        for gap in [text[end:after]]
    ]
    first = 0
    while first < len(units):
        last = _filled(units, first, limit)
        # Tokens don't quite add up over sentences, so the limit is checked on the chunk itself.
        while last > first + 1 and count([text[units[first].start : units[last - 1].end]])[0] > limit:
            last -= 1
        yield _parts(units[first:last])
        first = last


def _within(
    text: str, spans: list[Span], count: Count, limit: int, level: int = 0
) -> Iterator[tuple[int, int, int]]:
    """The spans with their token counts, those above the limit in pieces."""
    for (start, end), tokens in zip(spans, count([text[start:end] for start, end in spans]), strict=True):
        if tokens <= limit or level == len(_CUTS):
            yield start, end, tokens
        else:
            cuts = [start, *(found.end() for found in _CUTS[level].finditer(text, start, end)), end]
            yield from _within(text, list(spans_between(text, cuts)), count, limit, level + 1)


def _filled(units: Sequence[_Sentence], first: int, limit: int) -> int:
    """Where a run of units ends: at the limit, or at the last paragraph's end in its second half."""
    total = paragraph = 0
    for at in range(first, len(units)):
        total += units[at].tokens
        if total > limit and at > first:
            return paragraph or at
        if units[at].ends_paragraph and 2 * total >= limit:
            paragraph = at + 1
    return len(units)


def _parts(units: Sequence[_Sentence]) -> list[Span]:
    cuts = [0]
    while cuts[-1] < len(units):
        cuts.append(_filled(units, cuts[-1], _PART_TOKENS))
    # A few words on their own resemble too many queries.
    if len(cuts) > 2 and sum(unit.tokens for unit in units[cuts[-2] :]) < _MIN_PART_TOKENS:
        del cuts[-2]
    return [(units[first].start, units[last - 1].end) for first, last in pairwise(cuts)]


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
