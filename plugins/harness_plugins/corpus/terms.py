"""What keyword search matches: word stems, and Chinese characters alone and in pairs.

These rules are part of the stored format, so they stand apart from the scorers' rules for words.
"""

import re
import unicodedata
import zlib
from collections import Counter
from functools import lru_cache
from itertools import pairwise

import regex
from Stemmer import Stemmer

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD_OR_RUN = regex.compile(rf"([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)|([{_UNSPACED}]+)", regex.VERSION1)
_ACCENT = re.compile("[\u0300-\u036f]")
_STEMMER = Stemmer("english", 0)
# Question words are rare in documents, so their rarity would pass for importance.
_EMPTY_WORDS = """
    a an the of in on at to by for from with as into and or but if so than that this these those there it its
    is are was were be been being am has have had do does did would could should can will shall s t
    he she they we you i me him his her their them our your my what when where which who whom whose why how
    的 了 是 在 和 与 及 或 吗 呢 什 么 哪 些 谁 怎
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())


def term_codes(text: str) -> Counter[int]:
    """A text's terms by their 32-bit hashes, which spares the corpus a table of words."""
    words, runs = _split(text)
    characters = [each for run in runs for each in run if each not in _EMPTY]
    terms = [*map(_stem, words), *characters, *_pairs(runs)]
    return Counter(zlib.crc32(term.encode()) for term in terms)


def content_words(text: str) -> dict[str, str]:
    """The words that carry meaning, by their stems. A Chinese character alone occurs in too many texts."""
    words, runs = _split(text)
    pairs = {pair: pair for pair in _pairs(runs) if _EMPTY.isdisjoint(pair)}
    return {_stem(word): word for word in words} | pairs


def _split(text: str) -> tuple[list[str], list[str]]:
    """The words that are not empty ones, and the runs of characters that are written without spaces."""
    found = _WORD_OR_RUN.findall(unicodedata.normalize("NFKC", text).casefold())
    return [word for word, _ in found if word and word not in _EMPTY], [run for _, run in found if run]


def _pairs(runs: list[str]) -> list[str]:
    """Two Chinese characters side by side stand in for a word."""
    return [first + second for run in runs for first, second in pairwise(run)]


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    stem: str = _STEMMER.stemWord(_ACCENT.sub("", unicodedata.normalize("NFD", word)))
    return stem
