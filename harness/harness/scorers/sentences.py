"""A text's sentences."""

import re

from sentencex import segment

from harness.scorers.words import is_chinese

_LIST_MARK = re.compile(r"^[ \t]*+(?:\d{1,2}[.)]|[-*•]|#{1,6})[ \t]", re.MULTILINE)


def sentences(text: str) -> list[str]:
    """A blank line or a list's next item ends one too. A line break does not, as text is often wrapped."""
    found = segment("zh" if is_chinese(text[:1000]) else "en", _LIST_MARK.sub("\n\n", text))
    return [sentence for each in found if (sentence := each.strip())]
