"""Reasons why a mention of the answer is not the reply's answer, wherever in the reply it stands."""

import re

from harness.matching import lexicon
from harness.matching.guesses import one_of_guesses
from harness.matching.passages import Passage
from harness.matching.replies import Mention, Reply
from harness.matching.words import Kind

_DENIAL = re.compile(r"(?:is|was) (?:wrong|incorrect|false|not (?:correct|right|answer|it|true))\b")
_NEGATION_UNDONE = frozenset(("only", "until", "just", "before", "but", "other", "sure", "since", "and"))
_NAMESAKE_ENDS = frozenset(name.split()[-1] for pair in lexicon.NAMESAKES for name in pair)
_NEGATION_REACH = 5
_QUOTATION = 3


def objection(found: Mention, answer: Passage, reply: Reply) -> str:
    """What is wrong with taking this mention for the answer, or nothing."""
    quote = reply.passage.quote
    if _denied_before(found, reply) or _denied_after(found, reply):
        return f"denies {quote(found.start, found.end)}"
    if one_of_guesses(found, reply):
        return f"{quote(found.start, found.end)} is only one of several guesses"
    if other := _namesake(found, answer, reply) or _longer_name(found, answer, reply):
        return f"{quote(*other)} is a different name from {answer.quote(0, len(answer.words))}"
    if _echoes_question(found, reply):
        return f"{quote(found.start, found.end)} only repeats the question"
    return ""


def _denied_before(found: Mention, reply: Reply) -> bool:
    passage = reply.passage
    if passage.key(found.start - 1) == "than" and passage.key(found.start - 2) == "other":
        return passage.key(found.start - 3) not in ("none", "no")
    if lexicon.NEGATIONS.isdisjoint(reply.keys[max(found.start - _NEGATION_REACH, 0) : found.start]):
        return False
    for i in range(found.start - 1, max(found.start - 1 - _NEGATION_REACH, reply.begin - 1), -1):
        before = reply.words[i]
        if not passage.joined(i + 1) or before.key in _NEGATION_UNDONE:
            break
        if before.key in lexicon.NEGATIONS:
            return passage.key(i + 1) in ("of", "than") or before.key not in ("instead", "rather")
        # A participle passes the negation on: "not written by".
        if before.kind is Kind.CONTENT and passage.key(i + 1) != "by" and before.stem not in reply.given:
            break
    return False


def _denied_after(found: Mention, reply: Reply) -> bool:
    passage, end = reply.passage, found.end
    retracted = passage.key(end) == "no" and not passage.joined(end) and not passage.joined(end + 1)
    numbered = retracted and passage.gaps[end + 1].startswith(".") and passage.key(end + 1).isdigit()
    return (retracted and not numbered) or bool(_DENIAL.match(" ".join(reply.keys[end : end + 3])))


def _namesake(found: Mention, answer: Passage, reply: Reply) -> tuple[int, int] | None:
    if reply.words[found.end - 1].lower not in _NAMESAKE_ENDS:
        return None
    wanted = " ".join(
        each.lower for each in answer.words if each.kind is not Kind.TITLE or each.key == "king"
    )
    start = found.start - reply.passage.joined(found.start)
    end = found.end + reply.passage.joined(found.end)
    near = " ".join(each.lower for each in reply.words[start:end])
    for short, long in lexicon.NAMESAKES:
        if (wanted == short and long in near) or (
            wanted.startswith(long) and short in near and long not in near
        ):
            return (start if near.startswith(long) else found.start), (
                end if near.endswith(long) else found.end
            )
    return None


def _longer_name(found: Mention, answer: Passage, reply: Reply) -> tuple[int, int] | None:
    """The span of a name that holds the answer's words and names something else: New Mexico, Napoleon III."""
    passage, start, end = reply.passage, found.start, found.end
    if start > reply.begin and passage.gaps[start] in (" ", "-") and answer.words[0].capital:
        before = reply.words[start - 1]
        changes = before.key in lexicon.NAME_CHANGERS or (reply.cloze and before.key in ("north", "south"))
        if (
            changes
            and (passage.named(start - 1) or before.kind is Kind.TITLE)
            and before.stem not in reply.accepted
        ):
            return start - 1, end
    if passage.joined(end) and not reply.words[end - 1].style:
        after = reply.words[end]
        sequel = (
            after.style == "digits" and after.value < 10 and end == len(reply.words) - 1 and passage.short
        )
        numbered = (after.style == "roman" or sequel) and after.value > 1 and answer.words[-1].capital
        if numbered and after.stem not in reply.accepted:
            return start, end + 1
        if after.key in lexicon.GENERATIONS and answer.words[-1].key in lexicon.GENERATIONS - {after.key}:
            return start, end + 1
    return None


def _echoes_question(found: Mention, reply: Reply) -> bool:
    """Whether the reply merely quotes the question, or picks the other of its options."""
    if reply.cloze or reply.words[found.start].lower[:4] not in reply.question.lower():
        return False
    said, asked = reply.keys[found.start : found.end], [each.key for each in reply.prompt.words]
    if not set(said) <= set(asked):
        return False
    options = {asked[i + step] for i in range(1, len(asked) - 1) if asked[i] == "or" for step in (-1, 1)}
    if options & set(said):
        beside_or = {i + step for i, key in enumerate(reply.keys[:200]) if key == "or" for step in (-1, 1)}
        chosen = (key for i, key in enumerate(reply.keys[:200]) if key in options and i not in beside_or)
        return next(chosen, said[0]) not in said
    quotation = " ".join(reply.keys[max(found.start - _QUOTATION, 0) : found.end])
    return found.start >= _QUOTATION and quotation in " ".join(asked)
