"""The values of numbers written in digits, Roman numerals, English words or Chinese characters."""

import math
import re
import unicodedata

from harness.matching.lexicon import CHINESE_DIGITS, NUMBER_WORDS, ORDINAL_WORDS, SCALES

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_TEENS = "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
_DECADES = {name[:-1] + "ies": NUMBER_WORDS[name] for name in _TENS.split("|")}
_PARTS = {"half": 2, "quarter": 4} | {name: n for name, n in ORDINAL_WORDS.items() if 2 < n <= 10}
_WORD_VALUES = NUMBER_WORDS | ORDINAL_WORDS | _DECADES | SCALES | {"half": 0.5, "¼": 0.25}
_ORDINALS = "|".join(ORDINAL_WORDS)
_SCALE = rf"(?:[ -]?(?i:{'|'.join(SCALES)})(?![a-z克米卡瓦]))"
_BELOW_100 = rf"(?:(?:{_TENS})(?:[- ](?:{_ORDINALS}|{_UNITS})\b)?|{_TEENS}|{_UNITS}|zero)\b"
_AND_A_PART = r"(?:\ and\ a\ (?:half|quarter))?"
_FRACTION = r"(?<![\d/.])\d{1,3}/[1-9]\d{0,2}(?![\d/]|[.,]\d)"
_EXPONENT = r"(?:[eE][-+]?\d{1,3}\b|\ ?[x×*]\ ?10\^[{(]?[-+]?\d{1,3}[})]?)"
# One token of a text, in verbose syntax. "A third" is a fraction only where it is no rank: a third term.
NUMBER = rf"""
    (?=[-.\d]) (?: (?:(?<=[$£€])|(?<=USD\ ))-?\d[\d,]{{0,9}}(?:\.\d+)?\ ?(?i:mm|[mb])\b
      | (?<![\d:])\d\d?(?: (?::[0-5]\d)?\ ?(?i:[ap]\.?m\b) | :[0-5]\d(?![\d:]) )
      | (?:(?<![A-Za-z\d)\]%+.-])(?<![\d)]\ )-)?
        (?: (?:\d{{1,3}}\ )?{_FRACTION}
          | (?: (?:\d{{1,3}}(?:(?:\ \d{{3}}){{2,6}}|(?:,\d{{3}}|,?\ 0\d\d){{1,6}})(?!\d)|\d+)
            (?:(?<!\.\d)(?<!\.\d\d)\.\d+(?!\.?\d))?
              | (?<![A-Za-z\d.)])\.\d+ ) {_EXPONENT}? )
        (?: (?i:st|nd|rd|th)\b | (?:(?<=\d{{3}}0)|(?<=e\ \d0)|(?<='\d0))'?s\b
          | {_SCALE}+ | (?:[kKM]|(?i:\ ?[mb]n)|m(?=\ people))\b )? )
    | \b(?=(?i:a\ [htq]|half|hun|one|ten|tw|thre|thir|fo[ur][rt]|fi[fv]|six|sev|nin|eig|ele))(?i:
        (?:{_UNITS})(?:-|\ |\ -\ )(?:{"|".join(_PARTS)})s?\b | a\ (?:third|quarter|half)(?=\ of\b|[.,]|$)
      | half\ a{_SCALE} | (?:{_TEENS}|twenty)\ (?:oh\ (?:{_UNITS})|{"|".join(_DECADES)}
        | (?={_TENS}|{_TEENS}){_BELOW_100})
      | (?:{_BELOW_100}|hundred){_AND_A_PART}(?:\ point(?:\ (?:{_UNITS}|zero))+)?
        (?:{_SCALE}(?:(?:\ and)?\ {_BELOW_100})?){{0,8}} )
      (?![a-z])
    | [{CHINESE_DIGITS}]{{1,24}}(?:点[{CHINESE_DIGITS}]{{1,9}})?
"""
_DIGITS = re.compile(
    r"(-?)(?:(\d+) (?=\d+/))?([\d,. ]*\d)(?:/(\d+))?(?:(?:e|.{1,3}10\^\W??)([-+]?\d+)\W?)?[ -]?(.*)"
)
_TIME = re.compile(r"(\d\d?)(?::(\d\d))? ?(?:([ap])\.?m)?")
_LETTER_SCALES = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
# Single letters other than I, V and X are initials, and the pairs left out (DC, MD, CV) are abbreviations.
_ROMAN = re.compile(
    r"(?=[IVX]+$|[ivx]+$|L[IVX]|[A-Z]{3})(?i:M{0,3}(C[MD]|D?C{0,3})(X[CL]|L?X{0,3})(I[XV]|V?I{0,3}))"
)
_ROMAN_VALUES = dict(zip("ivxlcdm", (1, 5, 10, 50, 100, 500, 1000), strict=True))


