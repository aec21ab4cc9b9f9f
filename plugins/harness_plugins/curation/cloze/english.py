"""The names, dates and quantities in an English sentence that the rest of it determines.

Most sentences give none. A wrong item costs a reviewer more than a missed one, so any doubt drops it.
"""

import re
from collections.abc import Iterator

import regex

from harness.matching import lexicon
from harness_plugins.curation.cloze.facts import AnswerKind, Fact, gives_away


def _any_of(words: str) -> str:
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_MONTH = _any_of(" ".join(name.title() for name in lexicon.MONTHS if len(name) > 3 or name == "may"))
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"(?:{_DAY} {_MONTH},?|{_MONTH} {_DAY},?) \d{{3,4}}\b"
_YEAR = r"(?:\d{1,4} (?:BCE?|AD|CE)\b|(?:1\d|20)\d\d\b(?![,.]\d))"
_NUMBER = r"(?:\d+(?:[.,]\d+)*|{})(?: (?:hundred|thousand|million|billion))?".format(
    _any_of("""
        (?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-[a-z]+)? (?:thir|four|fif|six|seven|eigh|nine)teen
        one two three four five six seven eight nine ten eleven twelve
    """)
)
_UNIT_NAME = _any_of("""
    (?:second|minute|hour|day|night|week|month|year|dollar|euro|pound|cent|degree|character|digit)s?
    (?:kilo|centi|milli)?(?:met(?:re|er)|gram|lit(?:re|er))s? (?:mile|yard|acre|ton|tonne|gallon)s?
    feet inches percent per_cent
""")
_UNIT_SYMBOL = r"%|°[CF]|(?:[KMGT]i?B|[kmc]?[gm]|m[lLs]|[kM]?W)\b"
_UNIT = rf"(?: ?(?:{_UNIT_SYMBOL})| (?:business |working |calendar )?{_UNIT_NAME})"
_TIME = r"\d\d?(?::\d\d)? ?[ap]m\b"
_QUANTITY = rf"{_TIME}(?: to {_TIME})?|[$£€]{_NUMBER}|{_NUMBER}(?:(?: to |[-–]){_NUMBER})?{_UNIT}"
_FIGURES: list[tuple[AnswerKind, re.Pattern[str]]] = [
    ("date", re.compile(rf"(?:(?<=\b[Oo]n )|(?<=\b[Bb]y )|(?<=\bis ))(?P<answer>{_DATE})")),
    ("year", re.compile(rf"(?:{_any_of('[Ii]n [Uu]ntil [Ss]ince of year')}|{_MONTH}) (?P<answer>{_YEAR})")),
    ("number", re.compile(rf"(?<= )(?P<answer>{_QUANTITY})")),
]
_NAME_WORD = r"\p{Lu}(?:\.|[\p{L}\p{M}]*(?:['’-]\p{Lu}\p{L}+)*)"
_NAME = regex.compile(
    rf"\b{_NAME_WORD}(?: (?:{_any_of(' '.join(sorted(lexicon.NAME_PARTICLES)))} )?{_NAME_WORD})*"
)
_PLAIN_SENTENCE = regex.compile(r"""\p{Lu}[\p{L}\p{M}\p{N} ,;:'’"“”().%°$£€/–—-]+[\p{L}\p{N})%]\.""")
_SHORTEST, _BRIEF, _LONGEST = 4, 12, 45

