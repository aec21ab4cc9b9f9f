"""When a bar in a cell separates short aliases, and when it is part of prose, code or a formula."""

import re

from harness.text import spaced

_BAR = re.compile(r"(?<!\\)[|｜]")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "（": "）", "“": "”"}
_CODE = re.compile(
    r"""
    \|\| | \|> | \|= | [=!]= | ` | \.\* | ;$ | \w\[\w+\] | =\ [A-Z_]{2,}\ \|            # operators
    | \$[({A-Za-z_] | \s--?[A-Za-z]+(?:[\s=]|$)                                       # variables, options
    | (?:^|\|\ ?)(?:e?grep|wc|awk|sed|xargs|uniq|jq|sudo|ls|dmesg)(?:\s|$)            # shell pipes
    | ^(?:cat|curl|wget|echo|git|docker|kubectl|find|ps|du|df|env|history)\b[^|]*\ \|\ [a-z]
    | \ \|\ (?:sort|less|tee|tr|sh|bash|[A-Z][a-z]+-Object)\b
    | \b(?:str|int|float|bool|string|number)\ \|\ (?:str|int|float|bool|None|null|undefined)\b  # type unions
    | ^\| | \\(?:left|right)\| | \|[a-z]\|$ | \s[-+*/=<>^&]\s?\| | \|\s?[-+*/=<>^&]\s  # absolute values
    """,
    re.VERBOSE,
)
_MOST_WORDS = 10
_SENTENCE_END = re.compile(r"(?:\b[a-z]{2,}[.!?]|[。！？])$")
_CLAUSE = re.compile(
    r"\b(?:is|are|means|[Uu]se|[Rr]un|[Ww]rite)\b| (?:the|a|with|of|to|by|as)$|可以|用于|使用"
)


def split_aliases(text: str) -> list[str]:
    """The aliases between a cell's bars. Prose and code are one answer."""
    parts = split_at_bars(text)
    return [text] if len(parts) > 1 and _is_prose(parts) else parts


def split_at_bars(text: str) -> list[str]:
    """The parts of one line between its bars, however long, unless the bars belong to code or a formula."""
    if "\n" in text or ("|" not in text and "｜" not in text):
        return [text] if text else []
    parts = [part for each in _BAR.split(text) if (part := each.strip().replace("\\|", "|"))]
    if not _BAR.search(text):
        return parts
    in_brackets = any(
        part.count(left) > part.count(right) for part in parts[:-1] for left, right in _BRACKETS.items()
    )
    return [text] if in_brackets or _CODE.search(text) else parts


def _is_prose(parts: list[str]) -> bool:
    """Whether a part is too long for an alias, or one sentence runs on across the bars."""
    first, last = parts[0], parts[-1]
    if len(parts) == 2 and " " not in first + last and (first + last).isascii():
        return False
    # A Chinese word has about two characters.
    lengths = [(len(part.split()) + len(spaced(part).split())) / 2 for part in parts]
    if max(lengths) > _MOST_WORDS:
        return True
    runs_on = first[-1] not in ".!?。！？" and not last[0].isupper() and sum(lengths) > 4
    # Two aliases that are both clauses, as in "it is red|it is crimson", are not one sentence.
    return runs_on and bool(
        _SENTENCE_END.search(last)
        or (sum(bool(_CLAUSE.search(each)) for each in parts) == 1 and sum(lengths) > 7)
    )
