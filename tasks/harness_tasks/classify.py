"""Texts that each take one of a few labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from harness import Decoding, Generate, InputError, Item, Logprobs, Request, Row, Table, Task, generate_answer
from harness.errors import unknown
from harness.tables import OUTPUT_HEADERS, USUAL_HEADERS, clean_text, fold
from harness.text import label_key
from harness_tasks.bundled import bundled
from harness_tasks.questions import question_item, read_texts
from harness_tasks.wording import next_turn, wording_for

BUNDLED = bundled("soae_classification")
MAX_LABELS = 500
_LONGEST_LABEL = 60
_BETWEEN_LABELS = re.compile("[,，、;；|｜\n]")
_LABEL_HEADERS = ("expected", "answer", "target", "gold", "sentiment", "intent", *OUTPUT_HEADERS)


def classify(
    data: Table = BUNDLED,
    labels: Sequence[str] = (),
    likelihood: bool = False,
    method: Literal["reply"] | None = None,
    key: Literal["index", "number"] | None = None,
) -> Task:
    """Text classification, by accuracy and macro F1. The sample data is model-written.

    Args:
        data: A table with `text` and `label`. By default, 100 Chinese news items.
        labels: All the labels, if the data lacks some. They also name numbered classes, in order.
        likelihood: Pick the label with the highest log-probability, and generate nothing.
        method: `reply`, the default, has the model write the label.
        key: Whether numbered classes count from 0 (`index`) or from 1 (`number`).
    """
    if likelihood and method:
        raise InputError("likelihood=true and method=reply are different methods. Give one of them.")
    conversations = read_texts(data, "label", answer="label", synonyms={"label": _LABEL_HEADERS})
    rows = [each.row for each in conversations]
    _check_one_label_column(data, rows)
    spelt = [_label_of(row, data, rows) for row in rows]
    if listed := _first_list(spelt, labels):
        as_one = """ If it is one label, name them all, as in -T 'labels=["a, b", "c"]'."""
        raise InputError(_not_one_label(rows[spelt.index(listed)], data, rows) + as_one)
    labels, rights = _given_labels(rows, spelt, labels, key) if labels else _found_labels(spelt)
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(
            f"The labels number {len(labels)}, and 2 to {MAX_LABELS} are needed. "
            "Check the label column, or list them all with -T labels=a,b."
        )
    wording = wording_for(each.prompt.question for each in conversations)
    instruction = wording.pick_label.format(wording.comma.join(labels))
    items = [
        question_item(
            each,
            replace(each.prompt, instruction=instruction, cues=wording.text_cues),
            (right,),
            labels=labels,
        )
        for each, right in zip(conversations, rights, strict=True)
    ]
    return Task(
        items,
        ["label"],
        {"likelihood": likelihood},
        decoding=Decoding(max_tokens=32, stop=next_turn(wording.text_cues[0])),
        requests=_ask_likelihood if likelihood else generate_answer,
    )


def _check_one_label_column(data: Table, rows: Sequence[Row]) -> None:
    """A "category" is the label only if no other column could be."""
    header = rows[0].header("label")
    if not header or "label" in data.columns or fold(header) not in ("category", "类别", "分类"):
        return
    others = _possible_labels(data, rows, most=max(2, len(rows) * 2 // 3))
    if rivals := [each for each in others if not data.matcher.same(header, each)]:
        raise InputError(data.matcher.ambiguous("label", [header, *rivals]))


def _possible_labels(data: Table, rows: Sequence[Row], most: int) -> list[str]:
    """The unused columns that are named like a label, or hold 2 to `most` short values."""
    found = []
    for header in data.unused_columns():
        cells = [row.cells.get(header) for row in rows]
        values = {clean_text(cell) for cell in cells}
        short = "" not in values and all(len(value) <= _LONGEST_LABEL for value in values)
        repeat = 2 <= len(values) <= min(MAX_LABELS, most)
        named = fold(header) in _LABEL_HEADERS
        plain = not any(isinstance(cell, list | dict) for cell in cells)
        if short and plain and (named or (repeat and fold(header) not in {*USUAL_HEADERS, "split"})):
            found.append(header)
    return found


def _label_of(row: Row, data: Table, rows: Sequence[Row]) -> str:
    value = row.value("label")
    if not isinstance(value, list | dict):
        return row.text("label")
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list | dict):
        return clean_text(value[0])
    raise InputError(_not_one_label(row, data, rows))


def _first_list(spelt: Sequence[str], given: Sequence[str]) -> str | None:
    """A cell such as "x, y", where one part is a label elsewhere, or every part is in other lists too."""
    parts = {
        label: {_key(part) for part in map(str.strip, _BETWEEN_LABELS.split(label)) if part}
        for label in dict.fromkeys(spelt)
    }
    named = set(map(_key, given))
    alone = named.union(*(each for each in parts.values() if len(each) == 1))
    uses = Counter(part for each in {_key(label): parts[label] for label in parts}.values() for part in each)
    for label, each in parts.items():
        if (
            len(each) > 1
            and _key(label) not in named
            and (each & alone or min(map(uses.__getitem__, each)) > 1)
        ):
            return label
    return None


def _not_one_label(row: Row, data: Table, rows: Sequence[Row]) -> str:
    others = " or ".join(
        data.matcher.advice({"label": each})
        for each in _possible_labels(data, rows, most=max(5, len(rows) // 2))[:6]
    )
    return (
        f'{row.where} has a list or object under "{row.header("label") or "messages"}", where one label '
        f"belongs. Give each row one label{f', or choose another column with {others}' if others else ''}."
    )


@lru_cache(maxsize=4 * MAX_LABELS)
def _key(label: str) -> str:
    return label_key(label) or label


def _found_labels(spelt: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """All labels, and each row's. Those that differ only in case, width or a full stop are one."""

    def plainness(label: str) -> tuple[bool, str]:
        return label.casefold() == _key(label), label

    spellings = {_key(label): label for label in sorted(set(spelt), key=plainness)}
    return tuple(sorted(spellings.values())), [spellings[_key(label)] for label in spelt]


def _given_labels(
    rows: Sequence[Row], spelt: Sequence[str], given: Sequence[str], key: str | None
) -> tuple[tuple[str, ...], list[str]]:
    """Where the data numbers its classes, the given labels name them in order."""
    spellings = {_key(label): label for label in given}
    labels = tuple(spellings.values())
    if spellings.keys().isdisjoint(map(_key, spelt)):
        first = key == "number" or (not key and "0" not in spelt and str(len(labels)) in spelt)
        spellings = {str(number): label for number, label in enumerate(labels, int(first))}
        if not key and not first and set(spelt) <= spellings.keys() - {"0"}:
            raise InputError(
                f"{rows[0].where}: the labels can be read in several ways. "
                "Add -T key=index (0 for the first) or -T key=number (1 for the first)."
            )
    for row, label in zip(rows, spelt, strict=True):
        if _key(label) not in spellings:
            raise unknown("label", label, labels, row.where)
    return labels, [spellings[_key(label)] for label in spelt]


def _ask_likelihood(item: Item, decoding: Decoding) -> dict[str, Request]:
    options = tuple(f" {label}" for label in item.labels)
    return {
        "choice": Logprobs(item.id, item.prompt, options, fallback=Generate(item.id, item.prompt, decoding))
    }
