"""Reads numbers with their units, and compares them with a reference that is a count or a measure."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from harness.matching import lexicon
from harness.matching.context import Mention, ReplyContext
from harness.matching.tokens import Kind, Token, Tokens

_UNIT = re.compile(
    r"(?: times?| (?:more|further|additional|extra|full))?(?:(?: (?:per|an?) |/)(?:user|seat|person|head))?"
    r"(?P<link> ?/ ?| (?:per(?! cent)|an?|each|every) |[ ·×*-]?)(?:deg(?:rees?)? |° ?|calendar )?"
    r"(?P<area>sq\.? |square |cubic )?(?P<name>[^\W\d]+(?: [^\W\d]+)?|[%$£€¥])"
    r"(?:\^?[{(]?(?P<power>(?<=[m^{(])-?\d)\b[})]?)?"
)
_PERIOD_ADVERB = re.compile(r"\b(?:(hour|week|month|year)ly|(d)aily|annually)\b")
_BOUND = re.compile(
    r"(?i)(?P<denied>(?:\b(?:no|not|never|cannot)|n't) (?:\w+ ){0,3})?"
    r"(?:(?P<low>more than|greater than|over|above|at least|after|[>≥]=?|高于|大于|(?<!不)超过|至少)"
    r"|less than|fewer than|under|below|at most|up to|within|before|[<≤]=?|低于|小于|不超过)\W{0,3}$"
)
_BOUND_AFTER = re.compile(
    rf"(?i) (?:or|and) (?:(?P<low>{'|'.join(lexicon.UPWARDS)})|{'|'.join(lexicon.DOWNWARDS)})"
    r"\b(?! than| [$\d])"
)
_PART_OF = re.compile(r"(?: of)? an?(?= )")
_OPERATOR_BEFORE = re.compile(
    r"(?:(?:[\w)%] ?[+*×÷^]|(?:[\d) ]|\b\w)/) ?|\d ?[-x] ?|\d[,:]|\\[a-z]+ ?|√|\}\{)[({$]*$"
)
_OPERATOR_AFTER = re.compile(r"[)}]* ?(?:[-+*/×÷^x] ?[($]*\d|[+*×÷^] |\\[a-z]|[π√])|[,:]\d|[xyz]\b")
_SCALE_ASKED = re.compile(r"(?i)(?:\b(?:in|many) |\(|多少|单位)\S{,4}? ?(dozen|thousand|[mb]illion|[千万亿])")
_DIVIDES = re.compile(r"[\d)] ?/ ?[\d($]|÷|≈|\\frac|\\approx")
_UNIT_ASKED = re.compile(r"(?i)\b(?:in|many)(?= )|多少")
_ASKS_ROUNDING = re.compile(r"(?i)\bround|\bdecimal|\bnearest\b|\bsignificant\b|保留")
_LOSSES, _SO = frozenset(("decrease", "loss", "down")), ("so", "therefore", "thus", "hence")
_KELVINS = {"°C": (1.0, 273.15), "°F": (5 / 9, 459.67), "K": (1.0, 0.0)}  # A degree's size, and 0 K below 0.
_ROUNDING = 0.02  # The most that rounding may change a value, unless the question asks for it.
_CONVERSION = 0.01  # 117.5 km is 73 miles.
_MEASUREMENT = 0.001  # Everest is 8,848 m high, or 8,850.
_CALCULATION = 0.005  # What rounding may add up to in the steps of a working that divides.
_ABOVE_A_BOUND = 1.15  # 2,634 is "more than 2,500"; a million is too, but is no answer.


@dataclass(frozen=True, slots=True)
class Amount:
    """A number, in tokens `start` to `end` of a text. `value` times `size` is its value in base units."""

    start: int
    end: int
    number: Token
    value: float
    dimension: str = ""  # In base units, such as "g m^-3".
    size: float = 1.0
    period: float = 0.0  # The seconds of a rate's "a week", which a reply may leave unsaid.
    bound: int = 0  # 1 for "more than" and -1 for "less than".

    @property
    def step(self) -> float:
        """The place value of the last digit that is written: 100,000 for 8.4 million. 0 for a word."""
        written = re.match(r"-?([\d,.]*?)(?:\.0+)?(?![\d,./])", self.number.text)
        digits = written and float("0" + re.sub("[,.]", "", written[1]))
        return abs(self.number.value) / digits if digits else 0.0


@cache
def _units() -> dict[str, tuple[str, float]]:
    """Each unit's dimension and size. Case counts where it tells two units apart: mW, MW."""
    units: dict[str, tuple[str, float]] = {}
    for dimension, _, entries in (line.strip().partition(":") for line in lexicon.UNITS.split(";")):
        for size, *names in map(str.split, entries.split(",")):
            for name in names:
                units[name.rstrip("*").replace("_", " ")] = dimension, float(size)
                for symbol, prefix, factor in lexicon.METRIC_PREFIXES if name.endswith("*") else ():
                    if factor > 1 or not dimension.startswith("bit"):
                        for each in (symbol, prefix):
                            units.setdefault(each + name[:-1], (dimension, factor * float(size)))
    lower = {name.lower(): unit for name, unit in reversed(units.items()) if name[1:] or name in "WV"}
    lower |= {name + "s": unit for name, unit in lower.items() if name[1:]} | lower
    return lower | units | {name.lower(): units[name] for name in ("KB", "MB", "GB", "TB", "MHz")}


