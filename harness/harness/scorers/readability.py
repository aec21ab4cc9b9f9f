"""How hard English text is to read: school grade, reading time and idea density.

Grade and reading time equal those of textstat 0.7.3, which the r/AskHistorians study used. That release does
not import under a current setuptools, and later ones download a dictionary and count syllables differently.
So the published formulas are computed here, and only its Dale-Chall word list is read.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import Any

_SECONDS_PER_CHARACTER = 0.01469
_PUNCTUATION = re.compile(r"[^\w\s]")
_SENTENCE = re.compile(r"\b[^.!?]+[.!?]*")
# Flesch's reading ease, in tens, as grades. Anything else is college.
_EASE_GRADES = {9: [5], 8: [6], 7: [7], 6: [8, 9], 5: [10], 4: [11], 3: [12]}
_LONGEST_WORD = 100

_TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+(?:[-.,]\d+|-\w+)*|[^\w\s]", re.IGNORECASE)
# Verbs, adjectives, adverbs, prepositions, conjunctions, determiners, possessives and question words.
_PROPOSITIONS = ("VB", "JJ", "RB", "IN", "TO", "CC", "CD", "DT", "PDT", "POS", "PRP$", "W")
_ARTICLES = {"a", "an", "the"}
_BE = {"am", "is", "are", "was", "were", "be", "been", "being", "'m", "'re", "'s"}
_AUXILIARIES = _BE | {"have", "has", "had", "having", "'ve", "'d", "do", "does", "did"}
_LINKING = _BE | {
    form
    for verb in ("seem", "appear", "remain", "look", "sound", "smell")
    for form in (verb, verb + "s", verb + "ed")
}
_PAIRED = {"either": "or", "neither": "nor", "both": "and", "if": "then"}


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


def count_ideas(sentences: Iterable[str]) -> tuple[int, int]:
    """The propositions and the words in sentences, by the main rules of CPIDR (Brown and others, 2008)."""
    from textblob.en import parser

    ideas = size = 0
    for sentence in sentences:
        tagged = parser.find_tags(_TOKEN.findall(sentence.replace("’", "'")))
        kept = [(word.lower(), tag) for word, tag in tagged if word[-1].isalnum()]
        ideas += sum(_is_proposition(*kept[n], kept[n + 1 : n + 11]) for n in range(len(kept)))
        size += sum(word[0] != "'" and word != "n't" for word, _ in kept)
    return ideas, size


def _is_proposition(word: str, tag: str, after: list[tuple[str, str]]) -> bool:
    if word in _ARTICLES or not tag.startswith(_PROPOSITIONS):
        return False
    following = next((each for _, each in after if not each.startswith("RB")), "")
    if following.startswith("VB") and (word in _AUXILIARIES or word == "to"):
        return False
    if word in _LINKING and following.startswith("JJ"):
        return False
    if tag == "CD":
        return any(each.startswith("NN") for _, each in after[:5])
    return all(each != _PAIRED.get(word) for each, _ in after)
