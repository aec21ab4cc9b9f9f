"""Whether a text has a claim's numbers, dates, codes and names, or others in their place."""

from dataclasses import dataclass, replace
from functools import lru_cache

from harness.matching import lexicon
from harness.matching.codes import code_pattern, codes
from harness.matching.dates import Date, dates, different_dates
from harness.matching.quantities import Amount, amounts, same_amount
from harness.matching.tokens import Kind, Token, Tokens, quoted, same_word, tokenize

_NEIGHBOURS = 3
# Names, numbers and codes are of too many sorts to conflict, unless some words around them agree.
_LEAST_SHARED = {"name": 2, "number": 2, "code": 1}
_REFERENCES = frozenset(("passage", "step", "source", "document"))  # Their numbers state no fact.


@dataclass(frozen=True)
class _Detail:
    kind: str  # Only details of one kind can stand in each other's place.
    text: str
    value: Amount | Date | Token | str
    context: frozenset[str]  # The words around it in its clause.


def conflict(claim: str, text: str) -> str:
    """Why `text` contradicts a number, quantity, date, code or name in `claim`, or nothing.

    It does where it has another detail of the same kind in that one's place.
    """
    claimed, said = _details(claim), _details(text)
    for detail in claimed:
        stated = [len(detail.context & each.context) for each in said if _same(detail, each)]
        for rival in said:
            if rival.kind != detail.kind or _same(detail, rival):
                continue
            shared = len(detail.context & rival.context)
            elsewhere = [len(rival.context & each.context) for each in claimed if _same(each, rival)]
            if stated or elsewhere:  # Swapped, if the rival fits this place much better than its own.
                replaces = shared >= max(stated + elsewhere) + (1 if stated and elsewhere else 2)
            else:
                replaces = shared >= _LEAST_SHARED.get(detail.kind, 0)
            if replaces:
                kind = detail.kind.split()[0]
                return f"{quoted(rival.text)} is a different {kind} from {quoted(detail.text)}"
    return ""


def unstated(claim: str, text: str) -> list[str]:
    """The numbers, quantities, dates, codes and names of `claim` that `text` nowhere has."""
    said, keys, lower = _details(text), {each.key for each in _tokenize(text).words}, text.lower()
    return [
        detail.text
        for detail in _details(claim)
        if not (isinstance(detail.value, Token) and (detail.value.key in keys or detail.value.lower in lower))
        and not any(_same(detail, each) for each in said)
    ]


_tokenize = lru_cache(maxsize=256)(tokenize)


@lru_cache(maxsize=1024)
def _details(text: str) -> list[_Detail]:
    tokens = _tokenize(text)
    found, taken = [], set[int]()

    def add(kind: str, start: int, end: int, value: Amount | Date | Token | str) -> None:
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            found.append(_Detail(kind, tokens.quote(start, end)[1:-1], value, _context(tokens, start, end)))

    for date in dates(tokens):
        first = tokens.words[date.start]
        if date.day or (date.month and (date.year or (first.capital and first.lower != "may"))):
            add("date", date.start, date.end, date)
    for amount in amounts(tokens):
        number = amount.number
        if number.style == "ordinal":  # "The first day" is a place in an order, and no amount.
            continue
        counts = number.style != "roman" and number.lower not in ("one", "once")
        list_mark = tokens.opens_sentence(amount.start) and tokens.gaps[amount.end][:1] in (".", ")")
        if amount.dimension or amount.period or number.style == "time":
            add(f"amount {amount.dimension.replace('workday', 's')}", amount.start, amount.end, amount)
        elif counts and not list_mark and tokens.key(amount.start - 1) not in _REFERENCES:
            year = 1000 <= amount.value <= 2100 and "," not in number.text
            add("year" if year else "number", amount.start, amount.end, amount)
    for i, each in enumerate(tokens.words):
        proper = each.capital and each.kind is Kind.CONTENT and len(each.text) > 1
        if each.key in lexicon.WEEKDAYS or (proper and tokens.gaps[i] and not tokens.opens_sentence(i)):
            add("name", i, i + 1, each)
    written = " ".join(each.text for each in found if each.kind != "name")
    for code in (each for each in codes(text) if each not in written):
        before, _, after = (_tokenize(part).words for part in text.partition(code))
        around = frozenset(each.stem for each in (*before[-_NEIGHBOURS:], *after[:_NEIGHBOURS]))
        found.append(_Detail("code", code, code, around))
    return found


def _context(tokens: Tokens, start: int, end: int) -> frozenset[str]:
    words = set()
    for edge, step in ((start - 1, -1), (end, 1)):
        for i in range(edge, edge + _NEIGHBOURS * step, step):
            if not tokens.joined(i + (step < 0)):
                break
            words.add(tokens.words[i].stem)
    return frozenset(words)


def _unbounded(amount: Amount) -> Amount:
    """Bounds, and business days against days, are left to the model."""
    days = amount.dimension == "workday"
    return replace(amount, bound=0, dimension="s", size=86400.0) if days else replace(amount, bound=0)


def _same(a: _Detail, b: _Detail) -> bool:
    match a.value, b.value:
        case Amount() as x, Amount() as y:
            x, y = _unbounded(x), _unbounded(y)
            return same_amount(x, y) or same_amount(y, x)
        case Date() as x, Date() as y:
            return not different_dates(x, y)
        case (Date() as date, Amount() as number) | (Amount() as number, Date() as date):
            return date.year == number.value
        case Token() as x, Token() as y:
            return same_word(x, y) or (x.lower[:5] == y.lower[:5] and x.key in y.key)  # America, American.
        case str() as x, str() as y:
            return bool(code_pattern(x).fullmatch(y))
    return False
