"""When a bar in a cell separates short aliases, and when it is part of prose, code or a formula."""

import json
import re
from collections.abc import Sequence

from harness.text import spaced, words

_BAR = re.compile(r"(?<!\\)[|｜]")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "（": "）", "“": "”"}
_SHELL = r"(?:e?grep|wc|awk|sed|xargs|uniq|jq|sudo|ls|dmesg)(?:\s|$)"
_CODE_AT_START = re.compile(rf"\||{_SHELL}")
_CODE_AFTER_BAR = re.compile(rf"\|(?:[|>=]|[a-z]\|$|\s?[-+*/=<>^&]\s| ?{_SHELL}| ?[A-Z][a-z]+-Object\b)")
_TYPE_UNION = re.compile(
    r"\b(?:str|int|float|bool|string|number) \| (?:str|int|float|bool|None|null|undefined)\b"
)
_SYMBOL = re.compile(r"[-+*/=<>^&`;$\\(\[{（“]")
# Each of these has a symbol in it. Most aliases have none, and skip this slow search.
_CODE = re.compile(
    r"""
    [=!]= | ` | \.\* | ;$ | \w\[\w+\] | =\ [A-Z_]{2,}\ \|  # operators
    | \$[({A-Za-z_] | \s--?[A-Za-z]+(?:[\s=]|$)           # variables, options
    | \\(?:left|right)\| | \s[-+*/=<>^&]\s?\|             # absolute values
    """,
    re.VERBOSE,
)
# These programs' names are ordinary words too. One on each side of a bar makes a pipe, and one alone a doubt.
_COMMAND = re.compile(
    r"(?:cat|curl|wget|echo|printf|git|docker|kubectl|find|ps|du|df|env|history|pip|npm|python3?|sort|head|tail)"
    r"(?: |$)"
)
_FILTER = re.compile(r"(?:sort|less|more|head|tail|cut|tee|tr|rev|sh|bash|base64|gzip|python3?)(?: |$)")
_INSTRUCTION = re.compile(
    r"(?:use|click|choose|select|tap|(?:go|navigate) to|(?:open|press|run|type|see|enter) (?-i:the|an?)) "
    r"|点击|选择|打开",
    re.IGNORECASE,
)
_MOST_WORDS = 10
_SENTENCE_END = re.compile(r"(?:\b[a-z]{2,}[.!?]|[。！？])$")
_VERB = re.compile(" (?:is|are|was|were|means) ")
_CLAUSE = re.compile(
    r"\b(?:is|are|means|[Uu]se|[Rr]un|[Ww]rite)\b| (?:the|a|with|of|to|by|as)$|可以|用于|使用"
)


def split_aliases(text: str) -> list[str]:
    """The aliases between a cell's bars. Prose and code are one answer. Raises ValueError if unclear."""
    parts = split_at_bars(text)
    if len(parts) < 2:
        return parts
    if _is_prose(parts):
        return [text]
    if _may_be_one_answer(parts):
        raise ValueError(f"could be one answer or several. {how_to_write(text, parts)}")
    return parts


def how_to_write(text: str, parts: Sequence[str]) -> str:
    whole, apart = (json.dumps(each, ensure_ascii=False) for each in ([text], parts))
    return f"Write {whole} for one, or {apart} for several"


def split_at_bars(text: str) -> list[str]:
    """The parts of one line between its bars, however long, unless the bars belong to code or a formula."""
    if "\n" in text or ("|" not in text and "｜" not in text):
        return [text] if text else []
    pieces = _BAR.split(text) if "\\" in text or "｜" in text else text.split("|")
    parts = [part for each in pieces if (part := each.strip().replace("\\|", "|"))]
    return [text] if len(pieces) > 1 and _is_code(text, parts) else parts


def _is_code(text: str, parts: list[str]) -> bool:
    if _CODE_AT_START.match(text) or _CODE_AFTER_BAR.search(text):
        return True
    if " | " in text and _TYPE_UNION.search(text):
        return True
    if len(parts) > 1 and _COMMAND.match(parts[0]) and _is_piped(parts) and " " in text:
        return True
    if not _SYMBOL.search(text):
        return False
    return bool(_CODE.search(text)) or any(
        part.count(left) > part.count(right)
        for left, right in _BRACKETS.items()
        if left in text
        for part in parts[:-1]
    )


def _is_piped(parts: list[str]) -> bool:
    return any(map(_FILTER.match, parts[1:]))


def _may_be_one_answer(parts: list[str]) -> bool:
    """Whether it starts like a command or a sentence, or ends like a pipe, and its parts share no word."""
    first = parts[0]
    if " " not in first and first.isascii():
        return False
    opens = (
        _COMMAND.match(first) or _INSTRUCTION.match(first) or (first.count(" ") > 2 and _VERB.search(first))
    )
    return bool(opens or _is_piped(parts)) and set(words(first)).isdisjoint(words(parts[1]))


def _is_prose(parts: list[str]) -> bool:
    """Whether a part is too long for an alias, or one sentence runs on across the bars."""
    first, last = parts[0], parts[-1]
    if (joined := " ".join(parts)).isascii() and len(joined.split()) <= (4 if last[-1] in ".!?" else 7):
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
