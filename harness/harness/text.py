"""Normalising text, and its words and sentences, in scripts with spaces and without."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import regex

# The scripts without spaces, where each character counts as a word. In Thai and its neighbours that is a
# consonant with its vowel signs.
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = rf"\p{{Han}}\p{{Hiragana}}\p{{Katakana}}{_SOUTHEAST_ASIAN}"
_CLUSTER = rf"[เ-ไເ-ໄ]?[{_SOUTHEAST_ASIAN}]\p{{M}}*[ะาำະາຳ]?"
_CHARACTER = regex.compile(f"{_CLUSTER}|[{_UNSPACED}]")
_SYLLABLE = regex.compile(rf"{_CLUSTER}|[\p{{Hiragana}}\p{{Katakana}}\p{{Hangul}}ー]")
_RUN = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+"
_WORD = regex.compile(f"{_RUN}|{_CHARACTER.pattern}", regex.VERSION1)
_WHOLE_WORD = regex.compile(f"{_RUN}(?:['’]{_RUN})*|{_CHARACTER.pattern}", regex.VERSION1)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
_HAN = re.compile("[\u3400-\u9fff]")

# Lowers ASCII letters, and turns all other ASCII but digits into spaces.
_FOLD_ASCII = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256)).lower()
_NOT_ASCII = re.compile(r"[^\x00-\x7f\u4e00-\u9fff]")
_PUNCTUATION = re.compile(r"[\W_]")
_DECOMPOSED = re.compile("[\u3040-\u30ff][\u3099\u309a]|[\u1100-\u11ff]{2,}")  # Voiced kana, Hangul.
_LATIN = dict(zip("łøđðħıßæœþ", ("l", "o", "d", "d", "h", "i", "ss", "ae", "oe", "th"), strict=True))
_PLAIN_FORMS = {
    **{letter.upper(): form.title() for letter, form in _LATIN.items() if letter != "ß"},
    **_LATIN,
    **dict.fromkeys("‘’ʻʼʿʾ`´", "'"),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("“”„«»「」『』《》", '"'),
    "—": "--",
    "。": "! ",  # Unlike a full stop, it never marks an abbreviation or a decimal.
    "，": ", ",
    "⁄": "/",
    "≠": "!=",
}
_WIDE = re.compile("[\u3000-\u303f\u30fb\u30fc\uff00-\uffef“”‘’…—]")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
# After a number, a unit or a variable, raised digits are a power. After a word or a year, a footnote.
_POWER = re.compile(r"(?:(?<=\b\w)|(?<=\b\w\w)|(?<=\d[a-z])|(?<=\)))⁻?[⁰¹²³⁴-⁹]+")
_FOOTNOTE = re.compile("[⁰¹²³⁴-⁹]+")
_MARKUP = (  # Each pattern runs only where the text holds the sign before it.
    ("**", r"(?<![\w)])\*\*|\*\*(?![\w(])", ""),
    ("<<", r"<<[^<>=]*=[^<>]*>>", ""),  # GSM8K's calculator notes.
    ("$", r"(?<!\\)\$\$?([^\s$](?:[^$\n]{0,200}[^\s$\\])?)\$\$?(?!\d)", r"\1"),
    ("{,}", r"\{,\}", ","),
    ("\\", r"\\(?:text\w*|mathrm|mathbf|mbox)\s*\{~?([^{}]*)\}", r" \1"),
    ("frac", r"(?<=\d)(?=\\[dt]?frac)", " "),
    ("frac", r"\\[dt]?frac ?(?:\{(\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))", r"\1\2/\3\4"),
    ("circ", r"\^ ?\{?\\circ\}?", "°"),
    ("\\", r"\\times\b|\\cdot\b", "×"),
    ("\\", r"\\[,;: ]", " "),
    ("\\", r"\\(?=[%$]|log\b)|\\[!()\[\]]", ""),
)

_LIST_MARK = re.compile(r"^[ \t]*+(?:\d{1,2}[.)]|[-*•]|#{1,6})[ \t]", re.MULTILINE)
# The splitter takes quadratic time on open quotes, so it is given blocks, cut where a sentence ends anyway.
_BLOCK = re.compile(r".{1,8000}(?:\Z|\n\n)|.{1,8000}(?:[.!?]\s|[。！？])|.{1,8000}\s|.{1,8000}", re.DOTALL)


def normalized(text: str) -> str:
    """The text without differences of letter case, character width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label_key(text: str) -> str:
    """Equal for two labels that differ only in case, width, spacing or a closing full stop."""
    return normalized(text).rstrip(".。 ")


