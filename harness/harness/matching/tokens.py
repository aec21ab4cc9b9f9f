"""Splits a text into words and numbers, and says when two words are the same."""

import math
import re
import threading
import unicodedata
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from rapidfuzz.distance import OSA
from Stemmer import Stemmer

from harness.matching import lexicon
from harness.matching.lexicon import CHINESE_DIGITS, NUMBER_WORDS, ORDINAL_WORDS, SCALES
from harness.text import is_unspaced, without_markup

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
_NUMBER = rf"""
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

_TOKEN = re.compile(
    rf"""(?=[^\ ,])( {_NUMBER} | [a-z]{{2,}}+(?!') | [%°$£€¥]
    | [A-Za-z](?: (?:\.[A-Za-z]){{1,6}}\b | (?:\.\ [A-Za-z](?=\.)){{1,6}} )                  # U.S., U. S.
    | (?: [b-z][A-Z][A-Za-z]* | [a-z]+ | (?:Ma?c|D[eiu]|L[ae])?[A-Z][a-z]+ | [A-Z]+(?![a-z]) | [A-Z]+ )
      (?:'[A-Za-z]+|(?<=\b[A-Z])(?:\+\+|\#))?                    # iPhone, McCallum; byNick is two
    | (?=[^\x00-\x7f]) (?: {"|".join(sorted(lexicon.CHINESE_WORDS, key=len, reverse=True))}
      | [ァ-ヺ][ァ-ヺー]* | [\u0e00-\u0e7f][\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*     # Katakana; a Thai letter
      | (?:[^\W\d_\u0e00-\u0eff\u3000-\u9fff]|[\u0900-\u0963])+ | \w ) )""",
    re.VERBOSE,
)
_BEFORE_PERIOD = r"(?=(?:minute|hour|day|week|month|year)\b(?! and| or))"
_QUARTERS = ("first", "second", "third", "fourth")
_REWRITES = (  # Each pattern runs only where the text holds the sign before it.
    *((sign, sign, same) for sign, same in (("&", " and "), (" equals ", " = "))),
    ("$", r"(?<![\w%])-\$(?=\d)|\$\((?=[\d,.]+\))", "$-"),  # Accountants write a loss in brackets.
    *((f"{x} a", rf"\b{x} an? {_BEFORE_PERIOD}", f"{x} 1 ") for x in ("for", "within", "after")),
    *((f"{x} quarter", rf"(?i)\b{x} quarter of(?= \d{{4}})", f"Q{n}") for n, x in enumerate(_QUARTERS, 1)),
    (" v", r" vs?\.? (?=[A-Z])", " versus "),
    ("百分之", rf"百分之([\d.点{CHINESE_DIGITS}]{{1,12}})", r"\1%"),
    ("'", r"""\b(\d)' ?(\d\d?)\"""", r"\1 ft \2 in"),
    *((sign, r"(?i)\bW\.?W\.?[ -]?(?=I{1,3}\b|[123]\b)", "World War ") for sign in ("ww", "w.w")),
    *((f"1{sign} ", r"(?<!\S)\d{1,2}[.)](?=\s+\S)", ";") for sign in ".)"),  # A list's numbers.
    # Text that was tokenized once has spaces around its punctuation: "u . s .", "2. 5", "1, 776".
    (" '", r" ' ?(?=s\b)", "'"),
    (" .", r" \.(?<=(?:\b[a-z]|\d) \.)(?!\d)", "."),
    (". ", r"\. (?<=\d\. )(?=\d\d? ?(?:[a-z]{1,2}illion|%|percent|k?m\b|$))", "."),
    (", ", r"\A(\W{0,2}\d{1,3}) ?, (?=\d{3}\D{0,15}$)", r"\1,"),
)
_GROUPED_DIGITS = re.compile(r"[-.,+]\d(?:(?<=\d.\d)|(?<=\+\d))")
_NUMBER_FORMATS = (
    # Where a comma is the decimal mark, full stops part the thousands. A bare "3,5" may be a list.
    (r"(?<![\d.,])(\d{1,3})\.(\d{3}),(?=\d\d?\b)", r"\1,\2."),
    (r"(?<![\d.,])(\d{1,3})\.(\d{3})\.(?=\d{3}(?!\.?\d))", r"\1,\2,"),
    (r"(?<![\d.,])(\d{1,9}),(?=\d\d? ?(?:[%€°]|[kmcdμ]?[gmlL]\b|(?i:eur)))", r"\1."),
    # A North American telephone number, with or without its country code.
    (r"(?<![\w+-])(?:\+?1[ -])?\(?(\d{3})(?:\) ?|[ -])(\d{3})-(\d{4})\b", r"\1-\2-\3"),
)
_INTERNATIONAL_TELEPHONE = re.compile(r"(?<![\w)])\+\d(?:[ ()-]{0,2}\d){9,13}\b")
_ARTICLES = frozenset(("a", "an", "the"))
_LIST = re.compile(r"(?s)(?<!\S)1[.)] .*\s2[.)] ")
_PAUSE = re.compile(r"[,;:.!?()\[\]\n、/|]|--|\s-\s")
_STOP = re.compile(r"[!?\n]|\.(?!,)")
_LONGEST_GAP, _SHORT_TEXT = 80, 7
_PLURAL = re.compile(r"(?<=...)ies$|(?:(?<=[cs]h|ss|.x)e|(?<=..[^sui]))s$")
_INNER_MARKS = str.maketrans("", "", "'. ")
_SPELLINGS = re.compile("|".join(sorted(lexicon.SOUNDS, key=len, reverse=True)))
_SILENT = re.compile(r"(?<=[bdgjkrt])h|(?<=a)h$|(.)(?=\1)")
_CLASSICAL_ENDING = re.compile(r"(?:ae|al|a|i|um|us|is|ic|ory|(?<=ri|en)on|(?<=t)e)$")  # Bacterium, bacteria.
_KOREAN_PARTICLES = re.compile(
    "(?:에서|에게|으로|부터|까지|[은는이가을를의에로와과도만시])*(?:.{0,2}니다|[예에]요|라고|[다요야며고])?"
)


class Kind(Enum):
    FUNCTION = "of, was, perhaps"
    TITLE = "king, admiral"
    GENERIC = "river, treaty"
    NUMBER = "1945, VII, seventh"
    CONTENT = "any other word"


@dataclass(slots=True, unsafe_hash=True)  # Never changed. Freezing it would triple the cost of making one.
class Token:
    text: str
    lower: str
    key: str  # Equal for singular and plural, for an abbreviation and its word, for 7 and VII.
    stem: str
    sound: str  # Without the differences that are only spelling.
    kind: Kind
    capital: bool
    value: float = 0.0
    style: str = ""  # How a number is written; see `_read_number`.

    @property
    def acronym(self) -> bool:
        return self.text.isupper() and 2 <= len(self.lower) <= 7 and not self.style

    @property
    def unspaced(self) -> bool:
        return is_unspaced(self.text[0])


@dataclass(frozen=True, slots=True)
class Tokens:
    """A text without its articles. `gaps[i]` is what stands before `words[i]`; the last gap ends the text."""

    words: list[Token]
    gaps: list[str]

    def key(self, i: int) -> str:
        return self.words[i].key if 0 <= i < len(self.words) else ""

    def joined(self, i: int) -> bool:
        """Whether word `i` follows another with no punctuation between them."""
        return 0 < i < len(self.words) and (not _PAUSE.search(self.gaps[i]) or self._after_abbreviation(i))

    def opens_sentence(self, i: int) -> bool:
        return i == 0 or bool(_STOP.search(self.gaps[i]) and not self._after_abbreviation(i))

    def named(self, i: int) -> bool:
        """Whether word `i` looks like part of a name."""
        content = 0 <= i < len(self.words) and self.words[i].kind is Kind.CONTENT
        return content and (self.words[i].capital or self.uncased)

    @property
    def uncased(self) -> bool:
        """Whether this is a short text without capitals, in which any word may be a name."""
        return self.short and not any(each.capital for each in self.words)

    @property
    def short(self) -> bool:
        return len(self.words) <= _SHORT_TEXT

    @property
    def content(self) -> list[int]:
        """The places of the words that carry the meaning."""
        places = [i for i, each in enumerate(self.words) if each.kind is not Kind.FUNCTION]
        return places or list(range(len(self.words)))

    @property
    def is_list(self) -> bool:
        commas = re.search("[,;、]", "".join(self.gaps[1:-1]))
        return bool(commas) or any(each.key in lexicon.CONJUNCTIONS for each in self.words)

    def text(self, start: int, end: int) -> str:
        """Words `start` to `end` as written, with the gap on each side."""
        start, end = max(start, 0), min(end, len(self.words))
        return "".join([self.gaps[i] + self.words[i].text for i in range(start, end)]) + self.gaps[end]

    def quote(self, start: int, end: int) -> str:
        return quoted(self[max(start, 0) : min(end, start + 12)].text(0, 12))

    def __getitem__(self, part: slice) -> "Tokens":
        start, end, _ = part.indices(len(self.words))
        return Tokens(self.words[part], ["", *self.gaps[start + 1 : end], ""])

    def _after_abbreviation(self, i: int) -> bool:
        before, after = self.words[i - 1], self.words[i]
        if self.gaps[i].strip() != "." or before.style or (after.capital and after.kind is Kind.FUNCTION):
            return False
        return before.lower in lexicon.ABBREVIATIONS or len(before.lower) == 1 or "." in before.text


def quoted(text: str) -> str:
    """A text for a reason: in quotes, printable, on one line and short."""
    line = text[:200] if text.isprintable() else "".join(x if x.isprintable() else " " for x in text[:200])
    line = " ".join(line.split())
    return f'"{line}"' if len(line) <= 60 else f'"{line[:57]}..."'


def tokenize(text: str) -> Tokens:
    text = without_markup(text)
    lower = text.lower()
    for sign, pattern, replacement in _REWRITES:
        if sign in lower and (replacement != ";" or _LIST.search(text[:2000])):
            text = re.sub(pattern, replacement, text)
    pieces = _TOKEN.split(_with_usual_numbers(text) if _GROUPED_DIGITS.search(text) else text)
    tokens = Tokens([], pieces[:1])
    words, gaps = tokens.words, tokens.gaps
    for each, gap in zip(map(token, pieces[1::2]), pieces[2::2], strict=True):
        if each.lower not in _ARTICLES:
            words.append(each)
            gaps.append(gap)
        # Capitalised in mid-sentence, or with no noun to follow, "a" is a letter: vitamin A.
        elif each.lower != "a" or (gap[:1] == " " and not (each.capital and words and gaps[-1] == " ")):
            gaps[-1] = gaps[-1][:_LONGEST_GAP] + each.text + gap
        else:
            words.append(each)
            gaps.append(gap)
    for i in [i for i, each in enumerate(words) if each.style and _only_looks_like_number(tokens, i)]:
        lower, kind = words[i].lower, Kind.FUNCTION if words[i].value == 1 else Kind.CONTENT
        words[i] = Token(words[i].text, lower, lower, lower, lower, kind, words[i].capital)
    return tokens


def _with_usual_numbers(text: str) -> str:
    """With one way to group digits, for decimals and for telephone numbers."""
    for pattern, replacement in _NUMBER_FORMATS:
        text = re.sub(pattern, replacement, text)
    return _INTERNATIONAL_TELEPHONE.sub(lambda found: re.sub("[ ()-]", "", found[0]), text)


def _only_looks_like_number(tokens: Tokens, i: int) -> bool:
    """Finds "I think" and "one of"."""
    if tokens.words[i].lower == "one":
        return tokens.key(i + 1) == "of" or (
            tokens.joined(i) and tokens.key(i - 1) in ("no", "which", "this")
        )
    if tokens.words[i].lower == "一":
        return tokens.key(i + 1) in ("般", "定", "些", "样", "起", "直", "种")
    letter = tokens.words[i].lower in ("i", "v", "x") and len(tokens.words) > 1
    return letter and (not tokens.joined(i) or tokens.words[i - 1].kind is Kind.FUNCTION)


@lru_cache(maxsize=65536)
def token(text: str) -> Token:
    lower, capital = text.casefold(), text[0].isupper()
    lower = "not" if lower.endswith("n't") or lower == "cannot" else lower.removesuffix("'s")
    if lower in lexicon.FUNCTION_WORDS and text not in ("US", "WHO", "I", "i"):
        return Token(text, lower, lower, lower, lower, Kind.FUNCTION, capital)
    if number := _read_number(text if text[0].isdigit() else text.removesuffix("'s")):
        key = f"{number[0]:.15g}" + {"decade": "s", "time": "min", "clock": "min"}.get(number[1], "")
        return Token(text, lower, key, key, "#", Kind.NUMBER, capital, *number)
    lower = lower if lower.isalpha() else lower.translate(_INNER_MARKS)
    singular = _PLURAL.sub(lambda found: "y" if found[0] == "ies" else "", lower)
    singular = lower if text.isupper() and len(text) < 6 else singular  # HTTPS is no plural.
    key = lexicon.WORD_VARIANTS.get(lower) or lexicon.WORD_VARIANTS.get(singular, singular)
    kind = Kind.TITLE if key in lexicon.TITLES else Kind.GENERIC if key in lexicon.GENERICS else Kind.CONTENT
    root = key[:-3] if len(key) > 6 and key.endswith(("ism", "ist")) else key
    stem = _stemmer(threading.get_ident()).stemWord(root) if key.isascii() else key
    sound = _SPELLINGS.sub(lambda found: lexicon.SOUNDS[found[0]], lower if lower.endswith("ses") else key)
    return Token(text, lower, key, stem, _SILENT.sub("", sound) or key, kind, capital)


@lru_cache(maxsize=64)
def _stemmer(thread: int) -> Stemmer:
    """A stemmer holds state, so each thread has its own."""
    return Stemmer("english", 0)


def same_word(expected: Token, said: Token) -> bool:
    """Whether two words differ at most in their ending, or in letters that sound the same."""
    if expected.key == said.key or (expected.lower == said.lower and said.kind is not Kind.FUNCTION):
        return True
    if expected.style or said.style or Kind.FUNCTION in (expected.kind, said.kind):
        return False
    if "가" <= said.lower[0] <= "힣" and said.lower.startswith(expected.lower):
        return bool(_KOREAN_PARTICLES.fullmatch(said.lower, len(expected.lower)))
    if expected.sound == said.sound or expected.key.rstrip("e") == said.key.rstrip("e"):  # Silicon, silicone.
        long = len(said.sound) >= (4 if expected.capital or said.sound.endswith(("or", "ter")) else 6)
        return expected.sound == said.sound and long
    if expected.capital and said.capital:  # An ending can make a name another name: Julian, Juliana.
        close = len(said.stem) > 5 and abs(len(expected.key) - len(said.key)) <= 3
        return expected.stem == said.stem and close and not one_is_feminine(expected.key, said.key)
    roots = {_CLASSICAL_ENDING.sub("", x.key) for x in (expected, said) if expected.key[:6] == said.key[:6]}
    valence = {expected.key[-2:], said.key[-2:]} == {"ic", "us"}  # Sulfuric is not sulfurous.
    return (expected.stem == said.stem or len(roots) == 1) and not valence


def misspelt_name(expected: Token, said: Token, *, vouched: bool = False) -> bool:
    """Whether `said` is another spelling of a name. `vouched` says that the rest of a longer name agrees.

    Short names get no latitude (Iran, Iraq), nor do first and last letters (Gambia, Zambia; Julia, Julian).
    """
    if not expected.capital or expected.style or said.style or Kind.FUNCTION in (expected.kind, said.kind):
        return False
    a, b = (re.sub("^g(?=a)", "k", each.sound) for each in (expected, said))  # Arabic q is also written g.
    length, edits = min(len(a), len(b)), OSA.distance(a, b, score_cutoff=2)
    vouched = vouched and not one_is_feminine(expected.lower, said.lower)
    if length < 4 or a[0] != b[0] or edits > 2 or not edits:
        return not edits and (vouched or length >= 4)
    # The first vowel tells names apart (Granada, Grenada), but for its neighbour (Mohammed, Muhammad).
    vowels = [re.split("([aiu]+)", each.replace("o", "u").replace("e", "i")) for each in (a, b)]
    shapes = {(*parts[::2], "".join(parts[1:2])[:1]) for parts in vowels}
    if vouched and (length >= 8 if edits == 2 else length >= 5 or len(shapes) == 1 or len(a) != len(b)):
        return edits == 1 or a[-1] == b[-1]
    if len(shapes) == 1 or edits == 2:
        return len(shapes) == 1 and a[-1] == b[-1] and length >= 5 + edits
    # A letter more or less is a slip; one consonant for another is a new name (Ireland, Iceland).
    return length >= 9 or (a[-1] == b[-1] and (length >= 6 if len(a) != len(b) else sorted(a) == sorted(b)))


def one_is_feminine(a: str, b: str) -> bool:
    """Whether just one of two lower-case names ends as a woman's does: Julia, Julian; Paul, Pauline."""
    return len({name.endswith(("a", "ah", "lle", "ine", "ette")) for name in (a, b)}) == 2


def _read_number(text: str) -> tuple[float, str] | None:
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
