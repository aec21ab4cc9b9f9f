"""Finds a reference's words in a reply: in their order, in another order, or in part."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from harness.matching import lexicon
from harness.matching.context import Mention, ReplyContext
from harness.matching.tokens import Kind, Token, Tokens

_ASKS_ALL = re.compile(r"(?i)\b(?:two|three|four|five|both|all)\b")
_MOST_STARTS, _MOST_WORDS = 400, 30
_MOST_MISSING = 2 / 3  # Of a description's words, for each that is found.


def in_order(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """All the words in their order, whatever their endings, spacing or abbreviation."""
    first, keys = answer.words[0], [each.key for each in answer.words]
    for start in [i for i, key in enumerate(reply.keys) if key == first.key][:_MOST_STARTS]:
        if reply.keys[start : start + len(keys)] == keys and _meant(answer, reply, start):
            yield Mention(start, start + len(keys))
    for start in islice(reply.starting_like(first), _MOST_STARTS):
        if (found := _align(answer, reply, start)) and found.how and _meant(answer, reply, start):
            yield found


def _meant(answer: Tokens, reply: ReplyContext, start: int) -> bool:
    """Tells the answers "US", "May" and "The Who" from the small words that they look like."""
    wanted, said, alone = answer.words[0], reply.words[start], not reply.tokens.joined(start + 1)
    small = said.kind is Kind.FUNCTION or said.lower == "may" or len(said.lower) == 1
    if answer.words[1:] or not small or said.unspaced or said.style:
        return bool(answer.words[1:]) or not (wanted.acronym and said.text.islower() and reply.new[1:])
    if start == reply.begin and not wanted.acronym:
        return alone or said.lower == "may"
    marked = not reply.tokens.opens_sentence(start) if said.capital else alone
    return marked and said.capital == wanted.capital


def _align(answer: Tokens, reply: ReplyContext, start: int) -> Mention | None:
    wanted, said, i, j, how = answer.words, reply.words, 0, start, ""
    while i < len(wanted):
        if j >= len(said):
            return None
        # A name may be spelt more freely where the word beside it agrees.
        beside = [i + n for n in (-1, 1) if answer.key(i + n) == reply.tokens.key(j + n) != ""]
        vouched = any(wanted[each].kind in (Kind.CONTENT, Kind.NUMBER) for each in beside)
        initial = said[j].text == wanted[i].text[0] and reply.tokens.gaps[j + 1][:1] == "."  # E. coli
        # Text pasted from a page loses the space after a link: "by Rich Mullinsand recorded".
        glued = said[j].lower.removeprefix(wanted[i].lower) in lexicon.FUNCTION_WORDS - {said[j].lower}
        if reply.says(wanted[i], j, vouched=vouched):
            steps, how = (1, 1), how or ("another spelling of" if wanted[i].key != said[j].key else "")
        elif wanted[i].lower[0] != said[j].lower[0]:
            return None
        elif vouched and answer.named(i) and (glued if i else initial):
            steps, how = (1, 1), "another spelling of"
        elif count := _made_of(
            wanted[i], said[j : j + 10], wanted[i].acronym and (said[j].capital or len(wanted[i].lower) > 2)
        ):
            steps, how = (1, count), "another form of"
        elif count := _made_of(said[j], wanted[i : i + 10], said[j].acronym or reply.tokens.uncased):
            steps, how = (count, 1), "another form of"
        else:
            return None
        i, j = i + steps[0], j + steps[1]
    return Mention(start, j, how)


def _made_of(whole: Token, parts: list[Token], acronym: bool) -> int:
    """How many of `parts` make up `whole`, run together (Samudra Gupta) or by their initials (NATO)."""
    text, initials = "", ""
    for count, part in enumerate(parts, start=1):
        if count > 1 and part.style != "digits" and whole.key in (text + part.lower, text + part.key):
            return count
        text += part.lower
        link = part.key in ("of", "and", "for")
        if not link or whole.lower.startswith(initials + part.lower[0]):
            counts = link or part.kind not in (Kind.FUNCTION, Kind.NUMBER)
            initials += part.lower[0] if counts else "?"
        if acronym and initials == whole.lower and (whole.acronym or count > 2):
            return count
        if not (whole.lower.startswith(text) or whole.lower.startswith(initials)):
            break
    return 0


def as_sequence(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """Exactly the reference's items, in their order, with only such words as "then" between them."""
    wanted = [x.key if x.style else x.lower for x in answer.words if x.key not in ("and", "then")]
    names = [each.key if each.style else each.lower for each in reply.words]
    # A reply may repeat the items as they were given before it orders them.
    if places := [i for i, name in enumerate(names) if name in wanted][-len(wanted) :]:
        start, end = places[0], places[-1] + 1
        near = range(start, end) if len(names) > len(places) + 1 else range(len(names))
        added = [i for i in near if i not in places and reply.words[i].kind is Kind.CONTENT]
        # One word more is an item too many. Several are remarks: "followed by".
        same = [names[i] for i in places] == wanted and len(added) != 1
        yield Mention(start, end, fault="" if same else "not the same items in the same order as")


