"""When a bar in a cell separates short aliases, and when it is part of prose, code or a formula."""

import json
import re

from harness.text import spaced, words

_BAR = re.compile(r"(?<!\\)[|｜]")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "（": "）", "“": "”"}
_CODE = re.compile(
    r"""
    \|\| | \|> | \|= | [=!]= | ` | \.\* | ;$ | \w\[\w+\] | =\ [A-Z_]{2,}\ \|            # operators
    | \$[({A-Za-z_] | \s--?[A-Za-z]+(?:[\s=]|$)                                       # variables, options
    | (?:^|\|\ ?)(?:e?grep|wc|awk|sed|xargs|uniq|jq|sudo|ls|dmesg)(?:\s|$)            # shell pipes
    | \|\ ?[A-Z][a-z]+-Object\b
    | \b(?:str|int|float|bool|string|number)\ \|\ (?:str|int|float|bool|None|null|undefined)\b  # type unions
    | ^\| | \\(?:left|right)\| | \|[a-z]\|$ | \s[-+*/=<>^&]\s?\| | \|\s?[-+*/=<>^&]\s  # absolute values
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
        whole, apart = (json.dumps(each, ensure_ascii=False) for each in ([text], parts))
        raise ValueError(f"could be one answer or several. Write {whole} for one, or {apart} for several")
    return parts


def split_at_bars(text: str) -> list[str]:
    """The parts of one line between its bars, however long, unless the bars belong to code or a formula."""
    if "\n" in text or ("|" not in text and "｜" not in text):
        return [text] if text else []
    parts = [part for each in _BAR.split(text) if (part := each.strip().replace("\\|", "|"))]
    if not _BAR.search(text):
        return parts
    in_brackets = not _BRACKETS.keys().isdisjoint(text) and any(
        part.count(left) > part.count(right) for part in parts[:-1] for left, right in _BRACKETS.items()
    )
    is_pipe = len(parts) > 1 and _is_piped(parts) and _COMMAND.match(parts[0]) and " " in text
    return [text] if in_brackets or is_pipe or _CODE.search(text) else parts


def _is_piped(parts: list[str]) -> bool:
    return any(map(_FILTER.match, parts[1:]))


def _may_be_one_answer(parts: list[str]) -> bool:
    """Whether it starts like a command or a sentence, or ends like a pipe, and its parts share no word."""
    first = parts[0]
    is_phrase = " " in first or not first.isascii()
    opens = (
        _COMMAND.match(first) or _INSTRUCTION.match(first) or (first.count(" ") > 2 and _VERB.search(first))
    )
    return bool(is_phrase and (opens or _is_piped(parts))) and set(words(first)).isdisjoint(words(parts[1]))


def _is_prose(parts: list[str]) -> bool:
    """Whether a part is too long for an alias, or one sentence runs on across the bars."""
    first, last = parts[0], parts[-1]
    if (joined := " ".join(parts)).isascii() and len(joined.split()) <= 4:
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
