"""Finds a person, place or thing under a shorter or fuller name, and tells it from another like it."""

from collections.abc import Iterator

from harness.matching import lexicon
from harness.matching.context import Mention, ReplyContext
from harness.matching.phrases import in_order, reordered
from harness.matching.tokens import Kind, Token, Tokens, misspelt_name, one_is_feminine, same_word, token

_DESCRIPTIONS = lexicon.ROLES | lexicon.ADJECTIVES | lexicon.RELATIVES
_EPITHET_LINKS = ("of", "in", "at", "from", "on", "during", "near", "by", "with", "as")
_PEOPLE_OF = {a.lower(): b.lower() for pair in lexicon.PEOPLES for a, b in (pair, pair[::-1])}
_LONGEST_NAME = 6


def _is_person(answer: Tokens, reply: ReplyContext) -> bool:
    first = answer.words[0]
    titled = first.kind is Kind.TITLE and first.key != "saint"
    return titled or reply.asks_who or first.lower in lexicon.GIVEN_NAMES or first.lower in lexicon.GO_FIRST


def people(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """A surname, alone or with given names that agree."""
    if answer.key(len(answer.words) - 3) == "and" == answer.key(2) and reply.asks_who | reply.cloze:
        yield from reordered(answer, reply, [1, len(answer.words) - 1])  # Lewis and Clark.
    *given, surname = _personal_name(answer) or answer.words[:1]
    if not given or not _is_person(answer, reply):
        return
    bare = reply.places(given[0]) if given[0].lower in lexicon.GO_FIRST else []
    for i in reply.places(surname):
        start = _name_start(reply, i)
        said = _initials_apart([x for x in reply.words[start:i] if x.lower not in lexicon.NAME_PARTICLES])
        fewer, more = sorted((said, _initials_apart(given)), key=len)
        # One given name may be any of the other's. Two or more must agree in order.
        pairs = [(fewer[0], each) for each in more] if len(fewer) == 1 else zip(fewer, more, strict=False)
        if said and (all if fewer[1:] else any)(_same_given_name(*pair) for pair in pairs):
            # Nothing shows whether John Quincy Adams is John Adams, as Thomas Alva Edison is Thomas Edison.
            yield Mention(start, i + 1, "another form of", unsure=len(fewer) != len(more))
        elif said:
            yield Mention(start, i + 1, fault="a different name from")
            return
        bare = [*bare, i] if not said else bare
    for i in bare:
        continues = reply.tokens.joined(i + 1) and reply.tokens.named(i + 1) and reply.words[i + 1].capital
        name = reply.tokens.named(i) or (
            _name_start(reply, i) == reply.begin and surname.kind is Kind.CONTENT
        )
        if name and i in reply.new and not continues:
            yield Mention(i, i + 1, "short for")


def peoples(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """The people for their country, or the reverse: "by the French" for "France"."""
    name = [each for each in answer.words if lexicon.GENERICS.get(each.key) != "empire"]
    other = len(name) == 1 and (_PEOPLE_OF.get(name[0].lower) or _PEOPLE_OF.get(name[0].key))
    for i in reply.new if other else ():
        if other in (reply.words[i].key, reply.words[i].lower) and not _describes_next(i, reply):
            yield Mention(i, i + 1, "the same country as")


def _describes_next(i: int, reply: ReplyContext) -> bool:
    return reply.tokens.joined(i + 1) and reply.words[i + 1].kind in (Kind.CONTENT, Kind.TITLE)


def _personal_name(answer: Tokens) -> list[Token]:
    """The given names and surname, or nothing if the reference is more than one plain name."""
    name: list[Token] = []
    cased = any(each.capital for each in answer.words)
    for i, each in enumerate(answer.words):
        particle = name and each.lower in lexicon.NAME_PARTICLES and i < len(answer.words) - 1
        if (each.kind is Kind.TITLE and not name) or each.key in ("junior", "senior") or particle:
            continue
        plain = each.kind not in (Kind.FUNCTION, Kind.NUMBER) and each.capital == cased
        initial = len(each.lower) == 1 and each.capital and i < len(answer.words) - 1
        if not (plain or initial) or (name and (not answer.joined(i) or "the" in answer.gaps[i].lower())):
            return []
        name.append(each)
    return name if len(name) <= _LONGEST_NAME else []


def _name_start(reply: ReplyContext, surname: int) -> int:
    start, tokens = surname, reply.tokens
    while start > surname - _LONGEST_NAME and tokens.joined(start) and "the" not in tokens.gaps[start]:
        before = reply.words[start - 1]
        part = tokens.named(start - 1) and before.key not in _DESCRIPTIONS and not before.text.endswith("'s")
        initial = len(before.lower) == 1 and before.capital
        if not (part or initial or before.lower in lexicon.NAME_PARTICLES):
            break
        start -= 1
    return start


def _initials_apart(names: list[Token]) -> list[Token]:
    parts = (x.lower.upper() if x.acronym and not x.lower[3:] else [x.text] for x in names)
    return [token(each) for part in parts for each in part]


def _same_given_name(a: Token, b: Token) -> bool:
    short, long = sorted((a.lower, b.lower), key=len)
    if short == long[0] or same_word(a, b) or misspelt_name(a, b, vouched=True):
        return True
    clipped = len(short) >= 3 and len(long) > len(short) + 2 and long.startswith(short.removesuffix("e"))
    known = short in lexicon.GIVEN_NAMES and lexicon.GIVEN_NAMES[short] == lexicon.GIVEN_NAMES.get(long)
    return known or (clipped and not (len(short) > 3 and one_is_feminine(short, long)))


def shortened(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """The name without the words that can go unsaid: Hastings, Alexander, Baltimore."""
    words = answer.words
    new = [each for each in words if each.stem not in reply.given]
    if len(new) == 1 and new[0].style and [new[0].key] == reply.keys[reply.begin :]:
        yield Mention(reply.begin, len(reply.words), "short for")  # "The fourth", to "Which crusade?"
    for start, end in dict.fromkeys(_cores(answer, reply)):
        core = answer[start:end]
        kinds = (Kind.CONTENT, Kind.NUMBER) if words[0].kind is Kind.GENERIC else (Kind.CONTENT,)  # Rule 56
        telling = any(each.kind in kinds and each.stem not in reply.given for each in core.words)
        if end - start == len(words) or not telling or any(x.key in lexicon.BINDING for x in words[:start]):
            continue
        for found in in_order(core, reply):
            # A lone word must be the name, unlike "black" for Black Sea or "French" in "French king".
            common = core.words[0].capital and not reply.tokens.named(found.start) and len(reply.new) > 2
            describes = core.words[0].lower in lexicon.ADJECTIVES and _describes_next(found.start, reply)
            if core.words[1:] or not (common or describes):
                yield _checked(found, words[:start], words[end:], reply)
        if core.words[1:]:
            yield from people(core, reply)


def _cores(answer: Tokens, reply: ReplyContext) -> Iterator[tuple[int, int]]:
    def needless(word: Token) -> bool:
        if word.kind in (Kind.FUNCTION, Kind.TITLE, Kind.GENERIC) or word.key in lexicon.ROLES:
            return True
        return word.stem in reply.given and not word.unspaced and not (reply.cloze and word.capital)

    words, start = answer.words, answer.content[0]
    for end in (len(words), _name_end(answer, start, reply)):
        first = next((i for i in range(start, end) if not needless(words[i])), end)
        last = next((i for i in range(end, first, -1) if not needless(words[i - 1])), end)
        yield from ((start, end), (first, end))
        # Stephen King is not Stephen, nor Mexico City Mexico.
        if answer.key(last) not in (("king", "city") if last - first == 1 else ("king",)):
            yield first, last
    lone = not words[-1].capital and len(reply.new) == 1  # "Yen" for the Japanese yen.
    if words[start].lower in lexicon.ADJECTIVES and len(words) - start > (1 if lone else 2):
        yield start + 1, len(words)
    # A description before a name: "the English rock band the Outfield".
    first = next((i for i in range(len(words), 0, -1) if not words[i - 1].capital), 0)
    link = answer.key(first - 1)
    described = words[first - 1].kind is Kind.CONTENT or not any(each.capital for each in words[:first])
    # To "where", the town will do for a place in it, unless the reply names another place first.
    town = link == "in" and reply.asks_place and reply.places(words[-1])[:1] == reply.new[:1]
    if first and not reply.cloze and link not in ("and", *lexicon.NAME_PARTICLES) and (described or town):
        yield first, len(words)


def _name_end(answer: Tokens, start: int, reply: ReplyContext) -> int:
    """Where a name ends and its place, epithet or explanation begins."""
    words = answer.words
    listed = any(each.key == "and" for each in words) or words[-1].style
    for i in range(start + 1, len(words)):
        if "," in answer.gaps[i]:
            return i if words[i].kind is Kind.FUNCTION or (words[i].capital and not listed) else len(words)
        if not (words[i - 1].capital or words[i - 1].style):
            break
        names = sum(each.kind in (Kind.CONTENT, Kind.NUMBER) for each in words[start:i])
        linked = words[i].key in _EPITHET_LINKS or " the " in answer.gaps[i].lower()
        epithet = linked and (names > 1 or (names and (words[i].key != "of" or _is_person(answer, reply))))
        if (epithet and answer.joined(i)) or (i > 1 and words[i].key in ("junior", "y")):
            return i
    return len(words)


def _checked(found: Mention, before: list[Token], after: list[Token], reply: ReplyContext) -> Mention:
    """Faults a mention with other words in place of those left out: Treaty of Paris, Siege of Paris."""
    tokens = reply.tokens
    left = found.start - 1 - (tokens.key(found.start - 1) == "of")
    if before and tokens.joined(found.start) and left >= reply.begin and _replaces(left, before, reply):
        return Mention(left, found.end, fault="a different name from")
    right = found.end + (tokens.key(found.end) == "of")
    if after and after[0].capital and tokens.named(right) and tokens.gaps[right].strip() == ",":
        # Without a map, Paris, France cannot be told from Vancouver, Canada. An abbreviation passes.
        if reply.foreign(right) and len(reply.keys[right]) > 3 and after[0].kind is Kind.CONTENT:
            return Mention(found.start, right + 1, fault="perhaps a different place from", unsure=True)
    elif after and tokens.joined(right) and tokens.joined(found.end) and _replaces(right, after, reply):
        return Mention(found.start, right + 1, fault="a different name from")
    return Mention(found.start, found.end, "short for")


def _replaces(i: int, omitted: list[Token], reply: ReplyContext) -> bool:
    said = reply.words[i]
    if said.kind is Kind.FUNCTION or said.acronym or any(same_word(each, said) for each in omitted):
        return False
    if said.kind is Kind.GENERIC:
        sorts = {lexicon.GENERICS[each.key] for each in omitted if each.kind is Kind.GENERIC}
        return bool(sorts) and lexicon.GENERICS[said.key] not in sorts
    if said.unspaced:
        return said.kind is Kind.CONTENT and i > reply.begin and len(omitted[0].text) == 1
    if said.lower in lexicon.ADJECTIVES:
        return any(each.lower in lexicon.ADJECTIVES for each in omitted)
    names = any(each.capital and each.kind in (Kind.CONTENT, Kind.GENERIC) for each in omitted)
    term = omitted[0].key in lexicon.CLASSES and said.key in lexicon.CLASSES  # The ulnar nerve or artery.
    return (term or (names and reply.tokens.named(i))) and said.stem not in reply.accepted
