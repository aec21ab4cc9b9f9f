"""Reasons why a mention of the reference is not the reply's answer."""

import re
from collections.abc import Iterator, Mapping

from harness.matching import lexicon
from harness.matching.context import Mention, ReplyContext
from harness.matching.negation import DENIALS, NEGATION, denial, drops_negation
from harness.matching.tokens import Kind, Tokens, token, tokenize

_LINK = re.compile(
    r"(?i)[\s`\"'()年]*(?:(?P<or>(?:[,.;?]\s*)?(?:(?:or|maybe|perhaps|possibly|或[者是]?|还是|可能是?),?\s*)+"
    r"(?:(?:in|by|on|it was) )?|[/?])|(?P<and>,? ?(?:and|[和与及]))|[,;、])\s*(?:(?:the|an?) )?[`\"'($]*"
)
_DOUBT = re.compile(r"(?i)\b(?:(?:could|might|may) (?:be|have been)|not sure|either|possibilities)\b")
_OTHER_NAME = re.compile(
    r'\b(?:known|called|referred|means?)\b|[,(] ?or [^,.]+[,)]|[^",],? or "|[a-z] or [A-Z]{2}'
)
_ASKS_SEVERAL = re.compile(
    r"(?i)\b(?:are|were|have|two|three|four|five|some|list|all|names|cast|where)\b|哪些"
    r"|^(?:what|which) (?:\w+ )?(?!(?:is|was|has|does)\b)\w+s\b"
)
_NAME_FIRST = re.compile(
    r"(?:[A-Z]\w+ ){0,2}[A-Z]\w{3,}(?:(?<=\w{5})\. |, (?:(?:al)?though|who|an? \w+ of))"
    r"(?!.*(?:known|called|name|born|But|However))"
)
_NUMBER_FIRST = re.compile(r"\d\S*(?: \w+)?, (?:al)?though")
_SECOND_CLAUSE = re.compile(r"(.+)(?:; |, (?:while|whereas) )([^;.!?]*)")
_DIRECT_ANSWER = re.compile(r"(?:(?:That|It)(?:'s| is| would be)|Use) ")
_MAY_OFFER_OPTIONS = re.compile(r"(?i)or\b|[^\0-~]")
_NOT_COUNTED = frozenset((*lexicon.MONTHS, "bc", "ad", "oclock"))
LATE, NOT_NEGATED = "mentions {} only after its answer", "says {} without the reference's negation"
_REACH, _CLOZE_REACH, _LONGEST_ITEM = 12, 64, 4

Rivals = Mapping[tuple[int, int], int] | None
"""The reply's other numbers or dates: from one edge and a direction, the other edge. None for words."""


def objection(found: Mention, answer: Tokens, reply: ReplyContext, rivals: Rivals) -> str:
    """What is wrong with taking this mention for the answer, or nothing. {} stands for the mention."""
    if why := denial(found, answer, reply, in_words=rivals is None):
        return why
    if _one_of_guesses(found, answer, reply, rivals):
        return "{} is only one of several guesses"
    if _adds_to_only(found, answer, reply):
        return "allows more than {}"
    if other := _changes_meaning(found, answer, reply) or _something_else(found, answer, reply):
        return f"{reply.tokens.quote(*other)} is not the same as {{}}"
    if drops_negation(found, answer, reply):
        return NOT_NEGATED
    if (_comes_late if reply.cloze else _answered_before)(found, answer, reply, rivals):
        return LATE
    if not reply.cloze and _in_side_remark(found, reply):
        return LATE
    return "{} only repeats the question" if _echoes_question(found, reply) else ""


def _answered_before(found: Mention, answer: Tokens, reply: ReplyContext, rivals: Rivals) -> bool:
    """Whether a brief reply gave another answer first: "The capital is Cusco. Lima is a port"."""
    if not 0 < found.start < len(reply.words) < 2 * _REACH:
        return False
    pauses = {*"".join(reply.tokens.gaps[1 : found.start + 1])} & {*".,"}
    if not pauses or not reply.new or reply.new[0] >= found.start:
        return False
    first, name = reply.new[0], rivals is None and answer.words[answer.content[0]].capital
    lead = reply.tokens.text(first, found.start)[len(reply.tokens.gaps[first]) :]
    hedged = {"not", "many", "some"}.intersection(reply.keys[:first])
    return not hedged and bool((_NAME_FIRST if name else _NUMBER_FIRST).match(lead)) and reply.foreign(first)