def reordered(answer: Tokens, reply: ReplyContext, places: Sequence[int] = ()) -> Iterator[Mention]:
    """The words at `places` close together: "Second World War", "Zedong Mao", a list in another order."""
    places = places or answer.content
    wanted, listed = [answer.words[i] for i in places], answer.is_list
    if not 1 < len(wanted) <= _MOST_WORDS or (wanted[0].unspaced and not listed):
        return
    described = not reply.cloze and not all(each.capital or each.style for each in wanted)
    slack = len(wanted) * (8 if listed and not reply.cloze else 2 if described else 0)
    for anchor in min(map(reply.places, wanted), key=len):
        found = [min(reply.places(each), key=lambda i: abs(i - anchor)) for each in wanted]
        start, end = min(found), max(found) + 1
        others = [reply.words[i] for i in range(start, end) if i not in found]
        extra = sum(each.kind is not Kind.FUNCTION for each in others)
        links = {each.key for each in others} - {each.key for each in answer.words}
        if extra > slack or links & {"or", "not"} or (others and start < reply.begin):
            continue
        # The same frame with its words swapped: "season 5, episode 3", "from Rome to Milan".
        frame, numbers = _frame(reply.words[start:end]), [i for i in found if reply.words[i].style]
        swapped = numbers != sorted(numbers) if numbers else found != sorted(found) and len(frame) > 2
        same_frame = frame == _frame(answer.words[places[0] : places[-1] + 1])
        if swapped and same_frame and (not listed or (numbers and described)):
            yield Mention(start, end, fault="in a different order from")
        elif listed or described or not others or all(map(reply.tokens.joined, range(start + 1, end))):
            yield Mention(start, end, "the same words as", unsure=bool(extra))


def _frame(words: list[Token]) -> list[str | bool]:
    return [
        each.key.replace("into", "to") if each.kind is Kind.FUNCTION else bool(each.style) for each in words
    ]


def in_part(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """Most of a description's words, or a brief reply that is a telling part of the reference."""
    words, content = answer.words, answer.content
    if reply.cloze or not 1 < len(content) <= _MOST_WORDS or words[content[0]].unspaced:
        return
    found = [i for i in content if words[i].stem not in reply.given and reply.places(words[i])]
    unsaid = [i for i in content if not reply.places(words[i])]
    missing = [words[i] for i in unsaid if words[i].stem not in reply.given]
    telling = any(words[i].kind in (Kind.CONTENT, Kind.NUMBER) or not missing for i in found)
    binding = any(x.style or len(x.text) == 1 or x.key in lexicon.BINDING for x in missing)
    if not telling or binding or any(_replaced(answer, i, reply) for i in unsaid):
        return
    name = all(words[i].capital or words[i].style or answer.gaps[i] == "-" for i in content)
    if all(any(reply.says(words[i], j) for i in found) for j in reply.new):
        enough = not missing or _telling(answer, found, name, reply)
    else:
        enough = not name and len(missing) <= len(found) * (0 if answer.is_list else _MOST_MISSING)
    # A description may lose its adjectives, as a term may not: "an elaborate hoax", "myocardial infarction".
    described = answer.gaps[0].lower() in ("a ", "an ") or content[0] > 0
    if described and found == [len(words) - 1] and len(missing) < 3 and not (name or answer.is_list):
        enough = answer.key(found[0] - 1) not in lexicon.OPPOSITES
    if enough:
        places = [reply.places(words[i])[0] for i in found]
        yield Mention(min(places), max(places) + 1, "part of", unsure=bool(missing))


def _replaced(answer: Tokens, i: int, reply: ReplyContext) -> bool:
    """Words may be left out, but word `i` may not be replaced: "sodium chloride", "potassium chloride"."""
    content = answer.content
    at = content.index(i)
    for neighbour in content[max(at - 1, 0) : at] + content[at + 1 : at + 2]:
        slots = [place + i - neighbour for place in reply.places(answer.words[neighbour])]
        filled = [j for j in slots if j in reply.new and reply.foreign(j)]
        if slots and filled == slots and all(reply.tokens.joined(j + (i < neighbour)) for j in slots):
            return True
    return False


def _telling(answer: Tokens, found: list[int], name: bool, reply: ReplyContext) -> bool:
    """Whether a part of the reference names what the whole does, unlike "York", "acid" or a first name."""
    words, first = answer.words, found[0]
    changers = lexicon.NAME_CHANGERS | lexicon.DIRECTIONS
    if any(each.key == "and" for each in words):
        return not (_ASKS_ALL.search(reply.question) or "," in "".join(answer.gaps))
    # What follows "of" says whose a thing is, not what it is: the Bank of England.
    if answer.key(first - 1) in changers or (name and answer.key(first - 1) == "of"):
        return False
    if name and reply.asks_who:  # A team goes by its town or by its name: Boston Celtics.
        team = words[-1].lower == words[-1].key + "s" and words[found[-1]].key not in changers
        return team or (len(found) > 1 and found[-1] == len(words) - 1)
    if found[1:] or (words[-1].key in lexicon.CLASSES and first < len(words) - 1):
        return True
    # A town needs no state: Portland Oregon.
    town = reply.asks_place and words[-1].kind is Kind.CONTENT and words[first].key not in changers
    if answer.joined(first + 1) or words[first].capital:
        plural = words[first].lower == words[first].key + "s"
        return words[first].capital and (
            town if answer.joined(first + 1) else plural or not name or not answer.joined(first)
        )
    return False
