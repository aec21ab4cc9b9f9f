"""BM25 over every chunk, from one sorted array of postings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness import InputError
from harness_plugins.corpus.terms import term_codes

# The textbook values.
_K1, _B = 1.2, 0.75
_MAX_CHUNKS = 1 << 24


class Keywords:
    """A posting is 64 bits: the term's hash (32), the chunk's row (24) and the term's count in it (8)."""

    def __init__(self, terms: Sequence[bytes], counts: Sequence[bytes]) -> None:
        if len(terms) > _MAX_CHUNKS:
            raise InputError(f"The corpus has more than the limit of {_MAX_CHUNKS:,} chunks. Split it.")
        self._postings = np.frombuffer(b"".join(terms), "<u4").astype(np.uint64)
        self._postings <<= 32
        rows = np.arange(len(terms), dtype=np.uint32) << 8
        self._postings |= np.repeat(rows, [len(each) for each in counts])
        self._postings |= np.frombuffer(b"".join(counts), np.uint8)
        self._postings.sort()
        lengths = np.array([sum(each) for each in counts], np.float32)
        self._damping = _K1 * (1 - _B + _B * lengths / max(float(lengths.mean()), 1))

    def scores(self, query: str) -> NDArray[np.float32]:
        total = len(self._damping)
        scores = np.zeros(total, np.float32)
        for code in term_codes(query):
            bounds = np.array([code << 32, code << 32 | 0xFFFFFFFF], np.uint64)
            first, last = self._postings.searchsorted(bounds)
            postings = self._postings[first:last].astype(np.uint32)
            rows, counts = postings >> 8, (postings & 0xFF).astype(np.float32)
            rarity = float(np.log1p((total - len(rows) + 0.5) / (len(rows) + 0.5)))
            scores[rows] += rarity * counts * (_K1 + 1) / (counts + self._damping[rows])
        return scores