def fold(text: str) -> str:
    """Lower-case words without accents or punctuation, one space apart."""
    return " ".join(_PUNCTUATION.sub(_space_unless_vowel_sign, plain(text).casefold()).split())


def plain(text: str) -> str:
    """The text without accents, wide forms or typographic punctuation. Case and script are kept."""
    if text.isascii():
        return text
    text = _NOT_ASCII.sub(lambda found: _plain_character(found[0]), text)
    return _DECOMPOSED.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)


def simplified(text: str) -> str:
    """The text with traditional Chinese characters made simplified ones."""
    if text.isascii() or not _HAN.search(text):
        return text
    # The converter takes a C string.
    return str(_converter().convert(text.encode(errors="replace").decode().replace("\0", " ")))


def without_markup(text: str) -> str:
    """`plain` and `simplified` text without bold marks, footnotes and the LaTeX that only formats numbers."""
    if not text.isascii():
        text = _POWER.sub(lambda found: "^" + found[0].translate(_SUPERSCRIPTS), text)
        text = simplified(plain(_FOOTNOTE.sub(" ", text)))
    for sign, pattern, replacement in _MARKUP:
        if sign in text:
            text = re.sub(pattern, replacement, text)
    return text


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits, and single characters of scripts without spaces."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    # Splitting is several times faster than the pattern, which only the pieces beyond ASCII need.
    pieces = text.encode(errors="replace").translate(_FOLD_ASCII).decode().split()
    if text.isascii():
        return pieces
    return [word for piece in pieces for word in ((piece,) if piece.isascii() else _WORD.findall(piece))]


def whole_words(text: str) -> list[str]:
    """The words as a writer counts them: "don't" is one."""
    return list(_WHOLE_WORD.findall(text))


def spaced(text: str) -> str:
    """The text with a space on each side of every character of a script without spaces."""
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", text)


def spaced_syllables(text: str) -> str:
    """The text with spaces around each syllable of kana, Thai and Korean, which glues on particles."""
    return text if text.isascii() else _SYLLABLE.sub(r" \g<0> ", text)


def is_unspaced(character: str) -> bool:
    """Whether a character belongs to a script that puts no spaces between words."""
    return not character.isascii() and bool(_CHARACTER.match(character))


def separator(before: str, after: str) -> str:
    """What joins two pieces of text: nothing within a script without spaces, and else a space."""
    edges = before[-1:] + after[:1]
    return "" if all(is_unspaced(each) or _WIDE.match(each) for each in edges) else " "


def is_in_latin_script(text: str) -> bool:
    """Whether more than two thirds of its words are, or it has none."""
    found = [] if text.isascii() else words(text)
    return 3 * sum(bool(_OTHER_SCRIPT.match(word)) for word in found) < (len(found) or 1)


def is_chinese(text: str) -> bool:
    """Whether a third or more of its words are Chinese characters."""
    count = 0 if text.isascii() else len(_HAN.findall(text))
    return count > 0 and 3 * count >= len(words(text))


def language_probabilities(text: str) -> dict[str, float]:
    """By ISO code, the likeliest first. Only the start of a long text is read."""
    return {str(code): float(p) for code, p in _language_identifier().rank(text[:2000].lower())}


def sentences(text: str) -> list[str]:
    """A blank line or a list's next item ends one too. A line break does not, as text is often wrapped."""
    from sentencex import segment

    language = "zh" if is_chinese(text[:1000]) else "en"
    found = (
        each for block in _BLOCK.findall(_LIST_MARK.sub("\n\n", text)) for each in segment(language, block)
    )
    return [sentence for each in found if (sentence := each.strip())]


@cache
def _language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def _space_unless_vowel_sign(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0]).startswith("M") else " "


# One character at a time: normalising a whole text is quadratic in a run of combining marks.
@lru_cache(maxsize=16384)
def _plain_character(character: str) -> str:
    if character in _PLAIN_FORMS:
        return _PLAIN_FORMS[character]
    if unicodedata.category(character) == "Cf" or "\u0300" <= character <= "\u036f":
        return ""
    parts = unicodedata.normalize("NFKD", character)
    if parts == character:
        return character
    # 2½ is not 21/2.
    return " " * ("⁄" in parts) + "".join(map(_plain_character, parts))
