"""Finds the answer's words in another order, and answers that a reply words in its own way."""

import re
from collections.abc import Iterator
from itertools import pairwise

from harness.matching import lexicon
from harness.matching.answers import content
from harness.matching.passages import Passage
from harness.matching.people import has_given_name, is_person
from harness.matching.replies import Mention, Reply
from harness.matching.words import Kind, Word, same

_OPPOSITES = [
    lexicon.DIRECTIONS,
    {"left", "right"},
    {"inner", "outer"},
    {"male", "female"},
    {"positive", "negative"},
    {"increase", "decrease"},
    {"high", "low"},
    {"old", "new"},
    {"small", "large"},
    {"am", "pm"},
    {"c", "f"},
    {"red", "green", "blue", "yellow", "black", "white"},
]
_ASKS_ALL = re.compile(r"\b(?:two|three|four|five|both|all)\b", re.IGNORECASE)
_ASKS_PLACE = re.compile(r"\b(?:where|city|town)\b", re.IGNORECASE)
# Half of a compound's name says nothing: dioxide, acid.
_CHEMICAL = re.compile(r"acid|\w+(?:[xrmdfhn]ide|[fhrn]ate)")
_BINDING = lexicon.BINDING | lexicon.ADJECTIVES
_MOST_WORDS = 30
_ENOUGH = 0.6


def reordered(answer: Passage, reply: Reply) -> Iterator[Mention]:
    """All the words, close together: "Second World War", "Zedong Mao", a list in another order."""
    places = content(answer)
    yield from _together([answer.words[i] for i in places], answer, reply)
    if len(places) > 3 and any(each.key == "and" for each in answer.words) and _is_name(answer):
        # Several people go by their surnames: Lewis and Clark.
        last = [i for i in places if not (answer.joined(i + 1) and answer.key(i + 1) != "and")]
        if 2 * len(last) <= len(places) and (is_person(answer, reply) or has_given_name(answer[-2:])):
            yield from _together([answer.words[i] for i in last], answer, reply, "short for")


def _together(
    wanted: list[Word], answer: Passage, reply: Reply, how: str = "the same words as"
) -> Iterator[Mention]:
    if not 1 < len(wanted) <= _MOST_WORDS or not all(map(reply.places, wanted)):
        return
    listed = _is_list(answer)
    if wanted[0].chinese and not listed:
        return
    described = not reply.cloze and not all(each.capital or each.style for each in wanted)
    slack = 8 * len(wanted) if listed and not reply.cloze else 2 * len(wanted) if described else 0
    for anchor in min(map(reply.places, wanted), key=len):
        places = {min(reply.places(each), key=lambda i: abs(i - anchor)) for each in wanted}
        start, end = min(places), max(places) + 1
        if end - start > 3 * len(wanted) + slack or len(places) < len({each.key for each in wanted}):
            continue
        others = [i for i in range(start, end) if i not in places]
        extra = sum(reply.words[i].kind is not Kind.FUNCTION for i in others)
        links = {reply.keys[i] for i in others}
        one_name = "and" not in links and all(map(reply.passage.joined, range(start + 1, end)))
        inverted = end - start == len(wanted) and not any(each.style for each in wanted)
        if extra <= slack and not links & {"or", "not"} and (listed or described or one_name or inverted):
            yield Mention(start, end, how)


def reworded(answer: Passage, reply: Reply) -> Iterator[Mention]:
    """Most of a descriptive answer's words, or a brief reply that is a telling part of the answer."""
    wanted = [answer.words[i] for i in content(answer)]
    if reply.cloze or not 1 < len(wanted) <= _MOST_WORDS or wanted[0].chinese:
        return
    new = [each for each in wanted if each.stem not in reply.given]
    found = [each for each in new if reply.places(each)]
    missing = [each for each in new if not reply.places(each)]
    telling = (Kind.CONTENT, Kind.NUMBER) if missing else (Kind.CONTENT, Kind.NUMBER, Kind.TITLE)
    if not any(each.kind in telling for each in found) or _contradicted(missing, reply):
        return
    if len(found) == 1 and _half_a_term(answer, found[0], missing, reply):
        return
    places = [reply.places(each)[0] for each in found]
    start, end = min(places), max(places) + 1
    if len(reply.news) <= len(new) and all(any(same(a, reply.words[i]) for a in found) for i in reply.news):
        if _telling_part(answer, found, missing, reply):
            yield Mention(start, end, "part of")
    elif not (_is_name(answer) or _is_list(answer) or any(each.style for each in missing)):
        if len(found) >= _ENOUGH * len(new):
            yield Mention(start, end, "most of")
        elif wanted[-1] in found and len(missing) <= 2:
            yield from _bare_noun(answer, reply)


