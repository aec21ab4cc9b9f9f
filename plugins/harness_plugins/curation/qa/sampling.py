"""Chooses the sentences to ask about, so that the kept questions are spread over documents and sections."""

import heapq
import random
import re
from collections import Counter
from collections.abc import Sequence

import regex

from harness.text import words
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.curation.sentences import SourceSentence, sections_of

_FEWEST_WORDS, _MANY_WORDS = 4, 45
# A section that gave no question is tried again first, but after three tries it counts as served.
_TRIES = 3
_RARE = 3
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}")
_NUMBER = re.compile(
    r"\d|[两三四五六七八九十百千万]|\b(?:two|three|four|five|six|seven|ten|twelve|\w+teen)\b"
)
# Signs of a fragment, a citation, an exclamation or an appeal, or of a sentence that leans on another.
_RHETORIC = re.compile(
    r"^(?:[a-z]|(?:And|But|For|He|It|Nor|Oh?|Or|She|So|That|These|They|This)\b)|\d:\d|[!！?？;\"“]"
    r"|\b(?:I|[Ii]f|[Ll]et|[Tt]h(?:ou|ee|y)|[Yy]e|might|shall|would)\b"
)


class SentenceSampler:
    """Takes each sentence from the least served section of the least served document."""

    def __init__(self, documents: Sequence[CorpusDocument], seed: int) -> None:
        self._random = random.Random(seed)
        self._documents = self._random.sample(documents, len(documents))
        self._sections: dict[int, list[list[SourceSentence]]] = {}
        self._places: dict[str, tuple[int, int]] = {}
        self._document_load, self._section_load = Counter[int](), Counter[tuple[int, int]]()

    def take(self, count: int) -> list[SourceSentence]:
        """Up to `count` sentences that were not taken before."""
        heap = [(self._document_load[number], number) for number in range(len(self._documents))]
        heapq.heapify(heap)
        taken: list[SourceSentence] = []
        while heap and len(taken) < count:
            _, number = heapq.heappop(heap)
            sections = self._sections_of(number)
            if left := [(self._section_load[number, at], at) for at, each in enumerate(sections) if each]:
                sentence = sections[at := min(left)[1]].pop()
                if sentence.written not in self._places:
                    self._places[sentence.written] = number, at
                    self._add_load(sentence, _TRIES)
                    taken.append(sentence)
                heapq.heappush(heap, (self._document_load[number], number))
        return taken

    def reject(self, sentence: SourceSentence) -> None:
        """Note that a sentence gave no question."""
        self._add_load(sentence, 1 - _TRIES)

    def _add_load(self, sentence: SourceSentence, amount: int) -> None:
        place = self._places[sentence.written]
        self._document_load[place[0]] += amount
        self._section_load[place] += amount

    def _sections_of(self, number: int) -> list[list[SourceSentence]]:
        """In random order, each with its most promising sentence last. A document is split on first use."""
        if number not in self._sections:
            document = self._documents[number]
            names = Counter(_NAME.findall(document.text))
            sections = [
                [each for each in section if _can_be_asked(each)] for section in sections_of(document)
            ]
            self._random.shuffle(sections)
            for section in sections:
                self._random.shuffle(section)
                section.sort(key=lambda each: _promise(each, names))
            self._sections[number] = sections
        return self._sections[number]


def _can_be_asked(sentence: SourceSentence) -> bool:
    text = sentence.text
    # Some scripts, such as Thai, have few spaces.
    long_enough = len(words(text)) >= _FEWEST_WORDS or len(text) >= 10 * _FEWEST_WORDS
    return long_enough and not text.rstrip('"”’)').endswith(("?", "？", ":", "："))


def _promise(sentence: SourceSentence, names: Counter[str]) -> int:
    """How likely it is to state a fact that can be asked for."""
    text = sentence.written
    specific = bool(_NUMBER.search(text)) or any(names[name] <= _RARE for name in _NAME.findall(text))
    ordinary_length = 5 < len(words(text)) <= _MANY_WORDS
    return 2 * specific + 2 * ordinary_length - len(_RHETORIC.findall(text))