def _read_unit(text: str) -> tuple[str, float, float, int]:
    """The dimension, size and period of the unit that opens a text, and its length."""
    text = _PERIOD_ADVERB.sub(lambda found: f"/{found[1] or ('day' if found[2] else 'year')}", text)
    powers: Counter[str] = Counter()
    size, period, end = 1.0, 0.0, 0
    while not period and (found := _UNIT.match(text, end)):
        words, divides = found["name"], found["link"].strip() not in "·×*-"
        names = [words, words.split()[0], *(words[:n] for n in (4, 3, 2, 1) if words >= "\u3400")]
        name = next((x for x in names if x in _units() or (x[1:] and x.lower() in _units())), "")
        power = int(found["power"] or 1) if name == words else 1
        # "In" is a unit only where no noun follows it, and a second unit needs a sign that joins it.
        unjoined = powers and found["link"] in " " and power > 0
        if not name or unjoined or (name == "in" and words[3:] not in "x"):
            break
        dimension, factor = _units().get(name) or _units()[name.lower()]
        end = found.end() if name == words else found.start("name") + len(name)
        # "A week" only says how often, while "an hour" makes a distance a speed.
        if divides and dimension == "s" and power == 1 and (factor > 3600 or not powers or "$" in powers):
            period = factor
            break
        power *= (-1 if divides else 1) * {"s": 2, "c": 3}.get((found["area"] or " ")[0], 1)
        size *= factor**power
        for base, _, exponent in (each.partition("^") for each in dimension.split()):
            powers[base] += power * int(exponent or 1)
    parts = [base + f"^{power}" * (power != 1) for base, power in sorted(powers.items()) if power]
    return " ".join(parts) or "/" * bool(powers), size, period, end


