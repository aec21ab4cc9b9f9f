"""What a cell holds: its text, the JSON written in it, its aliases or passages."""

import ast
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

from harness.tables.bars import split_aliases
from harness.tables.limits import check_depth, too_deep
from harness.text import label_key

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# numpy prints lists without commas, and Python would read ['a' 'b'] as ['ab'].
_NUMPY_LIST = re.compile(rf"\[{_QUOTED}(?:\s+{_QUOTED})++\]")
_PASSAGE_FIELDS = ("text", "content", "page_content", "passage_text", "contexts", "passage")
_HOW_TO_LIST = 'Write ["one", "other"] or one|other'
_INVISIBLE = "\ufeff\u200b\0"
# Python's parser takes a few hundred bytes for each character.
_LONGEST_LITERAL = 1_000_000


class SpeltNumber(float):
    """A JSON number that remembers how it was written, so that 3.10 is not the answer 3.1."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = str(spelling)
        return number


class Unreadable(str):
    """Stands for a spreadsheet cell that has no value, and says why. An error only where it is used."""


def raw_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, SpeltNumber):
        return value.spelling
    if isinstance(value, float):
        # A typed column of years turns to floats as soon as one is missing.
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False, default=str)


def clean_text(value: Any) -> str:
    """The text without the differences that come from where it was typed, copied or saved."""
    text = value if isinstance(value, str) else raw_text(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.strip().strip(_INVISIBLE).strip()


def plain_text(cell: Any) -> str:
    """The cell's text, or "" unless it is a string in which no list or object is written."""
    text = clean_text(cell) if type(cell) is str else ""
    return "" if text[:1] in "[{" else text


def usual_spellings(values: Iterable[Any]) -> dict[str, str]:
    """Maps each text to the commonest of those that differ from it only by case, width or a full stop."""
    usual: dict[str, str] = {}
    return {
        text: usual.setdefault(label_key(text) or text, text)
        for text, _ in Counter(map(clean_text, values)).most_common()
    }


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().strip(_INVISIBLE) in ("", "[]")
    if isinstance(value, list):
        return all(map(is_blank, value))
    if isinstance(value, dict) and value.keys() == {"text", "answer_start"}:
        return is_blank(value["text"])
    return value is None


def parsed(value: Any, where: str) -> Any:
    """The list or object written in a cell, as JSON or as Python prints it, or else the cell itself."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return value
    try:
        nest = json.loads(text, parse_float=SpeltNumber, strict=False)
    except RecursionError:
        raise too_deep(where) from None
    except ValueError:
        nest = _python_literal(text)
    if not isinstance(nest, (list, dict)):
        return value
    check_depth(nest, where)
    return nest


def cell_at(cells: Mapping[str, Any], header: str) -> Any:
    """A row's cell, or a field nested in it, as in "question.stem" or "answers.0". None if absent."""
    if header in cells or "." not in header:
        return cells.get(header)
    column, _, path = header.partition(".")
    value = parsed(cells.get(column), f'A cell under "{column}"')
    for key in path.split("."):
        if isinstance(value, list) and key.isdecimal():
            value = value[int(key)] if int(key) < len(value) else None
        elif isinstance(value, list):
            value = [each[key] for each in value if isinstance(each, dict) and key in each] or None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def _python_literal(text: str) -> Any:
    if len(text) > _LONGEST_LITERAL:
        return None
    if _NUMPY_LIST.fullmatch(text):
        text = f"[{','.join(re.findall(_QUOTED, text))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            # The trip through JSON turns tuples to lists and refuses sets, bytes and "[...]".
            return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def aliases(value: Any) -> list[str]:
    """The alternative answers in a parsed cell. Raises ValueError for a cell that holds something else."""
    if not isinstance(value, str):
        return [text for text in _listed(value) if text]
    text = clean_text(value)
    if text[:1] == "[" and re.match(r"""\[\s*["'“‘]""", text) and text[-1] in "\"'”’],":
        raise ValueError(f"is not a well-formed list. {_HOW_TO_LIST}")
    return split_aliases(text)


def passages(value: Any) -> list[str]:
    """The passages in a parsed cell: a text, a list of texts, or objects that hold their text in a field."""
    if isinstance(value, list) and all(isinstance(each, str | list | dict | None) for each in value):
        return [text for each in value for text in passages(each)]
    if isinstance(value, dict) and (key := next((each for each in _PASSAGE_FIELDS if each in value), None)):
        title = clean_text(value["title"]) if isinstance(value.get("title"), str) else ""
        return [f"{title}\n{text}" if title else text for text in passages(value[key])]
    return [text] if (text := clean_text(value)) else []


def _listed(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for each in value for text in _listed(each)]
    if not isinstance(value, dict):
        return [clean_text(value)]
    if "text" in value:
        return _listed(value["text"])
    if "aliases" in value:  # TriviaQA
        return list(dict.fromkeys(_listed([value.get("value"), value["aliases"]])))
    raise ValueError(f"is an object, not a text or a list. {_HOW_TO_LIST}")


def leaves(value: Any) -> list[str]:
    """The texts that a parsed value holds, however they are nested."""
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in leaves(each)
        ]
    return [text] if (text := raw_text(value).strip()) else []
