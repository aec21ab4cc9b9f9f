"""What a row counts as right: its answer with any aliases, and its rubric."""

import re
from collections.abc import Sequence
from typing import Any

from harness.errors import InputError
from harness.replies import REASONING_FORMATS, split_reasoning
from harness.tables.bars import how_to_write, split_aliases, split_at_bars
from harness.tables.cells import clean_text, plain_text
from harness.tables.columns import fold
from harness.tables.row import Row

OUTPUT_HEADERS = ("output", "response", "completion", "输出")
"""What instruction sets call the answer. Such a cell is one answer, even if it holds a list or a bar."""

_END_OF_REASONING = re.compile("|".join(re.escape(each.close) for each in REASONING_FORMATS))
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")


def split_reference(text: str) -> tuple[str, str]:
    """A reference's reasoning block as it is written, and the answer after it, which is never empty."""
    answer = split_reasoning(text)[1] if _END_OF_REASONING.search(text) else ""
    return (text[: text.rindex(answer)], answer) if answer else ("", text)


def is_output_column(row: Row, name: str) -> bool:
    return name in OUTPUT_HEADERS or fold(row.header(name) or "") in OUTPUT_HEADERS


def plain_answers(cell: Any, *, whole: bool) -> tuple[str, ...]:
    """What `read_answers` accepts for a plain text or a list of them, found quickly. Otherwise empty."""
    if type(cell) is list and not whole:
        texts = tuple(map(plain_text, cell))
        return texts if all(texts) and not _END_OF_REASONING.search("\n".join(texts)) else ()
    if not (text := plain_text(cell)) or _END_OF_REASONING.search(text):
        return ()
    try:
        return (text,) if whole else tuple(split_aliases(text))
    except ValueError:
        return ()


def read_answers(row: Row, name: str) -> tuple[str, tuple[str, ...]]:
    """The answer to learn, with any reasoning, and all that evaluation accepts, without it."""
    text, value = row.text(name), row.value(name)
    reasoning, answer = split_reference(text) if isinstance(value, str) else ("", text)
    if is_output_column(row, name):
        return text, (answer,)
    if reasoning:
        learnt, found = read_answers(row.with_values({name: answer}), name)
        return reasoning + learnt, found
    if isinstance(value, str):
        found = row.texts(name) or (text,)
        return found[0], found
    members = value if isinstance(value, list) else [value]
    if not all(map(_holds_aliases, members)):
        return text, (text,)
    found = row.texts(name) or (text,)
    # A list of numbers is more likely data to be written out than years to choose from.
    learnt = found[0] if all(isinstance(each, str | dict) for each in members) else text
    return learnt, tuple(split_reference(each)[1] for each in found)


def check_spaced_bars(with_aliases: Sequence[Row], total: int, name: str) -> None:
    """Page titles and menu paths, such as "Home | About us", look just like aliases with spaces between.

    So where under a tenth of a table's rows have aliases, such a cell is refused.
    """
    if 10 * len(with_aliases) >= total:
        return
    unclear = [row for row in with_aliases if " | " in row.text(name) and isinstance(row.value(name), str)]
    if unclear:
        row, count = unclear[0], f" ({len(unclear):,} such rows)" * (len(unclear) > 1)
        raise InputError(
            f'{row.where}: "{row.header(name) or name}" could be one answer or several{count}. '
            f"{how_to_write(row.text(name), row.texts(name))}. "
            "A bar with no spaces around it also means several."
        )


def _holds_aliases(value: Any) -> bool:
    """False for an answer in JSON. SQuAD's and TriviaQA's objects are not that: they hold answers."""
    if isinstance(value, list):
        return all(map(_holds_aliases, value))
    if not isinstance(value, dict):
        return True
    is_span = "text" in value and all(re.search("text|start|end|id$|category", key) for key in value)
    return (is_span or "aliases" in value) and all(
        map(_holds_aliases, map(value.get, ("text", "value", "aliases")))
    )


def read_criteria(row: Row) -> tuple[str, ...]:
    """A rubric's criteria: a list, one to a line, or on one line between bars."""
    value = row.value("rubric")
    if not isinstance(value, list | dict):
        lines = split_at_bars(row.text("rubric"))
        return tuple(
            text for each in lines for line in each.split("\n") if (text := _BULLET.sub("", line.strip()))
        )
    criteria = []
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict):
            points = each.get("points", each.get("weight"))
            each = next(
                (each[key] for key in ("criterion", "criteria", "description", "text") if key in each), None
            )
            if not isinstance(each, str) or (isinstance(points, int | float) and points < 0):
                raise InputError(
                    f"{row.where} has a rubric criterion with no text, or with negative points. "
                    "Write a list of texts that each say what a good answer does, or rename the column."
                )
        criteria.append(clean_text(each))
    return tuple(filter(None, criteria))
