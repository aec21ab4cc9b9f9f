"""A text's sentences."""

import re

from sentencex import segment

from harness.scorers.words import is_chinese

_LIST_MARK = re.compile(r"^[ \t]*+(?:\d{1,2}[.)]|[-*•]|#{1,6})[ \t]", re.MULTILINE)
# The splitter takes quadratic time on open quotes, so it is given blocks, cut where a sentence ends anyway.
_BLOCK = re.compile(r".{1,8000}(?:\Z|\n\n)|.{1,8000}(?:[.!?]\s|[。！？])|.{1,8000}\s|.{1,8000}", re.DOTALL)


def sentences(text: str) -> list[str]:
    """A blank line or a list's next item ends one too. A line break does not, as text is often wrapped."""
    language = "zh" if is_chinese(text[:1000]) else "en"
    found = (
        each for block in _BLOCK.findall(_LIST_MARK.sub("\n\n", text)) for each in segment(language, block)
    )
    return [sentence for each in found if (sentence := each.strip())]