def _in_side_remark(found: Mention, reply: ReplyContext) -> bool:
    """Whether one clause answers, and the mention stands in a second one that is about something else.

    "Assets carry a debit balance, while debts carry a credit balance" does not say that assets carry credits.
    """
    joined = len(reply.words) < 2 * _REACH and ("; " in reply.text or ", wh" in reply.text)
    if not (joined and (clauses := _SECOND_CLAUSE.fullmatch(reply.tokens.text(0, found.start)))):
        return False
    texts = clauses[1], f"{clauses[2]} {reply.tokens.text(found.end, len(reply.words))}"
    first, second = ({x.stem for x in tokenize(text).words if x.kind is not Kind.FUNCTION} for text in texts)
    answers = len(first & reply.given) > len(second & reply.given) or _DIRECT_ANSWER.match(clauses[1])
    known = reply.given | reply.accepted
    return bool(answers and first - known and second - first - known) and not NEGATION.search(clauses[1])


def _adds_to_only(found: Mention, answer: Tokens, reply: ReplyContext) -> bool:
    """Whether the reference says "only", and the reply names something beside it."""
    if "only" not in (answer.key(0), answer.key(len(answer.words) - 1)) or {"only", "just"} & {*reply.keys}:
        return False
    return not {"and", "or", "both"}.isdisjoint(map(reply.tokens.key, (found.start - 1, found.end)))


def _changes_meaning(found: Mention, answer: Tokens, reply: ReplyContext) -> tuple[int, int] | None:
    """A phrase that holds the mention with an opposite, a negation or an affix: opt out, pre-eclampsia."""
    tokens, start, end = reply.tokens, found.start, found.end
    wanted, said = {each.key for each in answer.words}, set(reply.keys[start:end])
    near = set(reply.keys[max(start - 2, 0) : end + 1])
    # The "from" of "from 1665 to 1666" does not oppose its "to".
    opposites = map(lexicon.OPPOSITES.get, wanted - (said & lexicon.FUNCTION_WORDS)) if found.how else ()
    added = len(DENIALS & said) > len(DENIALS & wanted) or (said - wanted) & {"rather", "instead"}
    # "Monday and Friday" names only the ends of "Monday to Friday".
    ends = "to" in wanted - said and "and" in said - wanted and "between" not in near
    if added or ends or not (near - wanted).isdisjoint(opposites):
        return start - 1, end + 1
    if tokens.gaps[start] == "-" and tokens.key(start - 1) in lexicon.PREFIXES - wanted:
        return start - 1, end
    if tokens.gaps[end] == "-" and tokens.key(end) in lexicon.SUFFIXES - wanted - reply.given:
        return start, end + 1
    return None


def _something_else(found: Mention, answer: Tokens, reply: ReplyContext) -> tuple[int, int] | None:
    """A phrase that holds the mention and means another thing: New Mexico, Napoleon III, the son of X."""
    tokens, words, start, end = reply.tokens, reply.words, found.start, found.end
    attached = end < len(words) and not tokens.gaps[end] and words[end - 1].capital
    if attached and (
        words[end].capital or (words[end].style and tokens.short and words[end - 1].acronym)
    ):  # JavaScript, CO2
        return start, end + 1
    brief = reply.cloze or tokens.short
    left = start - (start > 0 and words[start - 1].kind is Kind.TITLE and tokens.key(start - 2) == "of")
    left -= 1 + (tokens.key(left - 1) == "of")
    if left >= reply.begin and tokens.joined(left + 1):
        key, of = words[left].key, left < start - 1
        direction = key in lexicon.DIRECTIONS and brief and "the" not in tokens.text(left - of, left)
        renames = (key in lexicon.NAME_CHANGERS and not of) or (direction and (of or not answer.words[1:]))
        # "After 1945" is not 1945, but what happens "after 24 hours" takes 24 hours.
        shifted = words[start].style and (key == "before" or (key == "after" and not _counts(start, reply)))
        related = key in lexicon.RELATIVES if of else shifted
        proper = answer.words[0].capital and (of or tokens.named(left) or words[left].kind is Kind.TITLE)
        other = (renames and proper) or (related and brief and words[left].stem not in reply.given)
        if other and words[left].stem not in reply.accepted:
            return left, end
    if words[end - 1].text.isupper() and re.match(r"[-+](?![-\w])", tokens.text(end, end + 1)):  # AB+
        return None if answer.gaps[-1][:1] == tokens.gaps[end][0] else (start, end)
    if not tokens.joined(end):
        return None
    possessive = words[end - 1].text.endswith("'s") or words[end - 1].unspaced
    kin = brief and possessive and lexicon.RELATIVES & {*reply.keys[end : end + 2]} - reply.accepted
    last = tokens.short and end == len(words) - 1
    numbered = words[end].value > 1 and (words[end].style == "roman" or (last and words[end].value < 10))
    name = words[end - 1].capital and not words[end - 1].style and answer.words[-1].capital
    sequel = name and numbered and tokens.gaps[end] == " " and "the" not in tokens.gaps[end + 1]
    return (start, end + 1) if kin or (sequel and reply.foreign(end)) else None


