"""The names, dates and numbers in an English sentence that the rest of it determines.

Most sentences give none. A wrong item costs a reviewer more than a missed one, so every doubt drops it.
"""

import re
from collections.abc import Iterator

import regex

from harness.matching import CLAUSE_OPENERS, MONTHS, PEOPLES, RELATIVES, RENAMINGS, ROLES, TITLES, fold
from harness_plugins.curation.cloze.facts import Fact, Kind
from harness_plugins.curation.cloze.spotting import WORD, figures_in, is_distinctive, is_people, names_in, tag


def any_of(words: str) -> str:
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_PLAIN_SENTENCE = regex.compile(r"""\p{Lu}[\p{L}\p{M}\p{N} ,;'’"“”().%$£€–—-]+[\p{L}\p{N})%]\.""")
# Talk between people, guesses, and words that point to another sentence.
_NOT_A_LONE_FACT = re.compile(
    r"(?<!War )\bI\b(?<![a-z] I(?=[,.]))|"
    + "(?i:"
    + any_of("""
        me my we our you your thou thee thy ye let shall this these those here such former latter same
        aforementioned above below perhaps maybe might may(?!_\\d) probably possibly likely seems? apparently
        arguably if examples? for_instance e\\.g etc that_(?:time|year|day|point|period|era) the_time
        the_(?:following|next|previous) another others? suggests? too good bad best worst interesting
        the_(?:article|author|data|book|paper|source|place|area)
        obviously believed supposedly iirc afaik yes definitely actually really pretty basically in_fact
        currently therefore would_have also as_well(?!_as) again once_more now remember referring of_them
    """)
    + r")|\bus\b|^(?:So|And|Or|Nor|Still|That|Even|Like|Which|What|Because)\b"
)
_PRONOUN = re.compile(any_of("he she it they him her them his its their both there then"), re.IGNORECASE)
_INEXACT = re.compile(
    any_of("""
        about around approximately roughly nearly almost some over under than least most estimated up_to
        between from as_many_as as_much_as early_as late_as circa ca? top first last every within
    """)
    + r"\.? (?:of |at )?[$£€]?$",
    re.IGNORECASE,
)
_EXAMPLES_FOLLOW = re.compile(
    any_of(
        "like includ(?:e|es|ed|ing) especially notably particularly among(?:st)? unlike one_of not no never"
    ),
    re.IGNORECASE,
)
_IN_A_LIST_BEFORE = regex.compile(r"(?:\b(?:and|or|nor)|\p{Lu}\S*,|[-–—/]) ?(?:the |in |of |to )?$")
_IN_A_LIST_AFTER = regex.compile(r",? (?:and|or|nor|as well as)\b|, (?:the )?[\p{Lu}\d]|[-–—]|\S* to \d")
# What is in a town is in its province and its country too, so any of them would do.
_LOOSE_PLACE = re.compile(
    any_of("""
        an? in into across throughout near from for toward towards
        (?:most|much|parts?|rest|north|south|east|west|coast|regions?)_of
    """)
    + r"(?: the)? $|['’]s $",
    re.IGNORECASE,
)
_REGIONS = {place for place, _ in PEOPLES} | {"Eurasia", "Americas", "States", "Mediterranean"}
_STATES = {"was", "were", "been", "had", "did"}
_LONGEST, _BRIEF, _SHORTEST = 45, 12, 6


def english_facts(sentence: str, topic: str) -> Iterator[Fact]:
    words = list(WORD.finditer(sentence))
    if _NOT_A_LONE_FACT.search(sentence) or not is_statement(sentence, words):
        return
    names = list(names_in(sentence, words))
    if _has_loose_pronoun(sentence, names):
        return
    figures = list(figures_in(sentence))
    # What ties the sentence to one event.
    dates = [span for span, kind in figures if kind != "number"]
    anchors = [span for span in names if is_distinctive(sentence[slice(*span)])] + dates
    # Many things are or have something. What was done, and to whom, picks out one.
    narrates = any(tag(word[0]) in ("VBD", "VBN") and word[0] not in _STATES for word in words)
    named: list[tuple[tuple[int, int], Kind]] = [(span, "name") for span in names]
    for span, kind in [*named, *figures]:
        fact = Fact.at(sentence, span, kind)
        others = [each for each in anchors if each != span]
        if kind == "name":
            # With nothing after it, a name has only the words before it to settle it.
            settled = narrates and (topic or dates) and (_is_introduced(fact) or not fact.ends_sentence)
            # A group goes by many names, and the same is said of many groups.
            group = " " not in fact.answer and fact.answer.endswith("s") and tag(fact.answer) != "NNP"
            clear = (
                len(others) >= (1 if settled else 2) and _is_name(fact, topic) and bool(dates or not group)
            )
        else:
            clear = any(each not in dates for each in others) and (
                kind != "number" or (narrates and bool(topic)) or len(others) > 1
            )
        if clear and stands_alone(fact):
            yield fact


