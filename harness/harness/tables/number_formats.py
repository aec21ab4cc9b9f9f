"""A spreadsheet's number or date as the text that its format shows (ECMA-376 part 1, 18.8.30 and 31)."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_DATE_TOKEN = re.compile(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", re.IGNORECASE)
_NUMBER_TOKEN = re.compile(
    rf"{_LITERAL}|General|@|[#0?]*\ ?\?+/[?\d]+|[#0?.][#0?,.]*(?:E[+-]0+)?|.", re.IGNORECASE
)
_SECTION = re.compile(rf"(?:{_LITERAL}|[^;])+")
# These stand for the reader's own regional style, so no one spelling of them is the file's.
_REGIONAL = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(F800|F400|x-sys)", re.IGNORECASE)
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, code: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, (int, float)):
        return _number(value, code)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in code.lower())
    if isinstance(value, (date, time)) and not _REGIONAL.match(code):
        day = value if isinstance(value, date) else date(1899, 12, 31)
        clock = value if isinstance(value, time) else value.time() if isinstance(value, datetime) else time()
        return _moment(datetime.combine(day, clock), _SECTION.findall(code)[0])
    return str(value).removesuffix(" 00:00:00")


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency sign and a locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # Colours, conditions and padding.
        return ""
    return token.removeprefix("\\") if token[0] == "\\" else token.strip('"')


def _moment(moment: datetime, code: str) -> str:
    tokens = _DATE_TOKEN.findall(code)
    fields = [index for index, token in enumerate(tokens) if token[0].lower() in "ymdhs"]
    kinds = f" {''.join(tokens[index][0].lower() for index in fields)} "
    half_days = "AM/PM" in code.upper()
    parts = [
        ("AM", "PM")[moment.hour >= 12] if each.upper() == "AM/PM" else _literal(each) for each in tokens
    ]
    for place, index in enumerate(fields, 1):
        kind, length = kinds[place], len(tokens[index])
        if kind == "y":
            parts[index] = str(moment.year) if length > 2 else f"{moment.year % 100:02}"
        elif kind in "md" and length > 2:
            word = _MONTHS.split()[moment.month - 1] if kind == "m" else _DAYS.split()[moment.weekday()]
            parts[index] = word[:3] if length == 3 else word
        else:
            is_minute = kinds[place - 1] == "h" or kinds[place + 1] == "s"
            number = {
                "m": moment.minute if is_minute else moment.month,
                "d": moment.day,
                "h": (moment.hour % 12 or 12) if half_days else moment.hour,
                "s": moment.second,
            }[kind]
            parts[index] = str(number).zfill(length)
    return "".join(parts)


def _number(value: float, code: str) -> str:
    if code == "General":
        return _general(value)
    sections = _SECTION.findall(code) or ["General"]
    section = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    tokens = _NUMBER_TOKEN.findall(sections[section])
    slots = [
        index
        for index, token in enumerate(tokens)
        if token.lower() in ("general", "@") or (token[0] in "#0?. " and token.strip(". "))
    ]
    if len(slots) != 1 or re.search(r"\[[<>=]", code):
        return _general(value)
    parts = [_literal(token) for token in tokens]
    parts[slots[0]] = _digits(abs(value) * 100 ** tokens.count("%"), tokens[slots[0]])
    return ("-" * (value < 0 and section == 0) + "".join(parts)).strip()


def _general(value: float) -> str:
    """Excel keeps 15 digits, which hides the binary noise of sums such as 0.1 + 0.2."""
    return str(value) if isinstance(value, int) else format(Decimal(f"{value:.15g}"), "f")


def _digits(value: float, pattern: str) -> str:
    if pattern.lower() in ("general", "@"):
        return _general(value)
    if "/" in pattern:
        below = pattern.partition("/")[2]
        part = Fraction(value).limit_denominator(int(below.replace("?", "9")) or 1)
        whole, rest = divmod(part, 1) if " " in pattern else (0, part)
        return " ".join(str(each) for each in (whole, rest) if each) or "0"
    pattern, _, exponent = pattern.upper().partition("E")
    before, _, after = pattern.rstrip(",").partition(".")
    if exponent:
        return f"{value:.{len(after)}E}"
    thousands = len(pattern) - len(pattern.rstrip(","))
    number = Decimal(_general(value)).scaleb(-3 * thousands)
    rounded = _EXACT.quantize(number, Decimal(1).scaleb(-min(len(after), 30)))
    left, _, right = format(rounded, ",f" if "," in before else "f").partition(".")
    right = right.rstrip("0").ljust(after.count("0"), "0")
    return (left.lstrip("0").zfill(before.count("0")) + f".{right}" * bool(right)) or "0"
