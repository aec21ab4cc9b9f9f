"""How a fact is put to the model under test."""

import re
from dataclasses import dataclass

from harness.text import is_chinese
from harness_plugins.curation.cloze.facts import Fact, Kind


@dataclass(frozen=True)
class Wording:
    topic: str
    ending: str
    """Takes the kind of answer, and the words after it."""
    cue: str
    kinds: dict[Kind, str]


_ENGLISH = Wording(
    "Topic: ",
    'A sentence has a {} and then ends: "...{}"',
    "In full:",
    {"name": "name", "year": "year", "date": "date", "number": "number"},
)
_CHINESE = Wording(
    "主题：",
    "有一句话，在一个{}之后是：“……{}”",
    "全句：",
    {"name": "名称", "year": "年份", "date": "日期", "number": "数字"},
)


def masked(fact: Fact, topic: str) -> tuple[str, str]:
    """The question and the answer's start, which is the sentence up to the answer.

    The words after the answer often settle it, so the question shows them. It shows no blank, which small
    models copy instead of filling.
    """
    chinese = is_chinese(fact.sentence)
    wording = _CHINESE if chinese else _ENGLISH
    stop = "" if topic.endswith(tuple('.?!"。？！')) else "。" if chinese else "."
    heading = f"{wording.topic}{topic}{stop}" if topic else ""
    if fact.ends_sentence and fact.kind == "year" and fact.before.endswith(" in "):
        return heading, f"{fact.before}the year"  # A place could follow "in" just as well.
    if fact.ends_sentence and fact.kind == "name":
        return heading, fact.before.strip()
    ending = wording.ending.format(wording.kinds[fact.kind], fact.after)
    return f"{heading}\n{ending}".strip(), f"{wording.cue}{'' if chinese else ' '}{fact.before}".strip()


def as_stated(question: str, answer_start: str, expected: str) -> tuple[str, str]:
    """A cloze item's own question and its completed sentence, without the words that `masked` adds."""
    for wording in (_ENGLISH, _CHINESE):
        question = re.sub(rf"\A{wording.topic}.*\n?", "", question)
        if ending := re.fullmatch(re.escape(wording.ending).replace(r"\{\}", "(.*?)"), question):
            return "", f"{answer_start.removeprefix(wording.cue)} {expected}{ending[2]}".strip()
    return question, f"{answer_start} {expected}"