def is_statement(sentence: str, words: list[regex.Match[str]]) -> bool:
    if not (_SHORTEST <= len(words) <= _LONGEST and _PLAIN_SENTENCE.fullmatch(sentence)):
        return False
    if sentence.count("(") != sentence.count(")") or sum(map(sentence.count, '"“”')) % 2:
        return False
    # A citation is mostly capitals, and a sentence that was cut at an initial ends in one.
    lower = [word[0] for word in words if word[0].islower()]
    if (2 * len(lower) < len(words) and len(words) > _BRIEF) or regex.search(
        r"\b(?:\p{Lu}|\d \p{Lu}\w+|St|Mr|Dr|Gen|pp?|c|vs?)\.$", sentence
    ):
        return False
    return any(tag(word) in ("VBD", "VBZ", "VBP", "VBN") for word in lower)


def _has_loose_pronoun(sentence: str, names: list[tuple[int, int]]) -> bool:
    """A pronoun needs a name before it, and "Traveling to Rome, he..." has none that it could mean."""
    if not (pronoun := _PRONOUN.search(sentence)):
        return False
    leads = (["", *sentence[:start].split()][-1].lower() for start, end in names if end < pronoun.start())
    return all(tag(lead) in ("IN", "TO", "CC") and lead not in CLAUSE_OPENERS for lead in leads)


def stands_alone(fact: Fact) -> bool:
    """It is not an aside, an example, a member of a list, an end of a range or an estimate."""
    if fact.before.count("(") > fact.before.count(")") or _EXAMPLES_FOLLOW.search(fact.before):
        return False
    if fact.kind == "number" and (_INEXACT.search(fact.before) or re.search(r"\d\S* to $", fact.before)):
        return False
    if fact.kind == "name":
        return not (_IN_A_LIST_BEFORE.search(fact.before) or _IN_A_LIST_AFTER.match(fact.after))
    return not (
        re.search(r"\b(?:and|or) $", fact.before) or re.match(r"[-–—]| (?:and|or|to) \d|, \d{4}", fact.after)
    )


def _is_introduced(fact: Fact) -> bool:
    """The words before it say what kind of name follows, as "the Battle of" and "General" do."""
    last: str = ["", *WORD.findall(fact.before.removesuffix("the ").removesuffix(" of "))][-1]
    return last.istitle() or last in TITLES | ROLES | RELATIVES | RENAMINGS | {"by"}


def _is_name(fact: Fact, topic: str) -> bool:
    """A whole name, of which the prompt shows no part. One that only describes a noun has too many rivals."""
    parts = [word for word in WORD.findall(fact.answer) if word[0].isupper() and len(word) > 2]
    own = [word for word in parts if is_distinctive(word)]
    if not own or len(parts) > 4 or any(is_people(word) or word.lower() in MONTHS for word in parts):
        return False
    following = re.match(r" (\w+)", fact.after)
    if following and not tag(following[1]).startswith(("VB", "IN", "TO", "W", "RB", "MD")):
        return False
    if re.match(r"['’]| ?\(| of (?:the )?[A-Z]|\. ", fact.after) or _LOOSE_PLACE.search(fact.before):
        return False
    if fact.before and parts[-1] in _REGIONS and not _is_introduced(fact):
        return False
    if (previous := re.search(r"\b([a-z]+) $", fact.before)) and tag(previous[1]) == "JJ":
        return False
    shown = f" {fold(f'{topic} {fact.before} {fact.after}')}"
    return not any(f" {fold(word)[:5]}" in shown for word in own)
