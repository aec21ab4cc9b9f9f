"""The school grade and reading time of English text, as textstat 0.7.3 gives them.

That release no longer imports under a current setuptools, and later ones count syllables with a dictionary
that they download. So the published formulas stand here, and only its Dale-Chall word list is read.
"""

import math
import re
from collections import Counter
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import Any

_SECONDS_PER_CHARACTER = 0.01469
_PUNCTUATION = re.compile(r"[^\w\s]")
_SENTENCE = re.compile(r"\b[^.!?]+[.!?]*")
# Flesch's reading ease, in tens, as grades. Anything else is college.
_EASE_GRADES = {9: [5], 8: [6], 7: [7], 6: [8, 9], 5: [10], 4: [11], 3: [12]}
_LONGEST_WORD = 100


def reading_time(text: str) -> float:
    """In seconds."""
    return _rounded(_SECONDS_PER_CHARACTER * sum(map(len, text.split())), 2)


def grade(text: str) -> int:
    """The grade that most of eight readability formulas agree on. 0 for a text with no words."""
    words = _words(text)
    if not words:
        return 0
    count, sentences = len(words), _sentence_count(text)
    syllables = [_syllables(word) for word in words]
    length, depth = _rounded(count / sentences, 1), _rounded(sum(syllables) / count, 1)
    uncommon = set(re.findall(r"[\w='‘’]+", text.lower())) - _easy_words()

    ease = _rounded(206.835 - 1.015 * length - 84.6 * depth, 2)
    flesch_kincaid = _rounded(0.39 * length + 11.8 * depth - 15.59, 1)
    long_words = sum(each >= 3 for each in syllables)
    smog = _rounded(1.043 * math.sqrt(30 * long_words / sentences) + 3.1291, 1) if sentences >= 3 else 0
    letters = _rounded(sum(map(len, words)) / count, 2)
    coleman_liau = _rounded(5.8 * letters - 29.6 * _rounded(sentences / count, 2) - 15.8, 2)
    characters = _rounded(sum(map(len, text.split())) / count, 2)
    automated = _rounded(4.71 * characters + 0.5 * _rounded(count / sentences, 2) - 21.43, 1)
    hard = 100 * len(uncommon) / count
    dale_chall = _rounded(0.1579 * hard + 0.0496 * length + 3.6365 * (hard > 5), 2)
    fog = _rounded(0.4 * (length + 100 * sum(_syllables(word) >= 3 for word in uncommon) / count), 2)

    votes = [*_votes(flesch_kincaid), *_EASE_GRADES.get(int(ease // 10), [13])]
    for value in (smog, coleman_liau, automated, dale_chall, _linsear_write(text), fog):
        votes += _votes(value)
    return Counter(votes).most_common(1)[0][0]


def _linsear_write(text: str) -> float:
    opening = text.split()[:100]
    points = sum(3 if _syllables(word) >= 3 else 1 for word in opening) / _sentence_count(" ".join(opening))
    return (points if points > 20 else points - 2) / 2


def _votes(value: float) -> list[int]:
    return [int(_rounded(value, 0)), math.ceil(value)]


def _rounded(value: float, places: int) -> float:
    scale: int = 10**places
    return math.floor(value * scale + math.copysign(0.5, value)) / scale


def _words(text: str) -> list[str]:
    return _PUNCTUATION.sub("", text).split()


def _sentence_count(text: str) -> int:
    """Pieces of one or two words, such as a list's numbers, are no sentences."""
    return max(1, sum(len(_words(piece)) > 2 for piece in _SENTENCE.findall(text)))


@lru_cache(maxsize=65536)
def _syllables(word: str) -> int:
    return len(_hyphenator().positions(_PUNCTUATION.sub("", word.lower())[:_LONGEST_WORD])) + 1


@cache
def _hyphenator() -> Any:
    from pyphen import Pyphen

    return Pyphen(lang="en_US")


@cache
def _easy_words() -> frozenset[str]:
    listing = distribution("textstat").locate_file("textstat/resources/en/easy_words.txt")
    return frozenset(line.strip() for line in listing.read_text().splitlines())
