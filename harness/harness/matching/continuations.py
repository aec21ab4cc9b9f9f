"""In a cloze, only the first answer counts: small models ramble, and reach the right words by chance."""

from harness.matching import lexicon
from harness.matching.passages import Passage
from harness.matching.quantities import is_year
from harness.matching.replies import Mention, Reply
from harness.matching.words import Kind

_PLACE_WORDS = ("in", "at", "near", "from", "to")
_RENAMINGS = lexicon.RENAMINGS | {"name", "title", "became"}
_DESCRIBING = 4
_REACH = 64


def digression(found: Mention, answer: Passage, reply: Reply) -> str:
    """Why this mention is not what the continuation offers for the blank, or nothing."""
    said = reply.passage.quote(found.start, found.end)
    if relative := _relative(found, reply):
        return f"{reply.passage.quote(*relative)} is not {said} itself"
    if found.start - reply.begin > _REACH:
        return f"mentions {said} only after its answer"
    lead = [i for i in reply.news[:_REACH] if i < found.start and reply.foreign(i)]
    if lead and reply.passage.key(lead[0] - 1) == "not" and reply.passage.key(found.start - 1) == "but":
        return ""
    if not lead or _renamed(found, reply):
        return ""
    numeric = any(each.kind is Kind.NUMBER for each in reply.words[found.start : found.end]) and not any(
        each.capital and each.kind is Kind.CONTENT and each.key not in lexicon.DATE_WORDS
        for each in answer.words
    )
    rival = _rival_number(lead, found, reply) if numeric else _rival_name(lead, found, answer, reply)
    if rival is not None:
        end = rival + 1
        while end < found.start and reply.passage.joined(end) and reply.words[end].kind is not Kind.FUNCTION:
            end += 1
        return f"answers {reply.passage.quote(rival, end)} before it mentions {said}"
    for i in range(lead[0] + 1, found.start + 1):
        opens_clause = reply.keys[i] in lexicon.CLAUSE_OPENERS or ";" in reply.passage.gaps[i]
        if reply.passage.opens_sentence(i) or (opens_clause and i < found.start):
            return f"mentions {said} only after its answer"
    return ""


def _relative(found: Mention, reply: Reply) -> tuple[int, int] | None:
    """Finds "the son of X", "X's son" and "after 1945"."""
    passage, start, end = reply.passage, found.start, found.end
    while start > reply.begin and reply.words[start - 1].kind is Kind.TITLE:
        start -= 1
    link = passage.key(start - 1) if start > reply.begin else ""
    if link in ("after", "before") and reply.words[start].style and link not in reply.accepted:
        return start - 1, end
    related = lexicon.RELATIVES | lexicon.DIRECTIONS
    if link == "of" and start - 2 >= reply.begin and passage.key(start - 2) in related:
        direction = passage.key(start - 2) in lexicon.DIRECTIONS and "the" in passage.gaps[start - 2]
        return (start - 2, end) if reply.foreign(start - 2) and not direction else None
    if reply.words[end - 1].possessive or reply.words[end - 1].chinese or passage.gaps[end].startswith("'"):
        for i in range(end, min(end + 2, len(reply.words))):
            if reply.keys[i] in lexicon.RELATIVES and passage.joined(i) and reply.foreign(i):
                return start, i + 1
    return None


def _renamed(found: Mention, reply: Reply) -> bool:
    """Whether the mention is another name for what came first: "Temujin, known as Genghis Khan"."""
    passage, start = reply.passage, found.start
    if any(passage.opens_sentence(i) for i in range(reply.news[0] + 1, start + 1)):
        return False
    bracketed = passage.gaps[start].strip() == "(" and passage.gaps[found.end].startswith(")")
    link = start - 1 - (passage.key(start - 1) == "as")
    return (bracketed and not reply.words[start].style) or passage.key(link) in _RENAMINGS


def _rival_number(lead: list[int], found: Mention, reply: Reply) -> int | None:
    """An earlier number of the same sort. A year is no rival to a count, nor a day to a year."""
    wanted = max(reply.words[found.start : found.end], key=lambda each: each.value)
    for i in lead:
        word = reply.words[i]
        if word.style in ("", "roman") or (word.chinese and word.value == 1):
            continue
        if i == reply.begin or is_year(word) == is_year(wanted) or (word.value > 31 and not is_year(word)):
            return i
    return None


def _rival_name(lead: list[int], found: Mention, answer: Passage, reply: Reply) -> int | None:
    passage = reply.passage
    if reply.words[found.start].chinese:
        parted = [
            i
            for i in range(lead[0] + 1, found.start + 1)
            if not passage.joined(i) or reply.keys[i] in "和与及"
        ]
        return lead[0] if parted or len(lead) > 2 * _DESCRIBING else None
    # Words that run straight into the name describe it: "the Mongol leader", "the Islamic Republic of".
    start = found.start
    while start > reply.begin and _describes(start, found, reply):
        start -= 1
    before = [i for i in lead if i < start]
    if not before or _lies_in(before, start, found, reply):
        return None
    for i in before:
        if passage.named(i) and reply.words[i].lower not in lexicon.ADJECTIVES:
            return i
    listed = passage.key(start - 1) == "and" or ("," in passage.gaps[start] and not answer.words[0].capital)
    wandered = len(before) > _DESCRIBING or reply.keys[before[0]] in lexicon.ADJECTIVES
    return before[0] if listed or wandered else None


def _describes(start: int, found: Mention, reply: Reply) -> bool:
    passage, before = reply.passage, reply.words[start - 1]
    if before.kind is Kind.TITLE or before.key in lexicon.ROLES or before.key in lexicon.RELATIVES:
        return not passage.opens_sentence(start) and passage.gaps[start].strip() in ("", ",", ".")
    if not passage.joined(start) or ("the" in passage.gaps[start] and before.key != "of"):
        return False
    if before.key == "of":
        return start >= 2 and reply.words[start - 2].kind in (Kind.SORT, Kind.TITLE)
    return before.kind is not Kind.FUNCTION and (before.capital or not before.lower.endswith("ed"))


def _lies_in(before: list[int], start: int, found: Mention, reply: Reply) -> bool:
    """Whether a smaller place comes before the answer that holds it: "in Gettysburg, Pennsylvania"."""
    passage = reply.passage
    placed = passage.key(reply.begin - 1) in _PLACE_WORDS or "where" in reply.given
    linked = passage.gaps[start].strip() == "," or passage.key(start - 1) == "in"
    one_name = all(passage.joined(i) and reply.keys[i] != "and" for i in range(before[0] + 1, start))
    numbered = any(each.style for each in reply.words[before[0] : found.end])
    return placed and linked and one_name and not numbered and start - before[0] <= _DESCRIBING