def amounts(tokens: Tokens) -> list[Amount]:
    found: list[Amount] = []
    for i, number in enumerate(tokens.words):
        if not number.style or i < (last := found[-1] if found else Amount(0, 0, number, 0)).end:
            continue
        sign = tokens.words[i - 1].text if i > last.end and tokens.key(i - 1) in lexicon.CURRENCIES else ""
        rest = tokens.text(i + 1, i + 10)
        part = number.style == "fraction" and _PART_OF.match(rest)  # "A quarter of an hour" is no rate.
        skipped = part.end() if part else 0
        dimension, size, period, length = _read_unit(sign + rest[skipped:])
        end, length = i + 1, length and length + skipped - len(sign)
        while end < len(tokens.words) and (length := length - len(tokens.gaps[end])) > 0:
            end, length = end + 1, length - len(tokens.words[end].text)
        start, worded = i - bool(sign), tokens.key(i - bool(sign) - 1) in ("minus", "negative", "负")
        value = -number.value if worded else number.value
        side = _bound(tokens.text(i - 7, i)[-48:], tokens.text(end, end + 3))
        follows = dimension and i - last.end < 2 and tokens.text(last.end, i).strip() in ("", "and")
        if follows and last.dimension == dimension and last.size > size:  # 6 ft 2 in
            found[-1] = replace(last, end=end, value=last.value + number.value * size / last.size)
        else:
            found.append(Amount(start - worded, end, number, value, dimension, size, period, side))
    return found


def _bound(before: str, after: str) -> int:
    """1 where the text around a number makes it a lower bound, -1 for an upper one, else 0."""
    if found := _BOUND.search(before):
        return 1 if bool(found["low"]) != bool(found["denied"]) else -1
    found = _BOUND_AFTER.match(after)
    return 0 if not found else 1 if found["low"] else -1


def same_amount(wanted: Amount, said: Amount, question: str = "", working: str = "") -> bool:
    """Whether two amounts are equal, in any units and but for rounding. An unsaid unit is no difference."""
    styles = {wanted.number.style, said.number.style}
    if wanted.bound * said.bound < 0 or (styles & {"time", "clock"} and styles - {"time", "clock"}):
        return False
    if styles <= {"time", "clock"}:
        return (wanted.value - said.value) % (720 if "clock" in styles else 1440) == 0
    if styles == {"fraction"} and wanted.dimension and wanted.value > 1:  # 120/80 mmHg is no ratio.
        return wanted.number.text == said.number.text and said.dimension in ("", wanted.dimension)
    measured, sized = wanted.dimension not in ("", "$", "€", "¥"), wanted.dimension.startswith(("m", "g"))
    # A count or a year must be exact.
    rounds = measured or wanted.step > 1.5 or not wanted.value.is_integer() or _SCALE_ASKED.search(question)
    digits = len(f"{wanted.value / (wanted.step or math.inf):.0f}".strip("-0"))
    inexact = digits >= 3 and (measured or wanted.step < 0.5) and "=" in working and _DIVIDES.search(working)
    leeway = _CALCULATION if inexact else _MEASUREMENT if digits > 3 and sized else 1e-13
    for factor, shift in _conversions(wanted, said, question):
        factor *= wanted.period / said.period if wanted.period and said.period else 1
        value, step = said.value * factor + shift, said.step * factor
        distance, scale = abs(value - wanted.value), abs(wanted.value)
        metric = math.isclose(factor, 10.0 ** round(math.log10(factor))) and not shift
        if distance <= scale * (leeway if metric else _CONVERSION) + 1e-9 * abs(shift):
            return True
        # One may be the other rounded, if the reply keeps three digits, or two of "8.4 million".
        kept = abs(value) >= step * (10 if said.step > 1.5 or "fraction" in styles else 100)
        near = distance <= scale * _ROUNDING
        coarsest = max(wanted.step * bool(near or _ASKS_ROUNDING.search(question)), step * (near and kept))
        if rounds and distance <= coarsest * 0.500001:
            return True
    return False


