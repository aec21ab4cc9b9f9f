"""Keyword search: BM25 over word stems, and over Chinese characters alone and in pairs.

Stored corpora hold hashes of these terms, so the rules here can change only with the corpus format.
That is why they are apart from `harness.text`.
"""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray
from Stemmer import Stemmer

from harness import InputError

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD_OR_RUN = regex.compile(rf"([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)|([{_UNSPACED}]+)", regex.VERSION1)
_ACCENT = re.compile("[\u0300-\u036f]")
_STEMMER = Stemmer("english", 0)
# Question words are included: they are rare in documents, so they would get a high IDF.
_STOP_WORD_LIST = """
    a an the of in on at to by for from with as into and or but if so than that this these those there it its
    is are was were be been being am has have had do does did would could should can will shall s t
    he she they we you i me him his her their them our your my what when where which who whom whose why how
    的 了 是 在 和 与 及 或 吗 呢 什 么 哪 些 谁 怎
"""
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())
# The textbook values.
_K1, _B = 1.2, 0.75
_MAX_CHUNKS = 1 << 24


def term_codes(text: str) -> Counter[int]:
    """Term frequencies by 32-bit hash, so that the corpus needs no vocabulary table."""
    words, runs = _split(text)
    characters = [each for run in runs for each in run if each not in _STOP_WORDS]
    terms = [*map(_stem, words), *characters, *_pairs(runs)]
    return Counter(zlib.crc32(term.encode()) for term in terms)


def content_words(text: str) -> dict[str, str]:
    """The words that carry meaning, by their stems. A Chinese character alone occurs in too many texts."""
    words, runs = _split(text)
    pairs = {pair: pair for pair in _pairs(runs) if _STOP_WORDS.isdisjoint(pair)}
    return {_stem(word): word for word in words} | pairs


def _split(text: str) -> tuple[list[str], list[str]]:
    """The words other than stop words, and the runs of characters that are written without spaces."""
    found = _WORD_OR_RUN.findall(unicodedata.normalize("NFKC", text).casefold())
    return [word for word, _ in found if word and word not in _STOP_WORDS], [run for _, run in found if run]


def _pairs(runs: list[str]) -> list[str]:
    """Two Chinese characters side by side stand in for a word."""
    return [first + second for run in runs for first, second in pairwise(run)]


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    stem: str = _STEMMER.stemWord(_ACCENT.sub("", unicodedata.normalize("NFD", word)))
    return stem


class Bm25Index:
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
        self._length_norm = _K1 * (1 - _B + _B * lengths / max(float(lengths.mean()), 1))

    def scores(self, query: str) -> NDArray[np.float32]:
        total = len(self._length_norm)
        scores = np.zeros(total, np.float32)
        for code in term_codes(query):
            bounds = np.array([code << 32, code << 32 | 0xFFFFFFFF], np.uint64)
            first, last = self._postings.searchsorted(bounds)
            postings = self._postings[first:last].astype(np.uint32)
            rows, counts = postings >> 8, (postings & 0xFF).astype(np.float32)
            idf = float(np.log1p((total - len(rows) + 0.5) / (len(rows) + 0.5)))
            scores[rows] += idf * counts * (_K1 + 1) / (counts + self._length_norm[rows])
        return scores
