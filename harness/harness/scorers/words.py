"""Words and sentences, in languages that put spaces between words and in those that don't."""

import re
import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
"""The scripts in which each character counts as a word."""

_CHARACTER = regex.compile(f"[{UNSPACED}]")
_WORD = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.VERSION1)
_HAN = re.compile("[\u3400-\u9fff]")


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits, and single Chinese characters."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def spaced(text: str) -> str:
    """The text with a space on each side of every Chinese character."""
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", text)


def is_chinese(text: str) -> bool:
    """Whether a third or more of its words are Chinese characters."""
    count = 0 if text.isascii() else len(_HAN.findall(text))
    return count > 0 and 3 * count >= len(words(text))