def _half_a_term(answer: Passage, said: Word, missing: list[Word], reply: Reply) -> bool:
    """Whether this one word names something else without its neighbour: carbon dioxide, New York."""
    i = answer.words.index(said)
    if said.style:  # Episode 4 is not season 4.
        before = reply.places(said)[0] - 1
        counted = reply.passage.joined(before + 1) and before in reply.news and reply.passage.short
        return i > 0 and counted and reply.passage.gaps[before + 1] == " "
    if answer.joined(i + 1) and answer.words[i + 1] in missing:
        if answer.words[-1].key in lexicon.CLASSES:
            return False
        # A town stands for its team, or for itself with its state: Boston Celtics, Portland Oregon.
        town = said.capital and said.key not in lexicon.NAME_CHANGERS | lexicon.DIRECTIONS
        return not (town and ((_is_team(answer) and reply.asks_who) or _ASKS_PLACE.search(reply.question)))
    if answer.joined(i) and missing == [answer.words[i - 1]]:
        contrasted = any(missing[0].key in group for group in (lexicon.NAME_CHANGERS, *_OPPOSITES))
        return contrasted or bool(_CHEMICAL.fullmatch(said.key))
    # The name is what matters in "the coast of Queensland".
    return answer.key(i + 1) == "of" and not said.capital and any(each.capital for each in missing)


def _is_team(answer: Passage) -> bool:
    return answer.words[-1].lower != answer.words[-1].key and not has_given_name(answer)


def _bare_noun(answer: Passage, reply: Reply) -> Iterator[Mention]:
    """Finds "a hoax" for "an elaborate hoax". With another word before it, the noun is something else."""
    if answer.words[-1].capital or any(each.key == "of" or each.lower in _BINDING for each in answer.words):
        return
    for i in reply.places(answer.words[-1]):
        if not reply.passage.joined(i) or reply.words[i - 1].kind is Kind.FUNCTION:
            yield Mention(i, i + 1, "the key word of")


def _commas(answer: Passage) -> bool:
    return any("," in gap or "、" in gap for gap in answer.gaps[1:-1])


def _is_list(answer: Passage) -> bool:
    return _commas(answer) or any(each.key in lexicon.CONJUNCTIONS for each in answer.words)


def _is_name(answer: Passage) -> bool:
    return all(answer.words[i].capital or answer.words[i].style for i in content(answer))


def _telling_part(answer: Passage, found: list[Word], missing: list[Word], reply: Reply) -> bool:
    """A first name alone, "Henry" for Henry VII and "York" for New York leave out what matters."""
    if any(each.key in lexicon.BINDING for each in missing):
        return False
    if any(each.key == "and" for each in answer.words) and (
        _ASKS_ALL.search(reply.question) or _commas(answer)
    ):
        return False
    for first, second in pairwise(answer.words):
        changed = first.key in lexicon.NAME_CHANGERS and first in missing and second in found
        if changed or (first.capital and first in found and second.style and second in missing):
            return False
    if not _is_name(answer) or _is_list(answer):
        return True
    # What follows "of" says whose a thing is, not what it is: the Bank of England.
    if answer.key(answer.words.index(found[0]) - 1) == "of" or answer.key(len(answer.words) - 1) == "city":
        return False
    if len(found) > 1 or not missing:
        return True
    return not found[0].style and (_is_team(answer) or not reply.asks_who)


def _contradicted(missing: list[Word], reply: Reply) -> bool:
    return any(
        each.key in group and any(key in group and key not in reply.given for key in reply.keys)
        for each in missing
        for group in _OPPOSITES
    )
