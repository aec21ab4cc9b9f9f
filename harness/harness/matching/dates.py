"""Reads days, months, years, decades, centuries and spans of years, and compares them with a reference."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from harness.matching import lexicon
from harness.matching.context import Mention, ReplyContext
from harness.matching.tokens import Kind, Token, Tokens

# Each token becomes one letter, so that the formats can be written as a pattern. The other letters are
# d for a number up to 31, o for an ordinal, y for a year, s for a decade, k for 2,560 and M for a month.
_LETTERS = dict(zip(("bc", "前", "ad", "century", "of", "年", "月", "日", "号"), "BbACfYNRR", strict=True))
_FORMATS = re.compile(
    r"""(?P<era>[ABb])?
    (?: (?P<century>[do])C | (?P<decade>s)
      | (?P<year1>[dy])Y (?:(?P<month1>d)N (?:(?P<day1>d)R)?)? | (?P<month2>d)N (?:(?P<day2>d)R)?
      | (?P<day3>[do])f?(?P<month3>M) (?:f?(?P<year3>y|d(?=[AB])))?
      | (?P<month4>M) (?:(?P<day4>[do])(?![AB])(?:d(?=y))?)? (?:f?(?P<year4>y|d(?=[AB])))?
      | (?P<year5>[dy]|k(?=B)) (?:(?P<month5>M)(?P<day5>[do])(?!y))?
    ) (?P<era2>[AB])?""",
    re.VERBOSE,
)
# Replies pasted from a search assistant run footnote numbers into the year: "in 19671." for 1967[1].
_FOOTNOTED_YEAR = re.compile(r"(?:1\d|20)\d\d(?=.)1?2?3?4?5?")
_ASKS_WHEN = re.compile(r"(?i)^when\b|\b(?:what|which) (?:year|date|century)|year$|哪一?年|何时|时候")
_ASKS_DAY = re.compile(r"(?i)\b(?:what|which|exact|full) (?:\w+ )?(?:date|day|month)\b|哪一?天|几月")
_ASKS_YEAR = re.compile(r"(?i)\b(?:what|which) year\b|哪一?年")
_ASKS_COUNT = re.compile(r"(?i)\bhow\b|\bnumber of\b|多少|\d\D+\d|illion|thousand|\$")
_PARTS = {x: x for x in ("early", "mid", "late", "spring", "summer", "autumn", "winter")} | {"fall": "autumn"}
_BESIDE = frozenset(("year", "c", "年", *lexicon.WEEKDAYS, *_PARTS))


@dataclass(frozen=True, slots=True)
class Date:
    """Tokens `start` to `end` of a text. A part that they leave unsaid is 0."""

    start: int
    end: int
    year: int = 0
    month: int = 0
    day: int = 0
    years: int = 1  # 10 for a decade and 100 for a century, which begin with `year`.
    era: str = ""
    until: int = 0  # The last year of a span.
    part: str = ""  # Such as "late" or "spring".
    either_order: bool = False  # 5/6/1944


def dates(tokens: Tokens, *, footnotes: bool = False) -> list[Date]:
    letters = "".join([_letter(each, footnotes) for each in tokens.words])
    found: list[Date] = []
    while match := _FORMATS.search(letters, found[-1].end if found else 0):
        date = _in_figures(tokens, match.start(), letters) or _in_words(tokens, match)
        first = found[-1] if found else date
        link = tokens.text(first.end, date.start).strip() if 0 <= date.start - first.end < 2 else ""
        between = link == "and" and tokens.key(first.start - 1) == "between"
        years_only = not (first.until or first.month or date.month) and first.years == date.years == 1
        if years_only and (between or link in ("-", "--", "~", "to", "until", "till", "through", "至", "到")):
            century = first.year // 100 * 100 if date.year < 100 and "B" not in (first.era, date.era) else 0
            found[-1] = replace(first, end=date.end, until=century + date.year, era=first.era or date.era)
        else:
            found.append(date)
    return found


def _letter(word: Token, footnotes: bool) -> str:
    if not word.style:
        return "M" if word.lower in lexicon.MONTHS else _LETTERS.get(word.key, " ")
    if footnotes and _FOOTNOTED_YEAR.fullmatch(word.text):
        return "y"
    if not (1 <= word.value <= 9999 and word.value.is_integer()) or word.style in ("time", "clock"):
        return " "
    if "," in word.text or word.style == "decade":
        return "k" if "," in word.text else "s"
    if word.value <= 31:
        return "o" if word.style in ("ordinal", "roman") else "d"
    return "y" if word.style != "ordinal" else " "


def _in_figures(tokens: Tokens, start: int, letters: str) -> Date | None:
    shape, gaps = letters[start : start + 3], tokens.gaps[start + 1 : start + 3]
    if shape not in ("ydd", "ddy", "ddd") or gaps[0] != gaps[1] or gaps[0] not in ("-", "/", "."):
        return None
    a, b, c = (int(each.value) for each in tokens.words[start : start + 3])
    if shape == "ydd":
        return Date(start, start + 3, a, b, c)
    year = c if c > 99 else c + (1900 if c > 40 else 2000)
    return Date(start, start + 3, year, *((b, a) if a > 12 else (a, b)), either_order=max(a, b) <= 12)


def _in_words(tokens: Tokens, match: re.Match[str]) -> Date:
    values = {}
    for name in (name for name, letter in match.groupdict().items() if letter):
        word = tokens.words[match.start(name)]
        values[name.rstrip("12345")] = lexicon.MONTHS.get(word.lower) or int(str(int(word.value))[:4])
    year, years = values.get("year", 0), 1
    if century := values.get("century"):
        year, years = 100 * (century - 1) or 1, 100
    elif decade := values.get("decade"):
        year, years = decade + 1900 * (decade < 100), 10 if decade % 100 else 100
    start, era = match.start(), (match["era"] or match["era2"] or "").upper()
    part = _PARTS.get(tokens.key(start - 1 - (tokens.key(start - 1) == "of")), "")
    return Date(start, match.end(), year, values.get("month", 0), values.get("day", 0), years, era, part=part)


def as_date(answer: Tokens, reply: ReplyContext) -> Date | None:
    """The reference as a date, if it is one and nothing more."""
    if len(found := dates(answer)) != 1:
        return None
    date, asks_when = found[0], _ASKS_WHEN.search(f"{reply.question} {reply.answer_start}".strip())
    rest = answer.words[: date.start] + answer.words[date.end :]
    if not (date.month or date.era or date.years > 1 or date.until >= 1000):  # It may be a count.
        counted = _ASKS_COUNT.search(reply.question) or any("," in each.text for each in reply.words)
        if not (date.year > 31 if asks_when else 1000 <= date.year < 2100 and not counted):
            return None
    ordinal = date.years == 100 and [each.style for each in reply.words] == ["ordinal"]  # "The 11th."
    if ordinal or any(each.style or each.key in ("after", "before") for each in rest):
        return None
    # To "when", the date is the answer and the rest is comment: "July 4, 1776, in Philadelphia".
    commented = asks_when and not reply.cloze and (date.month or date.year >= 1000)
    return date if commented or all(x.kind is Kind.FUNCTION or x.key in _BESIDE for x in rest) else None


def same_dates(wanted: Date, reply: ReplyContext) -> Iterator[Mention]:
    said = dates(reply.tokens, footnotes=not reply.cloze and not reply.tokens.short)
    said = [date for date in said if date.end > reply.begin and (date.year or date.day or wanted.month)]
    for first, last in pairwise(said):
        if wanted.until and (first.year, last.year) == (wanted.year, wanted.until):
            yield Mention(first.start, last.end, "the same years as")
    era = "B" if any(date.era for date in said) and "bc" in reply.given else "A"
    others = {date for date in said if different_dates(wanted, date, era)}
    rivalled = any(date.month and date.year in (0, wanted.year) for date in others)
    for date in sorted(said, key=lambda date: 0 < date.year < 32):  # A small number may be no date at all.
        unsaid = (wanted.month and not date.month) or (wanted.day and not date.day)
        yearless = wanted.year and not date.year and str(wanted.year) not in reply.given
        # To "when", a month may do for its day and a year for its month. A year alone is no full date.
        close = (date.month or not wanted.day or _ASKS_YEAR.search(reply.question)) and date.years == 1
        if date in others:
            yield Mention(date.start, date.end, fault="a different date from")
        elif not (unsaid or yearless or date.years > wanted.years or bool(date.until) != bool(wanted.until)):
            yield Mention(date.start, date.end, "within" if date.years < wanted.years else "the same date as")
        elif close and date.year and not (rivalled or _must_be_exact(wanted, reply)):
            yield Mention(date.start, date.end, "a less exact form of", unsure=True)
        else:
            yield Mention(date.start, date.end, fault="less exact than")


def _must_be_exact(wanted: Date, reply: ReplyContext) -> bool:
    return reply.cloze or bool(_ASKS_DAY.search(reply.question)) or str(wanted.year) in reply.given


def different_dates(wanted: Date, said: Date, era: str = "A") -> bool:
    """Whether they cannot be one date. `era` is that of a wanted year that names none."""
    if said.day and said.either_order != wanted.either_order and said.month != wanted.month:
        said = replace(said, month=said.day, day=said.month)
    pairs = ((wanted.month, said.month), (wanted.day, said.day), (wanted.part, said.part))
    if any(a and b and a != b for a, b in pairs) or (wanted.year and said.era not in ("", wanted.era or era)):
        return True
    if not (wanted.year and said.year):
        return not (wanted.month and said.month)
    if wanted.until or said.until:
        ends = [{date.year, date.until} - {0} for date in (wanted, said)]
        return not (ends[0] <= ends[1] or ends[1] <= ends[0])
    wide, narrow = (wanted, said) if wanted.years >= said.years else (said, wanted)
    share = (narrow.year - wide.year) / wide.years
    halved = wide.part in ("early", "late") and wide.years > narrow.years and wide.era != "B"
    return not 0 <= share < 1 or (halved and (share < 0.5) != (wide.part == "early"))
