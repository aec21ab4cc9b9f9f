"""JSON and JSON Lines: a list of objects, however it is wrapped."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from harness.errors import InputError
from harness.tables.cells import SpeltNumber
from harness.tables.columns import fold
from harness.tables.limits import MAX_DEPTH, check_depth, check_shape, too_deep
from harness.tables.records import Records, empty

_WRAPPERS = {"data", "rows", "items", "records", "examples", "instances", "questions", "results"}
_LISTS_IN_A_ROW = {"messages", "conversations", "turns", "tools", "chosen", "rejected"}
_GAP = re.compile("[\\s,\ufeff]*")
# Half of an emoji, as a tool leaves that cuts text by UTF-16 units, can't be written to any file.
_SURROGATES = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key[:40]!r} stands twice in one object")
            seen.add(key)
    return result


# pandas writes NaN for a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=SpeltNumber,
    parse_constant=lambda word: None if word == "NaN" else SpeltNumber(word),
)


def read_json(name: str, text: str, known: Collection[str], *, by_line: bool) -> Records:
    """`by_line` says that the file's name promises one object to a line."""
    check_shape(name, cells=text.count(","))
    check_shape(name, rows=text.count("\n{"))
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATES.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    numbers, rows = [], []
    for line, value in _values(name, text):
        numbers.append(line)
        rows.append(value)
        if not len(rows) % 100_000:
            check_shape(name, rows=len(rows))
    if not rows:
        raise empty(name)
    unit = "line"
    if len(rows) == 1 and (items := _unwrap(name, rows[0], known, by_line)) is not None:
        rows, numbers, unit = items, list(range(1, len(items) + 1)), "item"
    header: dict[str, Any] = {}
    for number, row in zip(numbers, rows, strict=True):
        if not isinstance(row, dict):
            raise InputError(
                f'{name} {unit} {number} is not an object. Write each row as {{"column": "value"}}.'
            )
        header |= row
    check_shape(name, rows=len(rows))
    check_shape(name, columns=len(header))
    return Records(name, list(header), rows, numbers, unit)


def _values(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with the line that it starts on, so that an object may span lines."""
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise too_deep(f"{name} line {line}") from None
        except json.JSONDecodeError as error:
            # A line that was cut short is only noticed on the next one.
            fault = text.count("\n", 0, len(text[: error.pos].rstrip())) + 1 if error.pos > start else line
            problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            raise InputError(
                f"{name} line {fault} is not valid JSON ({problem}). Fix or delete it."
            ) from None
        except ValueError as error:
            raise InputError(
                f"{name} line {line} can't be read: {str(error).split(':')[0]}. Fix it."
            ) from None
        if text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH:
            check_depth(value, f"{name} line {line}")
        yield line, value


def _unwrap(name: str, whole: Any, known: Collection[str], by_line: bool) -> list[Any] | None:
    """The rows inside a file's only value, or None if that value is itself the only row."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else None
    lists = [
        key
        for key, value in whole.items()
        if value and isinstance(value, list) and isinstance(value[0], dict)
    ]
    is_row = by_line or any(fold(key) in known or key in _LISTS_IN_A_ROW for key in whole)
    wrappers = [key for key in lists if key.lower() in _WRAPPERS and not (by_line and len(whole) > 2)]
    if holders := wrappers or ([] if is_row else lists):
        if len(holders) > 1:
            raise InputError(f"{name} holds several lists ({', '.join(holders)}). Save each in its own file.")
        rows: list[Any] = whole[holders[0]]
        return _squad_questions(name, rows) if "paragraphs" in rows[0] else rows
    if by_line or not whole:
        return None
    values = list(whole.values())
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        by_column = _LISTS_IN_A_ROW.isdisjoint(whole)
        return (
            [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)] if by_column else None
        )
    if all(isinstance(value, dict) for value in values):
        if is_row:  # pandas' default: {"question": {"0": ..., "1": ...}}
            return [{key: column.get(index) for key, column in whole.items()} for index in values[0]]
        return [{"id": key, **row} for key, row in whole.items()]
    return None


def _squad_questions(name: str, articles: list[Any]) -> list[dict[str, Any]]:
    try:
        return [
            {
                "id": question.get("id"),
                "title": article.get("title"),
                "context": paragraph["context"],
                "question": question["question"],
                "answers": []
                if question.get("is_impossible")
                else [each["text"] for each in question["answers"]],
            }
            for article in articles
            for paragraph in article["paragraphs"]
            for question in paragraph["qas"]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} is laid out like SQuAD, but not throughout ({error!r}). "
            "Each paragraph needs context and qas, and each of those a question and answers."
        ) from None