def _counts(i: int, reply: ReplyContext) -> bool:
    """Whether number `i` is followed by what it counts, unlike a date or a time of day."""
    if reply.words[i].style not in ("digits", "word", "fraction") or not reply.tokens.joined(i + 1):
        return False
    counted = reply.words[i + 1]
    return counted.kind is not Kind.FUNCTION and counted.key not in _NOT_COUNTED


def _one_of_guesses(found: Mention, answer: Tokens, reply: ReplyContext, rivals: Rivals) -> bool:
    """Tells a list of guesses ("1944, 1945 or 1946") from one answer with more said about it."""
    if found.end - found.start == len(reply.words):
        return False
    tokens, links, listed = reply.tokens, [], found.end - found.start
    for link, start, end in (*_listed(found.start, -1, reply, rivals), *_listed(found.end, 1, reply, rivals)):
        text = tokens.text(max(min(start, found.start) - 3, reply.begin), max(end, found.end) + 1)
        hedged = rivals is not None or re.search("(?i)maybe|perhaps|either| or .* or ", text)
        # "Genghis Khan, or Temujin," is one answer, and in "Lyon and the Allies were" a clause begins.
        aside = link == "or" and not hedged and _OTHER_NAME.search(text)
        clause = link == "and" and tokens.key(end) in ("is", "are", "was", "were", "has", "had")
        bound = reply.keys[start] in lexicon.BOUNDS and reply.words[found.end - 1].style  # "3.9 or newer"
        rival = any(each.stem not in reply.accepted for each in reply.words[start:end])
        if rival and not (aside or clause or bound):
            links.append(link)
        listed += end - start
    numeric = rivals is not None
    doubted = len(links) > 1 - numeric and _DOUBT.search(tokens.text(found.start - 9, found.start))
    if not links or "or" in links or doubted:
        return bool(links)
    if reply.cloze:
        address = tokens.key(reply.begin - 1) in ("in", "at", "near") and "and" not in links and not numeric
        return len(links) > 1 + address or (numeric and links == ["and"])
    added = answer.is_list and len(answer.content) > 2 and not (reply.asks_place or reply.asks_who)
    only_a_list = len(reply.new) <= listed + (":" in reply.text) and len(links) > 2 * (not (numeric or added))
    counts_on = numeric and len(links) > 2  # "berth 12, 14, 16, 18", whatever is said around it.
    return (only_a_list or counts_on) and (added or not _ASKS_SEVERAL.search(reply.question))


def _listed(edge: int, step: int, reply: ReplyContext, rivals: Rivals) -> Iterator[tuple[str, int, int]]:
    """The rival answers that are listed on one side of a mention: each one's link, start and end."""
    tokens, near = reply.tokens, edge

    def named(i: int, link: re.Match[str]) -> bool:
        # In prose, "or" between common nouns mostly joins synonyms: "a hoax or fraud".
        word = reply.words[i] if reply.begin <= i < len(reply.words) else token("of")
        brief = bool(link["or"]) if reply.cloze else tokens.short
        return word.kind is not Kind.FUNCTION and (word.capital or word.unspaced or brief)

    for _ in range(2 * _REACH):
        if not reply.begin <= near <= len(reply.words) or abs(near - edge) > _LONGEST_ITEM:
            return
        if near != edge and reply.words[near - (step > 0)].kind is Kind.CONTENT:
            return
        link = _LINK.fullmatch(tokens.text(min(edge, near), max(edge, near)))
        far = rivals.get((near, step), near) if rivals else near
        while link and rivals is None and named(far - (step < 0), link) and abs(far - near) <= _LONGEST_ITEM:
            far += step
            if not tokens.joined(far):
                break
        # Chinese lists have a comma of their own, and the ordinary one parts clauses.
        clause = link and "," in link[0] and reply.words[min(far, near) - 1].unspaced
        if link and far != near and (link["or"] or not (clause or abs(far - near) > _LONGEST_ITEM)):
            yield link.lastgroup or ",", min(near, far), max(near, far)
            edge = near = far
        else:
            near += step


