"""Normalising text, and its words and sentences, in scripts with spaces and without."""

import re
import unicodedata

import regex

# The scripts in which each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_CHARACTER = regex.compile(f"[{_UNSPACED}]")
_RUN = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+"
_WORD = regex.compile(f"[{_UNSPACED}]|{_RUN}", regex.VERSION1)
_WHOLE_WORD = regex.compile(f"[{_UNSPACED}]|{_RUN}(?:['’]{_RUN})*", regex.VERSION1)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
_HAN = re.compile("[\u3400-\u9fff]")

_LIST_MARK = re.compile(r"^[ \t]*+(?:\d{1,2}[.)]|[-*•]|#{1,6})[ \t]", re.MULTILINE)
# The splitter takes quadratic time on open quotes, so it is given blocks, cut where a sentence ends anyway.
_BLOCK = re.compile(r".{1,8000}(?:\Z|\n\n)|.{1,8000}(?:[.!?]\s|[。！？])|.{1,8000}\s|.{1,8000}", re.DOTALL)


def normalized(text: str) -> str:
    """The text without differences of letter case, character width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label_key(text: str) -> str:
    """Equal for two labels that differ only in case, width, spacing or a closing full stop."""
    return normalized(text).rstrip(".。 ")


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits, and single Chinese characters."""
    return list(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def whole_words(text: str) -> list[str]:
    """The words as a writer counts them: "don't" is one."""
    return list(_WHOLE_WORD.findall(text))


def spaced(text: str) -> str:
    """The text with a space on each side of every Chinese character."""
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", text)


def is_in_latin_script(text: str) -> bool:
    """Whether more than two thirds of its words are, or it has none."""
    found = [] if text.isascii() else words(text)
    return 3 * sum(bool(_OTHER_SCRIPT.match(word)) for word in found) < (len(found) or 1)


def is_chinese(text: str) -> bool:
    """Whether a third or more of its words are Chinese characters."""
    count = 0 if text.isascii() else len(_HAN.findall(text))
    return count > 0 and 3 * count >= len(words(text))


def sentences(text: str) -> list[str]:
    """A blank line or a list's next item ends one too. A line break does not, as text is often wrapped."""
    from sentencex import segment

    language = "zh" if is_chinese(text[:1000]) else "en"
    found = (
        each for block in _BLOCK.findall(_LIST_MARK.sub("\n\n", text)) for each in segment(language, block)
    )
    return [sentence for each in found if (sentence := each.strip())]
