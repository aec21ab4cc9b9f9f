"""A fact is a sentence with one span to be guessed. As a cloze item, it is cut just before that span."""

import re
from dataclasses import dataclass
from typing import Literal

from harness.text import is_chinese, words

AnswerKind = Literal["name", "year", "date", "number"]

DEADLINE_IS = "的期限是"
_YEAR_HINT = "the year"
_TOPIC_CUES = ("Topic: ", "主题：")


@dataclass(frozen=True)
class Fact:
    before: str
    answer: str
    after: str
    kind: AnswerKind
    completes: bool
    """Whether the words before the answer are enough to ask for it."""

    @classmethod
    def at(cls, sentence: str, span: tuple[int, int], kind: AnswerKind, completes: bool) -> "Fact":
        start, end = span
        return cls(sentence[:start], sentence[start:end], sentence[end:], kind, completes)

    @property
    def sentence(self) -> str:
        return self.before + self.answer + self.after

    def prompt(self, topic: str) -> tuple[str, str]:
        """The item's question, which only gives the topic, and the start of its answer."""
        chinese = is_chinese(self.sentence)
        stop = "" if topic.endswith(tuple('.?!"。？！')) else "。" if chinese else "."
        # A place could follow "in" just as well.
        hint = _YEAR_HINT if self.kind == "year" and self.before.endswith(" in ") else ""
        return f"{_TOPIC_CUES[chinese]}{topic}{stop}" if topic else "", f"{self.before}{hint}".strip()


def as_stated(question: str, answer_start: str, expected: str) -> tuple[str, str]:
    """A cloze item's own question and its completed sentence, without the words that `make-cloze` adds."""
    start = answer_start.removesuffix(_YEAR_HINT).replace(DEADLINE_IS, "")
    return re.sub(rf"\A(?:{'|'.join(_TOPIC_CUES)}).*\n?", "", question), f"{start} {expected}"


def gives_away(prompt: str, answer: str) -> bool:
    """Whether the answer is in the prompt, even inside a longer word, as "Norman" is in "Normandy"."""
    return "".join(words(answer)) in "".join(words(prompt))
