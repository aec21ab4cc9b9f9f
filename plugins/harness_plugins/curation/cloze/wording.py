"""How a fact is put to the model under test."""

import re
from dataclasses import dataclass

from harness.scorers.words import is_chinese
from harness_plugins.curation.cloze.facts import Fact, Kind

BLANK = "____"


@dataclass(frozen=True)
class Wording:
    topic: str
    fill_in: str
    missing: dict[Kind, str]


_ENGLISH = Wording(
    "Topic: ",
    "Fill in the blank: ",
    {kind: f"The missing {kind} is" for kind in ("name", "year", "date", "number")},
)
_CHINESE = Wording(
    "主题：",
    "填空：",
    {
        "name": "空缺处的名称是",
        "year": "空缺处的年份是",
        "date": "空缺处的日期是",
        "number": "空缺处的数字是",
    },
)


def masked(fact: Fact, topic: str) -> tuple[str, str]:
    """The question and the answer's start.

    A fact that ends its sentence is left to be continued. Any other is shown as a blank, since the words
    after it are often those that settle it.
    """
    chinese = is_chinese(fact.sentence)
    wording = _CHINESE if chinese else _ENGLISH
    stop = "" if topic.endswith(tuple(".?!。？！")) else "。" if chinese else "."
    heading = f"{wording.topic}{topic}{stop}" if topic else ""
    if fact.ends_sentence and fact.kind == "year" and fact.before.endswith(" in "):
        return heading, f"{fact.before}the year"  # A place could follow "in" just as well.
    if fact.ends_sentence and fact.kind == "name":
        return heading, fact.before.strip()
    question = f"{heading}\n{wording.fill_in}{fact.before}{BLANK}{fact.after}"
    return question.strip(), wording.missing[fact.kind]


def as_stated(question: str, answer_start: str, expected: str) -> list[str]:
    """The texts of a cloze item that training data could hold, without the words that we put around them."""
    for wording in (_ENGLISH, _CHINESE):
        question = re.sub(rf"\A{wording.topic}.*\n?", "", question).removeprefix(wording.fill_in)
    if BLANK in question:
        return [question.replace(BLANK, expected, 1)]
    return [question, f"{answer_start} {expected}"]