def read_number(text: str) -> tuple[float, str] | None:
    """A token's value, and its style: digits, word, roman, ordinal, fraction, decade, time or clock.

    The last two count minutes since midnight. A clock's reading, such as 4:30, may be am or pm.
    """
    lower = text.lower()
    if text.isalpha() and text.isascii() and lower not in _WORD_VALUES and lower.strip("ivxlcdm"):
        return None
    if (time := _TIME.fullmatch(lower)) and (time[2] or time[3]):
        hour = int(time[1]) % 12 + 12 * (time[3] == "p") if time[3] else int(time[1])
        return 60.0 * hour + int(time[2] or 0), "time" if time[3] or hour > 12 else "clock"
    if found := _DIGITS.fullmatch(lower):
        return _in_digits(*found.groups(""))
    if text[0] in CHINESE_DIGITS and not text.strip(CHINESE_DIGITS + "点"):
        return _in_chinese(text), "word"
    if _ROMAN.fullmatch(text):
        values = [_ROMAN_VALUES[letter] for letter in lower]
        return float(sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))), "roman"
    return _in_words(lower)


def _in_digits(sign: str, whole: str, digits: str, below: str, power: str, suffix: str) -> tuple[float, str]:
    value = float(whole or 0) + float(f"{re.sub('[, ]', '', digits)}e{power or 0}") / float(below or 1)
    value *= math.prod(SCALES[scale] for scale in re.findall("|".join(SCALES), suffix))
    ending = "decade" if suffix in ("s", "'s") else "ordinal" if suffix in ("st", "nd", "rd", "th") else ""
    style = "fraction" if below else ending or "digits"
    return (-value if sign else value) * _LETTER_SCALES.get(suffix, 1) + 0.0, style


def _in_words(lower: str) -> tuple[float, str] | None:
    words = re.split("[- ]+", lower)
    first, last = words[0], words[-1]
    if len(words) == 2 and last.removesuffix("s") in _PARTS and _WORD_VALUES.get(first, 1) < 10:
        return _WORD_VALUES.get(first, 1) / _PARTS[last.removesuffix("s")], "fraction"
    if first not in _WORD_VALUES:
        return None
    parts = lower.replace("a quarter", "¼").partition(" point ")[::2]
    whole, rest = ([_WORD_VALUES[x] for x in re.split("[- ]", part) if x in _WORD_VALUES] for part in parts)
    if len(whole) > 1 and 10 <= whole[0] <= 20 and (words[1] == "oh" or 10 <= whole[1] < 100):
        whole.insert(1, 100)  # A year: nineteen forty-five.
    style = "decade" if last in _DECADES else "ordinal" if last in ORDINAL_WORDS else "word"
    return _with_decimals(_combined(whole, 100), rest), "fraction" if lower == "half" else style


def _in_chinese(text: str) -> float:
    parts = text.replace("两", "二").replace("廿", "二十").partition("点")[::2]
    whole, rest = ([unicodedata.numeric(each) for each in part] for part in parts)
    if max(whole) < 10:  # Digit by digit, as years are read.
        return _with_decimals(float("".join(str(int(each)) for each in whole)), rest)
    if len(whole) > 2 and whole[-1] < 10 and whole[-2] >= 100:  # 三万五 is 35,000.
        whole.append(whole[-2] / 10)
    return _with_decimals(_combined(whole, 10), rest)


def _with_decimals(whole: float, rest: list[float]) -> float:
    """`rest` follows the decimal point: digits, and perhaps a scale."""
    decimals = "".join(str(int(each)) for each in rest if each < 10)
    return (whole + float(f"0.{decimals}")) * math.prod(each for each in rest if each >= 10)


def _combined(values: list[float], least_scale: float) -> float:
    """Each scale multiplies the smaller numbers before it, and the rest add up."""
    parts: list[float] = []
    for value in values:
        count = 0.0
        while value >= least_scale and parts and parts[-1] < value:
            count += parts.pop()
        parts.append(value * (count or 1))
    return sum(parts)
