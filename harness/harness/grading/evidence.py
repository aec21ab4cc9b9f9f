"""Finds the sentences of a text that bear on a claim, by the words that they share."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import pairwise

from harness.grading.claims import parts_of, split_claims
from harness.text import label_key, sentences, words

_LONGEST_SENTENCE = 100
# With a claim, this many words fit the 512 tokens of an entailment model.
_WINDOW_WORDS = 250
_MOST_SENTENCES = 3
_STEM_LETTERS = 5
_NEAR_COPY = 0.5


class SearchableText:
    """A text in sentences, each with its terms."""

    def __init__(self, text: str) -> None:
        parts = (part for each in sentences(text) for part in parts_of(each, _LONGEST_SENTENCE))
        self.sentences = list(dict.fromkeys(" ".join(part.split()) for part in parts))
        self.words = [words(sentence) for sentence in self.sentences]
        self.terms = [terms(sentence) for sentence in self.sentences]
        self.size = sum(map(len, self.words))
        self._claims = set(map(label_key, split_claims(text)))

    def has_claim(self, claim: str) -> bool:
        """Whether one of the text's own claims is this one, word for word."""
        return label_key(claim) in self._claims

    def evidence(self, claim: str) -> str:
        """The few sentences that together hold most of the claim's words, in the text's order."""
        wanted, chosen = terms(claim), list[int]()
        least_gain = 0.1 * _weight(wanted)
        while len(chosen) < min(_MOST_SENTENCES, len(self.sentences)):
            gains = [_weight(wanted & each) for each in self.terms]
            best = max(range(len(gains)), key=lambda number: (gains[number], -len(self.words[number])))
            if chosen and gains[best] <= least_gain:
                break
            chosen.append(best)
            wanted -= self.terms[best]
        return " ".join(self.sentences[number] for number in sorted(chosen))

    def windows(self) -> list[str]:
        """The whole text in pieces that a model can read, each starting with the last sentence before it."""
        windows, first, size = [], 0, 0
        for number, each in enumerate(self.words):
            if size + len(each) > _WINDOW_WORDS:
                windows.append(" ".join(self.sentences[first:number]))
                first, size = number - 1, len(self.words[number - 1])
            size += len(each)
        return [*windows, " ".join(self.sentences[first:])]

    def altered_copy(self, claim: str) -> str:
        """The sentence nearest to the claim, if it has the same wording but for a word that is replaced."""
        claimed, wanted = words(claim), terms(claim)
        near = [
            (SequenceMatcher(None, claimed, own, autojunk=False), sentence)
            for sentence, own, found in zip(self.sentences, self.words, self.terms, strict=True)
            if 2 * len(wanted & found) >= len(wanted)
        ]
        if not near:
            return ""
        matcher, sentence = max(near, key=lambda each: each[0].ratio())
        changes = [
            change
            for change, start, end, first, last in matcher.get_opcodes()
            if _weight(terms(" ".join(claimed[start:end])) - terms(" ".join(words(sentence)[first:last])))
            >= 0.5
        ]
        return sentence if matcher.ratio() >= _NEAR_COPY and changes in (["replace"], ["replace"] * 2) else ""

    def without(self, sentence: str) -> "SearchableText":
        return SearchableText("\n\n".join(each for each in self.sentences if each != sentence))


def coverage(claim: str, text: str, question: str = "") -> float:
    """The share of a claim's words that a text has. Those that the question gave away don't count."""
    wanted = terms(claim)
    # The claim may itself be a question with its answer.
    question += " " + claim[: max(claim.rfind("?"), claim.rfind("？"), 0)]
    if _weight(informative := wanted - terms(question)) > 0.5:
        wanted = informative
    return _weight(wanted & terms(text)) / (_weight(wanted) or 1)


def terms(text: str) -> set[str]:
    """The starts of words, which serve as stems in any language, and pairs of Chinese characters."""
    found = words(text)
    pairs = {a + b for a, b in pairwise(found) if len(a) == len(b) == 1 and not (a + b).isascii()}
    return {word[:_STEM_LETTERS] for word in found} | pairs


def _weight(found: Iterable[str]) -> float:
    """Short words are mostly function words, so they count for less."""
    return sum(min(len(term) / 4, 1) ** 2 if term.isascii() and term.isalpha() else 1 for term in found)