def _conversions(wanted: Amount, said: Amount, question: str) -> Iterator[tuple[float, float]]:
    """Each factor and shift that may turn the reply's value into the reference's unit."""
    dimensions = {wanted.dimension, said.dimension}
    if len(dimensions) == 2 and dimensions <= _KELVINS.keys():
        (size, zero), (own_size, own_zero) = _KELVINS[said.dimension], _KELVINS[wanted.dimension]
        yield size / own_size, zero * size / own_size - own_zero
    elif dimensions == {"", "%"}:
        yield said.size / wanted.size, 0
        if abs(wanted.value) >= 1 or wanted.dimension or re.search("percent|%|百分", question):
            yield 1, 0
    elif len(dimensions) == 1 or "" in dimensions:
        # The question may give the unit or the scale of a bare number: "How many minutes", "in millions".
        asked = (_read_unit(question[at.end() :]) for at in _UNIT_ASKED.finditer(question))
        size = next((size for dimension, size, *_ in asked if dimension == said.dimension), said.size)
        factor = said.size / (wanted.size if wanted.dimension else size) if said.dimension else 1
        yield factor, 0
        if (scale := _SCALE_ASKED.search(question)) and min(wanted.step, said.step) < 1.5:
            yield factor * lexicon.SCALES[scale[1].lower()] ** (-1 if wanted.step < 1.5 else 1), 0


def as_quantity(answer: Tokens) -> Amount | None:
    """The reference as an amount, if it is one number and perhaps what it counts."""
    if len(found := amounts(answer)) != 1:
        return None
    amount = found[0]
    before, after = answer.words[: amount.start], answer.words[amount.end :]
    worded = any(each.kind is not Kind.FUNCTION and each.text != "US" for each in before) and not amount.bound
    formula = re.search(r"[\\^=+*!√(]|^[a-zα-ω]", answer.text(amount.end, 99) + answer.gaps[0].strip("<>= "))
    ranks = amount.number.style == "roman" or (after and amount.number.style == "ordinal")
    named = not amount.dimension and any(each.capital for each in after)
    return None if worded or formula or ranks or named or len(after) > 2 or len(before) > 3 else amount


def same_quantities(answer: Tokens, wanted: Amount, reply: ReplyContext) -> Iterator[Mention]:
    tokens, brief = reply.tokens, reply.cloze or len(reply.new) <= 3
    said = [each for each in amounts(tokens) if each.end > reply.begin]
    calculated = "=" in reply.text and any(_is_operand(each, tokens) for each in said)
    # What the number counts must be said too, unless the question says it or the reply says nothing else.
    rest = answer.words[wanted.end :]
    counted = [x for x in rest if x.kind is Kind.CONTENT and x.key not in {"old", *lexicon.BOUNDS}]
    unsaid = counted and not any(each.stem in reply.given or reply.places(each) for each in counted)
    for each in _offered(said, reply, calculated):
        start, end = each.start, each.end
        own = range(start, end if wanted.dimension else start + 1 + (reply.words[start] is not each.number))
        if wanted.value < 0 < each.value and _LOSSES.intersection(reply.keys[max(start - 2, 0) : end + 1]):
            each = replace(each, value=-each.value)
        if not brief and each.number.style in ("ordinal", "roman") and wanted.number.style != "ordinal":
            continue
        above = (
            wanted.bound > 0 <= each.bound
            and 100 <= wanted.value < each.value < wanted.value * _ABOVE_A_BOUND
        )
        if not (same_amount(wanted, each, reply.question, reply.output) or (above and not each.dimension)):
            near = math.isclose(wanted.value, each.value, rel_tol=_CONVERSION) and not each.value.is_integer()
            yield Mention(start, end, fault="a different amount from", unsure=near)
        elif tokens.key(end) == "bc" and "bc" not in reply.given:
            yield Mention(start, end + 1, fault="a different date from")
        elif brief and said[1:] and " to " in (tokens.text(start - 1, start), tokens.text(end, end + 1)):
            yield Mention(start, end, fault="only one end of a range, unlike")
        elif _per_something_else(answer, wanted, each, reply):
            yield Mention(start, end + 2, fault="perhaps a different rate from", unsure=True)
        elif unsaid and not reply.cloze and any(reply.foreign(i) for i in reply.new if i not in own):
            yield Mention(start, end + 1, fault="perhaps a count of something other than", unsure=True)
        else:
            yield Mention(start, end, "the same amount as")