def _echoes_question(found: Mention, reply: ReplyContext) -> bool:
    """Whether the reply merely quotes the question, or picks the other of its options."""
    if reply.cloze or reply.words[found.start].lower[:4] not in reply.question.lower():
        return False
    if found.start < 3 and not _MAY_OFFER_OPTIONS.search(f"{reply.question} {reply.answer_start}"):
        return False
    said, asked = reply.keys[found.start : found.end], [each.key for each in reply.prompt.words]
    options = {asked[i + step] for i in range(1, len(asked) - 1) if asked[i] == "or" for step in (-1, 1)}
    if options & set(said):
        keys = reply.keys[:200]
        links = [i for i, key in enumerate(keys) if key in ("or", "and") and key not in said]
        skipped = {i + 1 for i, key in enumerate(keys) if key in ("not", "with", "unlike")}
        skipped |= {i + step for i in links for step in (-1, 1)}
        chosen = (key for i, key in enumerate(keys) if key in options and i not in skipped)
        return next(chosen, "") not in said
    return found.start >= 3 and " ".join(reply.keys[found.start - 3 : found.end]) in " ".join(asked)


def _comes_late(found: Mention, answer: Tokens, reply: ReplyContext, rivals: Rivals) -> bool:
    """In a cloze only the first answer counts: small models ramble, and reach the right words by chance."""
    tokens, words, start = reply.tokens, reply.words, found.start
    lead = [i for i in reply.new[:_CLOZE_REACH] if i < start and reply.foreign(i)]
    if not lead or (tokens.key(lead[0] - 1), tokens.key(start - 1)) == ("not", "but"):
        return False
    if start - reply.begin > _CLOZE_REACH or any(map(tokens.opens_sentence, range(lead[0] + 1, start + 1))):
        return True
    # Another name for what came first: "Temujin, known as Genghis Khan".
    link = tokens.key(start - 1 - (tokens.key(start - 1) == "as"))
    if link in (*lexicon.RENAMINGS, "name", "became") or (rivals is None and tokens.gaps[start] == " ("):
        return False
    if lexicon.CLAUSE_OPENERS & {*reply.keys[lead[0] : start]} or ";" in tokens.text(lead[0], start):
        return True
    if rivals is not None:  # A year is no rival to a count, nor a day to a year.
        year = any(1000 <= each.value <= 2100 for each in words[start : found.end])
        numbers = [i for i in lead if words[i].style not in ("", "roman")]
        return any(i == reply.begin or (1000 <= words[i].value <= 2100) == year for i in numbers)
    if words[start].unspaced:
        return len(lead) > 2 * _LONGEST_ITEM or not all(map(tokens.joined, range(lead[0] + 1, start + 1)))
    # Words that run straight into the name describe it: "the Mongol leader", "the Islamic Republic of".
    while start > reply.begin:
        before = words[start - 1 - (tokens.key(start - 1) == "of")]
        role = before.kind in (Kind.TITLE, Kind.GENERIC) or before.key in lexicon.ROLES
        runs_on = tokens.gaps[start] in (" ", "-", ". ") and words[start - 1].kind is not Kind.FUNCTION
        if not (role or runs_on or reply.keys[start - 1] in lexicon.RELATIVES):
            break
        start -= 1
    earlier, comma = [i for i in lead if i < start], "," in tokens.gaps[start]
    # A smaller place may come before the one that holds it: "in Gettysburg, Pennsylvania".
    placed = tokens.key(reply.begin - 1) in ("in", "at", "near", "from", "to") or "where" in reply.given
    if not earlier or (placed and (comma or tokens.key(start - 1) == "in") and start - earlier[0] <= 4):
        return False
    another = tokens.key(start - 1) == "and" and (start == found.start or words[start].capital)
    listed = another or (comma and not answer.words[0].capital)
    return listed or len(earlier) > _LONGEST_ITEM or any(map(tokens.named, earlier))
