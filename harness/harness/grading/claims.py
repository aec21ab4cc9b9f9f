"""Claims: how a text is split into them, and what a grader says about one."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from harness.requests import Failure
from harness.scoring import Ask
from harness.text import sentences, words


@dataclass(frozen=True)
class ClaimCheck:
    """Does `text` state `claim`? The question that was asked helps to read both."""

    text: str
    claim: str
    question: str = ""
    is_reply: bool = True
    """The text answers the question, so it may leave out what the question says. A passage does not."""


@dataclass(frozen=True)
class ClaimGrade:
    """The grader's confidence, from 0 to 1, that the text supports the claim, and that it contradicts it."""

    support: float
    contradiction: float = 0.0
    reason: str = ""

    @property
    def verdict(self) -> Literal["supported", "missing", "contradicted"]:
        if self.support >= 0.5:
            return "supported"
        return "contradicted" if self.contradiction >= 0.5 else "missing"


SUPPORTED, MISSING, CONTRADICTED = ClaimGrade(1.0), ClaimGrade(0.0), ClaimGrade(0.0, 1.0)


class Grader(Protocol):
    @property
    def spec(self) -> str | None: ...

    @property
    def kind(self) -> str:
        """The kind of request that its model answers."""

    def models(self, texts: Iterable[str]) -> dict[str, str]:
        """The model that will read most of these texts, with that kind. It is checked before a run."""

    def grade_claims(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]: ...

    def grade_criteria(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        """Each claim is a rubric's criterion, and a text that meets it supports it."""

    def grade_short_answers(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        """Whether each text gives the short reference that stands in place of a claim."""

    def grade_controls(self, checks: Sequence[ClaimCheck], ask: Ask) -> list[ClaimGrade | Failure]:
        """Claims against single sentences, with no shortcut that would hide a model that can't read them."""


FRAGMENT_WORDS = 4
"""An answer this short makes sense only together with its question."""

_LONGEST_CLAIM = 80
_CLAUSE_END = re.compile(r"(?<=[;；])(?![^()（）]{0,200}[)）])")
_BREAKS = (re.compile(r"(?<=,\s)|(?<=[，、\n])"), re.compile(r"(?<=\s)"))
_EMPHASIS = re.compile(r"\*\*|__")

# What an answer says about its sources or to its reader, which no passage could support.
_SOURCE = r"(?:passages?|context|documents?|sources?|text|information)"
_ATTRIBUTION = re.compile(
    rf"^(?:based on|according to|as (?:\w+ed) in|in) [^,:.]{{0,30}}\b{_SOURCE}\b[^,:.]{{0,20}}[,:]\s*"
    rf"|^(?:the )?{_SOURCE}(?: \d+)? (?:\w+ ){{1,2}}that "
    rf"|\s?[(\[][^()\[\]]{{0,25}}\b{_SOURCE} ?\d[^()\[\]]{{0,20}}[)\]]|\s?\[\d{{1,2}}\]"
    r"|^(?:根据|依据)[^，。]{0,10}(?:资料|材料|上下文|文档|段落|信息)[^，。]{0,4}[，：]",
    re.IGNORECASE,
)
_CONNECTIVE = re.compile(
    r"^(?:step \d+:|note:|(?:additionally|also|however|therefore|finally|then|overall|in summary),) ",
    re.IGNORECASE,
)
_NO_CLAIM = re.compile(
    r"^(?:sure|certainly|of course|(?:great|good) question|thanks?(?: you)?|good luck|好的|当然)\W*$"
    r"|^(?:i )?hope (?:this|that)\b|\blet me know\b|\b(?:i can|happy to) help\b|^希望.{0,12}帮"
    r"|\b(?:i (?:do not|don['’]t) know|(?:unable to|i cannot|i can['’]t) (?:answer|provide|find|say))\b"
    rf"|\b{_SOURCE}(?: \d+| provided| given)? (?:do|does)(?: not|n['’]t) "
    r"(?:\w+ly )?(?:say|state|mention|provide|specify|contain|include|give)"
    r"|我不知道|无法回答|(?:资料|材料|文档|文)中(?:没有|未)提",
    re.IGNORECASE,
)
_BUT = re.compile(r",? (?:but|though|although|however,?) |，(?:但是?|不过)")


def split_claims(text: str) -> list[str]:
    """A text's sentences, list items and clauses between semicolons. A lone "Yes." joins what follows."""
    claims: list[str] = []
    for sentence in sentences(_EMPHASIS.sub("", text)):
        for clause in _CLAUSE_END.split(sentence):
            if claims and _is_lone_word(claims[-1]):
                clause = f"{claims.pop()} {clause}"
            claims += (" ".join(part.split()).rstrip(";；") for part in parts_of(clause, _LONGEST_CLAIM))
    claims = [claim for claim in dict.fromkeys(claims) if words(claim)]
    # A heading or a list's lead-in states nothing by itself.
    return [claim for claim in claims if not claim.endswith((":", "："))] or claims


def _is_lone_word(claim: str) -> bool:
    return len(words(claim)) == 1 and claim.endswith((".", "。", "!")) and not _NO_CLAIM.search(claim)


def answer_claims(answer: str) -> list[str]:
    """What an answer asserts: its claims without citations, greetings, questions and abstentions."""
    claims = (_ATTRIBUTION.sub("", _CONNECTIVE.sub("", claim)) for claim in split_claims(answer))
    parts = (part for each in claims for part in (_BUT.split(each) if _NO_CLAIM.search(each) else [each]))
    return [
        part
        for part in parts
        if words(part) and not part.endswith(("?", "？")) and not _NO_CLAIM.search(part)
    ]


def parts_of(text: str, most_words: int) -> Iterator[str]:
    """A text in parts of at most so many words, cut at commas where it has some. Nothing is left out."""
    # Characters are bounded too, for a text without word breaks.
    if len(words(text)) <= most_words and len(text) <= 10 * most_words:
        yield text
        return
    count = math.ceil(max(len(words(text)) / most_words, len(text) / (10 * most_words)))
    step, start = len(text) // count, 0
    for number in range(1, count + 1):
        end = len(text) if number == count else _break_before(text, number * step, step // 3)
        yield from parts_of(text[start:end], most_words)
        start = end


def _break_before(text: str, place: int, reach: int) -> int:
    for pattern in _BREAKS:
        if found := [each.end() for each in pattern.finditer(text, place - reach, place)]:
            return found[-1]
    return place
