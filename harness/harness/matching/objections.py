"""Reasons why a mention of the answer is not the reply's answer: it is denied, or is one guess of several."""

import re

from harness.matching import lexicon
from harness.matching.passages import Passage
from harness.matching.replies import Mention, Reply
from harness.matching.words import Kind

_DENIAL = re.compile(r"(?:is|was) (?:wrong|incorrect|false|not (?:correct|right|answer|it|true)\b)|no$")
_NEGATION_UNDONE = frozenset(("only", "until", "just", "before", "but", "other", "sure", "since"))
_ASKS_SEVERAL = re.compile(
    r"\b(?:are|were|two|three|four|five|some|list|all|names|cast|where)\b|^(?:what|which) (?:\w+ )?\w+s\b|哪些",
    re.IGNORECASE,
)
_NAMESAKES = [(short.split(), long.split()) for short, long in lexicon.NAMESAKES]
_NAMESAKE_ENDS = frozenset(name[-1] for pair in _NAMESAKES for name in pair)
_LONGEST_ITEM = 4


def objection(found: Mention, answer: Passage, reply: Reply) -> str:
    """What is wrong with taking this mention for the answer, or nothing."""
    said = reply.passage.quote
    if _denied(found, reply):
        return f"denies {said(found.start, found.end)}"
    if _one_of_guesses(found, reply):
        return f"{said(found.start, found.end)} is only one of several guesses"
    if longer := _other_name(found, answer, reply):
        return f"{said(*longer)} is a different name from {answer.quote(0, len(answer.words))}"
    return ""


def _denied(found: Mention, reply: Reply) -> bool:
    passage = reply.passage
    for i in range(found.start - 1, max(found.start - 6, reply.begin - 1), -1):
        before = reply.words[i]
        if not passage.joined(i + 1) or before.key in _NEGATION_UNDONE or before.key == "and":
            break
        if before.key in lexicon.NEGATIONS:
            return before.key not in reply.given or before.key == "not"
        if before.kind is Kind.CONTENT and before.stem not in reply.given:
            break
    after = " ".join(reply.keys[found.end : found.end + 3])
    if after.partition(" ")[0] == "no" and not passage.joined(found.end + 1):
        return not passage.joined(found.end) and not passage.key(found.end + 1).isdigit() or "," in passage.gaps[found.end + 1]
    return bool(_DENIAL.match(after))


def _one_of_guesses(found: Mention, reply: Reply) -> bool:
    if found.end - found.start > 8:
        return False
    numeric = reply.words[found.end - 1].kind is Kind.NUMBER and not reply.words[found.start].capital
    numeric = numeric or reply.words[found.start].style in ("digits", "word", "decade")
    rivals, links = 0, set()
    for step in (-1, 1):
        edge = found.end if step > 0 else found.start - 1
        for _ in range(5):
            item, link = _next_item(reply, edge, step, numeric)
            if not item:
                break
            edge = item[-1] + step
            rivals += any(reply.foreign(i) for i in item) or link == "or" and not _accepted(reply, item)
            links.add(link)
    if not rivals:
        return False
    if "or" in links:
        return True
    # Three names with commas alone may be an address; with "and" they may all be right.
    if reply.cloze:
        return rivals >= 2 and (numeric or "and" in links or rivals >= 3 or not _is_address(found, reply))
    bare = len(reply.news) <= (rivals + 1) * max(2, found.end - found.start)
    return bare and rivals >= (2 if numeric else 3) and not _ASKS_SEVERAL.search(reply.question)


def _accepted(reply: Reply, item: list[int]) -> bool:
    return all(reply.words[i].stem in reply.accepted for i in item)


def _is_address(found: Mention, reply: Reply) -> bool:
    return reply.passage.key(reply.begin - 1) in ("in", "at", "near", "of") or "where" in reply.given


def _next_item(reply: Reply, edge: int, step: int, numeric: bool) -> tuple[list[int], str]:
    """The next item of a list, going from `edge` in one direction, and the link that leads to it."""
    passage, link, i = reply.passage, "", edge
    while reply.begin <= i < len(reply.words):
        outward = i if step > 0 else i + 1
        gap, key = passage.gaps[outward], reply.keys[i]
        if gap != " " and passage.opens_sentence(outward) and key not in lexicon.ALTERNATIVES | lexicon.HEDGES:
            if "?" not in gap and link != "or":
                return [], ""
            link = "or"
        if "/" in gap and not numeric:
            link = "or"
        elif not link and ("," in gap or "、" in gap or ";" in gap):
            link = ","
        if key in lexicon.ALTERNATIVES or (key in lexicon.HEDGES and (link or step < 0) and key != "probably"):
            link = "or"
        elif key in lexicon.CONJUNCTIONS:
            link = link if link == "or" else "and"
        elif not ((link == "or" and key in ("in", "by", "on", "it", "was")) or key == "年") or abs(i - edge) > 4:
            break
        i += step
    item: list[int] = []
    while link and reply.begin <= i < len(reply.words) and _like(reply, i, numeric, link):
        if item and not passage.joined(i if step > 0 else i + 1):
            break
        item.append(i)
        i += step
        if len(item) > _LONGEST_ITEM:
            return ([], "") if link != "or" else (item, link)
    return item, link


def _like(reply: Reply, i: int, numeric: bool, link: str) -> bool:
    """Whether word `i` could be part of a rival answer of the same sort."""
    word = reply.words[i]
    if numeric:
        return word.kind is Kind.NUMBER or (link == "or" and word.key in lexicon.MONTHS)
    if word.kind is Kind.FUNCTION:
        return False
    if word.chinese:
        return link != "," or "、" in reply.passage.gaps[i] + reply.passage.gaps[i + 1] or reply.words[i - 1].chinese and False
    brief = reply.cloze and link == "or"
    return brief or word.capital and (reply.cloze or not word.acronym) or reply.passage.named(i)


def _other_name(found: Mention, answer: Passage, reply: Reply) -> tuple[int, int] | None:
    """The span of a name that holds the answer's words and names something else."""
    passage, start, end = reply.passage, found.start, found.end
    wanted = [each.lower for each in answer.words]
    if reply.words[end - 1].lower in _NAMESAKE_ENDS:
        near = " ".join(each.lower for each in reply.words[max(start - 1, 0) : end + 1])
        said = " ".join(each.lower for each in reply.words[start:end])
        for short, long in lexicon.NAMESAKES:
            if (long == " ".join(wanted)) != (long in near) and (short == said or short == " ".join(wanted)):
                return start - (long in near and not long.startswith(said.split()[0])), end + long.startswith(said + " ")
    if start > reply.begin and passage.gaps[start] in (" ", "-") and answer.words[0].capital:
        before = reply.words[start - 1]
        changes = before.key in lexicon.NAME_CHANGERS or (reply.cloze and before.key in ("north", "south"))
        if changes and passage.named(start - 1) and before.stem not in reply.accepted:
            return start - 1, end
    if end < len(reply.words) and not reply.words[end - 1].style:
        after = reply.words[end]
        regnal = after.style == "roman" and after.value > 1 and passage.joined(end)
        if regnal and (reply.cloze or found.how) and after.stem not in reply.accepted:
            return start, end + 1
        if after.key in lexicon.GENERATIONS and answer.words[-1].key in lexicon.GENERATIONS - {after.key}:
            return start, end + 1
    return None