def _per_something_else(answer: Tokens, wanted: Amount, said: Amount, reply: ReplyContext) -> bool:
    """Whether the reply has its own "per" in place of the reference's: per flight for per bag."""
    if reply.tokens.key(said.end) != "per" or not reply.tokens.joined(said.end + 1):
        return False
    nouns = [each for i, each in enumerate(answer.words) if answer.key(i - 1) == "per" and i >= wanted.end]
    unsaid = (wanted.period and not said.period) or not all(map(reply.places, nouns))
    return bool(unsaid) and reply.words[said.end + 1].stem not in reply.accepted


def _is_operand(amount: Amount, tokens: Tokens) -> bool:
    """Whether the number is only part of a calculation, a formula or a range."""
    before, after = tokens.text(amount.start - 1, amount.start), tokens.text(amount.end, amount.end + 2)
    division = amount.number.style == "fraction" and after.lstrip().startswith("=") and "=" not in before
    return bool(division or _OPERATOR_BEFORE.search(before[-20:]) or _OPERATOR_AFTER.match(after))


def _offered(said: list[Amount], reply: ReplyContext, calculated: bool) -> list[Amount]:
    """The numbers that a reply offers as its answer: not the question's own, nor the steps of its working."""
    tokens, results = reply.tokens, [each for each in said if not _is_operand(each, reply.tokens)]
    if reply.cloze or len(results) < 2:
        return results
    given = {(each.value, each.dimension) for each in amounts(reply.prompt)}
    equals = {each.start for each in results if "=" in tokens.gaps[each.start]}
    new = [x for x in results if x.start in equals or not given & {(x.value, x.dimension), (x.value, "")}]
    so = [i for i, key in enumerate(reply.keys) if key in _SO and new and new[0].start < i < new[-1].start]
    if not new or not (calculated or len(given) > 1 or (so and len(reply.words) < 30)):
        return new or results
    # A worked answer stands in the last sentence with a number, or in the first if nothing builds on it.
    starts = [i for i in range(len(tokens.words)) if tokens.opens_sentence(i)]
    last = max(*(i for i in starts if i <= new[-1].start), *equals, *so, 0)
    first, uses = 0 if so else min([*starts[1:], *equals, last]), Counter(x.value for x in said if calculated)
    return [x for x in new if x.start >= last or (x.start < first and uses[x.value] < 2 + (first == 1))]


def same_amounts(answer: Tokens, reply: ReplyContext) -> Iterator[Mention]:
    """A phrase with amounts in it, written another way: "7-10 days", "aspirin 81 milligrams"."""
    wanted = amounts(answer)
    said = amounts(reply.tokens) if wanted[1:] or (wanted and wanted[0].dimension) else []
    if not said or len(said) != len(wanted):
        return
    words = [answer.words[i] for i in answer.content if not any(x.start <= i < x.end for x in wanted)]
    places = [reply.places(each)[0] for each in words if reply.places(each)]
    others = [i for i in reply.new if not any(x.start <= i < x.end for x in said) and reply.keys[i][1:]]
    worded = all(reply.places(each) or each.stem in reply.given for each in words)
    same = all(same_amount(a, b, reply.question, reply.output) for a, b in zip(wanted, said, strict=True))
    if same and places == sorted(places) and (worded or (wanted[1:] and not others)):
        yield Mention(said[0].start, said[-1].end, "the same amounts as")


def has_other_amount(answer: Tokens, found: Mention, reply: ReplyContext) -> bool:
    """Whether a mention has one of the reference's numbers with another unit, period or bound."""
    if not any(each.style for each in reply.words[found.start : found.end]):
        return False
    start = max(found.start - 3, 0)
    for said in amounts(reply.tokens[start : found.end + 6]):
        wanted = [each for each in amounts(answer) if each.number.key == said.number.key]
        inside = found.start < said.end + start and said.start + start < found.end
        if inside and wanted and not any(same_amount(each, said) for each in wanted):
            return True
    return False
