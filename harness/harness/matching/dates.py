"""Compares the reply's dates with an answer that is a date."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from harness.matching.chronology import Date, dates
from harness.matching.passages import Passage
from harness.matching.replies import Mention, Reply
from harness.matching.words import Kind

_ASKS_DAY = re.compile(r"\b(?:what|which|exact|full) (?:\w+ )?(?:date|day|month)\b|哪一?天|几月", re.IGNORECASE)
_BESIDE_A_DATE = frozenset(("year", "early", "late", "mid", "c", "年"))
_WEEKDAYS = frozenset(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"))


def as_date(answer: Passage, reply: Reply) -> Date | None:
    """The answer as a date, if it is one and nothing more."""
    if not any(each.kind is Kind.NUMBER for each in answer.words):
        return None
    found = dates(answer)
    if len(found) != 1:
        return None
    date = found[0]
    rest = answer.words[: date.start] + answer.words[date.end :]
    if any(each.key in ("after", "before") for each in rest):
        return None
    alone = all(each.kind is Kind.FUNCTION or each.key in _BESIDE_A_DATE or each.key in _WEEKDAYS for each in rest)
    return date if alone and (date.certain or (not rest and date.year > 31 and reply.asks_when)) else None


def same_dates(wanted: Date, reply: Reply) -> Iterator[Mention]:
    said = dates(reply.passage, footnotes=not reply.cloze and not reply.passage.short)
    said = [date for date in said if date.end > reply.begin]
    for first, last in pairwise(said):
        if wanted.until and (first.year, last.year) == (wanted.year, wanted.until):
            yield Mention(first.start, last.end, "the same years as")
    vague: list[Date] = []
    contradicted = False
    for date in said:
        if date.either_order and date.month != wanted.month:
            date = replace(date, month=date.day, day=date.month)
        if _differs(wanted, date, reply):
            contradicted = contradicted or bool(date.month and date.year in (0, wanted.year))
            if date.certain or not wanted.certain or date.year > 31:
                yield Mention(date.start, date.end, fault="a different date from")
        elif _vaguer(wanted, date, reply):
            vague.append(date)
        else:
            same = date.years == wanted.years and (date.month, date.day) == (wanted.month, wanted.day)
            yield Mention(date.start, date.end, "the same date as" if same else "within")
    if wanted.years == 100 and "century" in reply.given:
        for i in reply.news[:1]:
            if reply.words[i].value == wanted.year // 100 + 1 and reply.passage.key(i + 1) != "century":
                yield Mention(i, i + 1, "the same century as")
    for date in vague:
        # People accept the year for a day in reply to "when", unless another day in it is named.
        enough = not (reply.cloze or contradicted or _ASKS_DAY.search(reply.question)) and date.years == 1
        if enough and date.year and str(date.year) not in reply.given:
            yield Mention(date.start, date.end, "a less exact form of")
        else:
            yield Mention(date.start, date.end, fault="less exact than")


def _differs(wanted: Date, said: Date, reply: Reply) -> bool:
    if wanted.year and said.era and said.era != (wanted.era or ("B" if "bc" in reply.given else "A")):
        return True
    if any(a and b and a != b for a, b in ((wanted.month, said.month), (wanted.day, said.day))):
        return True
    if not (wanted.year and said.year):
        return not (wanted.month and said.month)
    if wanted.until and said.until:
        return (wanted.year, wanted.until) != (said.year, said.until)
    if wanted.until or said.until:
        span, year = (wanted, said.year) if wanted.until else (said, wanted.year)
        return year not in (span.year, span.until)
    wide, narrow = (wanted, said) if wanted.years >= said.years else (said, wanted)
    return not wide.year <= narrow.year < wide.year + wide.years


def _vaguer(wanted: Date, said: Date, reply: Reply) -> bool:
    year_missing = wanted.year and not said.year and str(wanted.year) not in reply.given
    part_missing = (wanted.month and not said.month) or (wanted.day and not said.day)
    return bool(year_missing or part_missing or said.years > wanted.years or bool(said.until) != bool(wanted.until))