_OPINION = re.compile(
    _any_of("""
        thou thee thy ye let perhaps maybe might probably possibly likely seems? apparently arguably if
        suppose suggests? too good bad best worst interesting think obviously believed supposedly iirc afaik
        definitely actually really pretty basically in_fact would remember
    """),
    re.IGNORECASE,
)
_POINTS_ELSEWHERE = re.compile(
    _any_of("""
        this these those here such former latter same aforementioned above below examples? for_instance e\\.g
        etc that_(?:time|year|day|point|period|era) the_(?:following|next|previous|time) another others?
        the_(?:article|author|book|paper|source|place|area) therefore also as_well(?!_as) again once_more
        now referring of_them
    """)
    + r"|^(?:So|And|Or|Nor|Still|That|Even|Like|Which|What|Because|Yes)\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(rf"(?<!War )(?<![A-Z][a-z]{{3}} )\bI\b|\bus\b|(?i:{_any_of('me my we our you your')})")
_PRONOUN = re.compile(
    _any_of("he she it they him her them his its their both then there(?!_(?:is|are))"), re.IGNORECASE
)
_PAST_TENSE = re.compile(
    r"\b[a-z]{2,}ed\b|"
    + _any_of("""
        was were had became began bought brought built came fell fought found gave held led left lost made met
        ran rose sank sent sold took went won wrote
    """)
)
_ESTIMATE = re.compile(
    _any_of("""
        an? the about around approximately roughly nearly almost some over under than estimated between and or
        to(?<!up_to) as top first last next past circa ca?
    """)
    + r"\.? (?:of |at )?$",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(_any_of("like includ(?:e|es|ed|ing) especially notably among(?:st)? unlike one_of"))
_NEGATION = re.compile(_any_of("not no never"), re.IGNORECASE)
_IN_A_LIST = re.compile(r",? (?:and|or|nor|as well as|to) [$£€]?\d|, \d|[-–—/]")
# What may follow a quantity without changing what is asked, as "later" or "old" would.
_AFTER_A_QUANTITY = re.compile(r"[.,;]| (?:of|from|per|each|in|for|at|on|an?|and|with|[A-Z]\w*)\b")
_AFTER_A_DATE = re.compile(rf"[.,;]| \(| {_any_of('after and as at but by for in on to under when with')}")
_INTRODUCES_A_NAME = regex.compile(
    rf"(?:{_any_of('by called named renamed known_as')}(?: the)?|\p{{Lu}}\p{{Ll}}+ of(?: the)?) $"
)
_FRONTED_DATE = re.compile(rf"((?:In|On) (?:{_DATE}|(?:{_MONTH} )?{_YEAR})),? ([^,;(]+?)(?:\.$| ?[,;(])")
_OPENING_PHRASE = re.compile(
    _any_of("""
        After As At Before By During Following For From Given In On Over Since Throughout Under Until When
        While With Within
    """)
)
_A_PEOPLE = re.compile(r"(?:ans?|ese|ish|ists|ics?|ch|s)$")


def english_facts(sentence: str, topic: str) -> Iterator[Fact]:
    if not _is_statement(sentence) or _OPINION.search(sentence):
        return
    figures = list(_figures(sentence))
    yield from (fact for fact in figures if _is_determined(fact, topic))
    if _PERSONAL.search(sentence):
        return
    yield from _closing_name(sentence, bool(topic) or any(each.kind != "number" for each in figures))
    # "In 1534, X founded Y" is asked as "X founded Y in".
    if (fronted := _FRONTED_DATE.match(sentence)) and _PAST_TENSE.search(fronted[2]):
        date, clause = fronted.groups()
        turned = f"{clause[0].upper()}{clause[1:]} {date[0].lower()}{date[1:]}."
        yield from (fact for fact in _figures(turned) if fact.after == "." and _is_determined(fact, topic))


def _is_statement(sentence: str) -> bool:
    words = sentence.split()
    if not (_SHORTEST <= len(words) <= _LONGEST and _PLAIN_SENTENCE.fullmatch(sentence)):
        return False
    if sentence.count("(") != sentence.count(")") or sum(map(sentence.count, '"“”')) % 2:
        return False
    # A citation is mostly capitals, and a sentence that was cut at an abbreviation ends in one.
    cut = regex.search(r"\b(?:\p{Lu}|\d \p{Lu}\p{Ll}+|St|Mr|Dr|Gen|pp?|c|vs?)\.$", sentence)
    return not cut and (len(words) <= _BRIEF or 3 * sum(word[0].islower() for word in words) >= len(words))


def _figures(sentence: str) -> Iterator[Fact]:
    taken: list[tuple[int, int]] = []
    for kind, pattern in _FIGURES:
        for found in pattern.finditer(sentence):
            start, end = span = found.span("answer")
            if all(end <= first or start >= last for first, last in taken):
                taken.append(span)
                yield Fact.at(sentence, span, kind, _completes(sentence[:start], sentence[end:], kind))


def _completes(before: str, after: str, kind: AnswerKind) -> bool:
    if kind == "number":
        return bool(_AFTER_A_QUANTITY.match(after)) and _is_clause(before, 2)
    has_verb = after == "." or _PAST_TENSE.search(before.rpartition(", ")[2])
    return bool(has_verb and _AFTER_A_DATE.match(after)) and _is_clause(before, 5)


def _is_clause(before: str, fewest_words: int) -> bool:
    """It is not only an opening phrase, such as "After" or "With the fall of Acre in"."""
    return len(before.split()) >= fewest_words and (not _OPENING_PHRASE.match(before) or "," in before)


def _is_determined(fact: Fact, topic: str) -> bool:
    """The sentence or its topic says what the figure is of, and no other figure would do."""
    shown = fact.before if fact.completes else fact.sentence
    if _is_aside(fact) or _needs_context(shown):
        return False
    if fact.kind == "number":
        return bool(topic or len(_names(shown)) > 1) and not (
            _ESTIMATE.search(fact.before) or fact.answer == "one day"
        )
    if _PERSONAL.search(shown) and not topic:
        return False
    return len(_names(shown)) + bool(topic) >= 1 and not _NEGATION.search(shown)


def _is_aside(fact: Fact) -> bool:
    """It is in brackets, an example, a member of a list or an end of a range."""
    in_brackets = fact.before.count("(") > fact.before.count(")")
    return in_brackets or bool(_EXAMPLE.search(fact.before) or _IN_A_LIST.match(fact.after))


def _names(text: str) -> list[regex.Match[str]]:
    """Runs of capitalised words. A lone one at the start counts only before a verb in the past tense."""
    return [
        found
        for found in _NAME.finditer(text)
        if found[0].lower() not in {*lexicon.MONTHS, *lexicon.FUNCTION_WORDS, "the", "a", "an"}
        and (found.start() or " " in found[0] or _PAST_TENSE.match(text, found.end() + 1))
    ]


def _needs_context(text: str) -> bool:
    """It points to another sentence. A pronoun needs a name before it, unlike in "Back in Rome, he"."""
    if _POINTS_ELSEWHERE.search(text):
        return True
    if not (pronoun := _PRONOUN.search(text)):
        return False
    leads = (["", *text[: name.start()].split()][-1] for name in _names(text[: pronoun.start()]))
    return all(lead.lower() in lexicon.FUNCTION_WORDS for lead in leads)


def _closing_name(sentence: str, has_setting: bool) -> Iterator[Fact]:
    """A name that ends an account of an event, where the words before it say what kind of name follows."""
    *others, name = _names(sentence) or [None]
    if not name or sentence[name.end() :] != "." or len(others) + has_setting < 2:
        return
    first, _, rest = name[0].partition(" ")
    titled = bool(rest) and first.lower() in lexicon.TITLES and rest[0].isupper()
    fact = Fact.at(sentence, (name.end() - len(rest) if titled else name.start(), name.end()), "name", True)
    if not (titled or _INTRODUCES_A_NAME.search(fact.before)) or not _PAST_TENSE.search(fact.before):
        return
    # A people goes by many names, and the same is said of many peoples.
    if fact.before.endswith("the ") and _A_PEOPLE.search(fact.answer):
        return
    partly_shown = any(gives_away(fact.before, word[:5]) for word in fact.answer.split() if len(word) > 3)
    if not (partly_shown or _is_aside(fact) or _NEGATION.search(sentence) or _needs_context(sentence)):
        yield fact
