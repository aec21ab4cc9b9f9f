"""A table's choices and its answer key, in the layouts that datasets use."""

from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase as LETTERS
from typing import Literal

from harness import InputError, Row, Table
from harness.tables import clean_text

Key = Literal["letter", "text", "index", "number"]
"""How a table names the right choice. An index counts from 0, and a number from 1."""

_EXAMPLES = {
    "letter": "its letter",
    "text": "its text",
    "index": "0 for the first",
    "number": "1 for the first",
}


def lettered_columns(table: Table) -> dict[str, list[str]]:
    """The letters from A on that have a column, each with its other spellings."""
    found = {}
    for letter in LETTERS:
        spellings = [f"option {letter}", f"choice {letter}", f"选项{letter}"]
        if not table.column(letter, spellings):
            break
        found[letter] = spellings
    return found


def read_choices(row: Row, letters: Sequence[str]) -> list[str]:
    if letters:
        choices = [row.text(letter) for letter in letters]
        while choices and not choices[-1]:
            choices.pop()
    elif isinstance(value := row.value("choices"), list):
        choices = [clean_text(each) for each in value]
    elif isinstance(value, dict) and "text" not in value:
        choices = [clean_text(value[name]) for name in sorted(value)]
    else:
        choices = list(row.texts("choices"))
    if not all(choices):
        raise InputError(f"{row.where} has nothing for choice {choices.index('') + 1}. Fill it in.")
    if not 2 <= len(choices) <= len(LETTERS):
        raise InputError(f"{row.where} has {len(choices)} choices. Give 2 to 26, as a list or split by |.")
    return choices


def read_key(rows: Sequence[Row], choices: Sequence[list[str]], key: Key | None, lettered: bool) -> list[int]:
    """The position of each row's right choice. The whole table is read in one way, which must be clear."""
    kinds: Sequence[Key] = [key] if key else ["letter", "text", "index", "number"]
    answers = [row.text("expected") if lettered or key else _answer(row) for row in rows]
    readings = {
        kind: [_position(answer, each, kind) for answer, each in zip(answers, choices, strict=True)]
        for kind in kinds
    }
    fitting = {kind: found for kind, found in readings.items() if min(found) >= 0}
    if not fitting:
        kind, found = min(readings.items(), key=lambda reading: reading[1].count(-1))
        row = rows[found.index(-1)]
        raise InputError(
            f"{row.where}: the answer {row.text('expected')[:60]!r} names none of its choices. "
            f"Name one by {kind if kind in ('letter', 'text') else f'{kind}, with {_EXAMPLES[kind]}'}."
        )
    if lettered and "letter" in fitting:
        return fitting["letter"]
    # Programs write whole numbers, which count from 0, where people write text.
    if (
        "index" in fitting
        and "text" not in fitting
        and all(type(row.value("expected")) is int for row in rows)
    ):
        return fitting["index"]
    first, *others = fitting.values()
    if any(other != first for other in others):
        advice = " or ".join(f"-T key={kind} ({_EXAMPLES[kind]})" for kind in fitting)
        raise InputError(f"{rows[0].where}: the answers can be read in several ways. Add {advice}.")
    return first


def _answer(row: Row) -> str:
    """As a letter, where the row's choices carry labels of their own. ARC's are A to D, or 1 to 4."""
    answer, value = row.text("expected"), row.value("choices")
    labels = value.get("label") if isinstance(value, dict) else None
    names = list(map(clean_text, labels)) if isinstance(labels, list) else []
    return LETTERS[names.index(answer)] if answer in names[: len(LETTERS)] else answer


def _position(answer: str, choices: list[str], kind: Key) -> int:
    """-1 where the answer can't be read that way."""
    with suppress(ValueError):
        if kind == "letter":
            return list(LETTERS[: len(choices)]).index(answer.strip("().（）").upper())
        if kind == "text":
            return choices.index(answer) if answer in choices else _caseless(choices).index(answer.casefold())
        return range(len(choices)).index(int(answer) - (kind == "number"))
    return -1


def _caseless(texts: list[str]) -> list[str]:
    return [text.casefold() for text in texts]
