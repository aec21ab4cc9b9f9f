"""Finds a reference's words in a reply: in order, reordered, in part, or as a shorter or fuller name."""

import re
from collections.abc import Iterator
from itertools import islice

from harness.matching import lexicon
from harness.matching.context import OTHER_FORM, Mention, ReplyContext
from harness.matching.tokens import Kind, Token, Tokens, misspelt_name, one_is_feminine, same_word, token

_ASKS_ALL = re.compile(r"(?i)\b(?:two|three|four|five|both|all)\b")
_ASKS_OCCUPATION = re.compile(r"(?i)\bwhich (?:\S+ ){0,3}\w{3,}(?:(?<!ord)er|or|ist|ian|man|ess)\b")
_DESCRIPTIONS = lexicon.ROLES | lexicon.ADJECTIVES | lexicon.RELATIVES
_EPITHET_LINKS = ("of", "in", "at", "from", "on", "during", "near", "by", "with", "as")
_PEOPLE_OF = {a.lower(): b.lower() for pair in lexicon.PEOPLES for a, b in (pair, pair[::-1])}
_MOST_STARTS, _MOST_WORDS, _LONGEST_NAME = 400, 30, 6
_MOST_MISSING = 2 / 3  # Of a description's words, for each that is found.


def in_order(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """All the words in their order, whatever their endings, spacing or abbreviation."""
    first, keys = answer.words[0], [each.key for each in answer.words]
    for start in [i for i, key in enumerate(reply.keys) if key == first.key][:_MOST_STARTS]:
        if reply.keys[start : start + len(keys)] == keys and _meant(answer, reply, start):
            yield Mention(start, start + len(keys))
    for start in islice(reply.starting_like(first), _MOST_STARTS):
        found = _align(answer, reply, start)
        if found and found.how and (found.end - start > 2 * len(keys) or _meant(answer, reply, start)):
            yield found


def _meant(answer: Tokens, reply: ReplyContext, start: int) -> bool:
    """Tells the answers "US", "May" and "The Who" from the small words that they look like."""
    wanted, said, alone = answer.words[0], reply.words[start], not reply.tokens.joined(start + 1)
    small = said.kind is Kind.FUNCTION or said.lower == "may" or len(said.lower) == 1
    if answer.words[1:] or not small or said.unspaced or said.style:
        return len(answer.words) > 1 or not (wanted.acronym and not said.capital and 1 < len(reply.new) < 5)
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
        telling = said[j].capital or len(wanted[i].lower) > 2  # "US" is not "until spring".
        if reply.says(wanted[i], j, vouched=vouched):
            steps, how = (1, 1), how or ("another spelling of" if wanted[i].key != said[j].key else "")
        elif wanted[i].lower[0] != said[j].lower[0]:
            return None
        elif vouched and answer.named(i) and (glued if i else initial):
            steps, how = (1, 1), "another spelling of"
        elif count := _made_of(wanted[i], said[j : j + 10], wanted[i].acronym and telling):
            steps, how = (1, count), OTHER_FORM
        elif count := _made_of(said[j], wanted[i : i + 10], said[j].acronym or reply.tokens.uncased):
            steps, how = (count, 1), OTHER_FORM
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
            # Four initials rarely agree by chance, so there any word may give one: first in, first out.
            counts = link or part.kind not in (Kind.FUNCTION, Kind.NUMBER) or len(whole.lower) > 3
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
        bare = len(reply.tokens.content) == len(names) and ":" not in reply.text
        added = [i for i in reply.tokens.content if i not in places and (bare or start < i < end)]
        if not bare and all(reply.words[i].capital for i in places):  # Among names, only a name is an item.
            added = [i for i in added if reply.words[i].capital]
        # In a sentence, one word more is an item too many, and several are remarks: "followed by".
        same = [names[i] for i in places] == wanted and not (added if bare else len(added) == 1)
        yield Mention(start, end, fault="" if same else "not the same items in the same order as")


def reordered(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """All the words close together: "Second World War", "Zedong Mao", a list in another order."""
    places, listed, wanted = answer.content, answer.is_list, [answer.words[i] for i in answer.content]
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
        if links & lexicon.CLAUSE_OPENERS and not listed and len(wanted) == 2:
            yield Mention(start, end, fault="not one phrase like", unsure=True)
            continue
        # The same frame with its words swapped: "season 5, episode 3", "from Rome to Milan".
        frame, numbers = _frame(reply.words[start:end]), [i for i in found if reply.words[i].style]
        swapped = numbers != sorted(numbers) if numbers else found != sorted(found) and len(frame) > 2
        same_frame = frame == _frame(answer.words[places[0] : places[-1] + 1])
        keys = [each.key for each in wanted]
        operands = [i for i, key in zip(found, keys, strict=True) if keys.count(key) == 1]
        inverted = " / " in answer.gaps and described and operands != sorted(operands)
        ordered = numbers and described if listed else described or any(frame)
        if inverted or (swapped and same_frame and ordered):
            yield Mention(start, end, fault="in a different order from")
        elif listed or described or not others or all(map(reply.tokens.joined, range(start + 1, end))):
            yield Mention(start, end, "the same words as", unsure=bool(extra))


def _frame(words: list[Token]) -> list[str | bool]:
    return [x.key.replace("into", "to") if x.kind is Kind.FUNCTION else bool(x.style) for x in words]


def in_part(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """Most of a description's words, or a brief reply that is a telling part of the reference."""
    words, content = answer.words, answer.content
    if reply.cloze or not 1 < len(content) <= _MOST_WORDS or words[content[0]].unspaced:
        return
    found = [i for i in content if words[i].stem not in reply.given and reply.places(words[i])]
    missing = [words[i] for i in content if words[i].stem not in reply.given and not reply.places(words[i])]
    telling = any(words[i].kind in (Kind.CONTENT, Kind.NUMBER) or not missing for i in found)
    binding = any(x.style or len(x.text) == 1 or x.key in lexicon.BINDING for x in missing)
    if not telling or binding or replaces_a_word(answer, reply):
        return
    name = all(words[i].capital or words[i].style or answer.gaps[i] == "-" for i in content)
    items = answer.is_list and (any(x.capital for x in missing) or not any(words[i].capital for i in found))
    if all(any(reply.says(words[i], j) for i in found) for j in reply.new):
        enough = not missing or _telling(answer, found, name, reply)
    else:
        enough = not name and len(missing) <= len(found) * (0 if items else _MOST_MISSING)
    # A description may lose its adjectives, as a term may not: "an elaborate hoax", "myocardial infarction".
    described = answer.gaps[0].lower() in ("a ", "an ") or content[0] > 0
    if described and found == [len(words) - 1] and len(missing) < 3 and not (name or answer.is_list):
        enough = answer.key(found[0] - 1) not in (*lexicon.OPPOSITES, "of")
    if enough:
        places = [reply.places(words[i])[0] for i in found]
        yield Mention(min(places), max(places) + 1, "part of", unsure=bool(missing))


def replaces_a_word(answer: Tokens, reply: ReplyContext) -> bool:
    """Words may be left out, but not replaced: "sodium chloride", "potassium chloride"."""
    return any(_replaced(answer, i, reply) for i in answer.content if not reply.places(answer.words[i]))


def _replaced(answer: Tokens, i: int, reply: ReplyContext) -> bool:
    content = answer.content
    at = content.index(i)
    for neighbour in content[max(at - 1, 0) : at] + content[at + 1 : at + 2]:
        slots = [place + i - neighbour for place in reply.places(answer.words[neighbour])]
        filled = [j for j in slots if j in reply.new and reply.foreign(j)]
        gaps = [k + 1 for j in filled for k in range(*sorted((j, j + neighbour - i)))]
        if slots and filled == slots and all(map(reply.tokens.joined, gaps)):
            return True
    return False


def _telling(answer: Tokens, found: list[int], name: bool, reply: ReplyContext) -> bool:
    """Whether a part of the reference names what the whole does, unlike "York", "acid" or a first name."""
    words, first = answer.words, found[0]
    changers = lexicon.NAME_CHANGERS | lexicon.DIRECTIONS
    if any(each.key == "and" for each in words):
        return not (_ASKS_ALL.search(reply.question) or "," in "".join(answer.gaps))
    # What follows "of" says whose a thing is: the Bank of England. KeyError and iPhone 15 Pro are one name.
    whole = "" in answer.gaps[1:-1] or (words[found[-1]].style and words[found[-1] + 1 :])
    if whole or answer.key(first - 1) in changers or (name and answer.key(first - 1) == "of"):
        return False
    if name and reply.asks_who:  # A team goes by its town or by its name: Boston Celtics.
        team = words[-1].lower == words[-1].key + "s" and words[found[-1]].key not in changers
        return team or (len(found) > 1 and found[-1] == len(words) - 1)
    if found[1:] or (words[-1].key in lexicon.CLASSES and first < len(words) - 1):
        return True
    # A town needs no state: Portland Oregon.
    town = reply.asks_place and words[-1].kind is Kind.CONTENT and words[first].key not in changers
    last = not (name and answer.joined(first)) or words[first].lower == words[first].key + "s"
    return words[first].capital and (town if answer.joined(first + 1) else last)


def _is_person(answer: Tokens, reply: ReplyContext) -> bool:
    first, asked = answer.words[0], reply.asks_who or bool(_ASKS_OCCUPATION.search(reply.question))
    known = first.lower in lexicon.GIVEN_NAMES or first.lower in lexicon.GO_FIRST
    return asked or known or (first.kind is Kind.TITLE and first.key != "saint")


def person(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """A surname, alone or with given names that agree."""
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
            yield Mention(start, i + 1, OTHER_FORM, unsure=len(fewer) != len(more))
        elif said:
            yield Mention(start, i + 1, fault="a different name from")
            return
        bare = [*bare, i] if not said else bare
    for i in bare:
        continues = reply.tokens.joined(i + 1) and reply.tokens.named(i + 1) and reply.words[i + 1].capital
        name = reply.tokens.named(i) or _name_start(reply, i) == reply.begin
        if name and reply.words[i].kind is Kind.CONTENT and i in reply.new and not continues:
            yield Mention(i, i + 1, "short for")


def nationality(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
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
        title = each.kind is Kind.TITLE and (not name or i < len(answer.words) - 2)  # US President John Doe
        if title or particle or each.key in ("junior", "senior"):
            name = [] if title else name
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
        cut = any(0 < i < len(words) and not (answer.gaps[i] or words[i].unspaced) for i in (start, end))
        if cut or core.words == words or not telling or any(x.key in lexicon.BINDING for x in words[:start]):
            continue
        for found in in_order(core, reply):
            # A lone word must be the name, unlike "black" for Black Sea or "French" in "French king".
            common = core.words[0].capital and not reply.tokens.named(found.start) and len(reply.new) > 2
            describes = core.words[0].lower in lexicon.ADJECTIVES and _describes_next(found.start, reply)
            if core.words[1:] or not (common or describes):
                yield _checked(found, words[:start], words[end:], reply)
        if core.words[1:]:
            yield from person(core, reply)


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
    bound = link in ("and", *lexicon.NAME_PARTICLES) or 0 < words[first - 1].value < 1000  # iPhone 15 Pro
    if first and not reply.cloze and not bound and (described or town):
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
        linked = words[i].key in _EPITHET_LINKS or (" the " in answer.gaps[i].lower() and words[i].capital)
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
    if after and tokens.gaps[found.end] == "-" and after[0].key != tokens.key(found.end):  # Read-write.
        return Mention(found.start, found.end + 1, fault="a different term from")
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
    if omitted[-1].key in ("every", "each"):  # Every day, every other day, every three days.
        return said.key == "other" or said.value > 1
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
