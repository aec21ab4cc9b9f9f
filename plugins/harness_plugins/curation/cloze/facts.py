"""A fact is a sentence with one stretch of it to be guessed."""

from dataclasses import dataclass
from typing import Literal

from harness.matching import fold

Kind = Literal["name", "year", "date", "number"]


@dataclass(frozen=True)
class Fact:
    before: str
    answer: str
    after: str
    kind: Kind

    @classmethod
    def at(cls, sentence: str, span: tuple[int, int], kind: Kind) -> "Fact":
        start, end = span
        return cls(sentence[:start], sentence[start:end], sentence[end:], kind)

    @property
    def sentence(self) -> str:
        return self.before + self.answer + self.after

    @property
    def ends_sentence(self) -> bool:
        return not any(character.isalnum() for character in self.after)


def gives_away(prompt: str, answer: str) -> bool:
    """Whether the answer stands in the prompt, even inside a longer word, as "Norman" does in "Normandy"."""
    return fold(answer).replace(" ", "") in fold(prompt).replace(" ", "")
