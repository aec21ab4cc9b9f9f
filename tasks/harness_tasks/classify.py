"""Texts that each take one of a few labels."""

from collections.abc import Sequence

from harness import (
    Decoding,
    Generate,
    InputError,
    Item,
    Logprobs,
    Prompt,
    Request,
    Row,
    Table,
    Task,
    generate_answer,
)
from harness.errors import unknown
from harness_tasks.bundled import bundled
from harness_tasks.questions import OUTPUT_HEADERS, question_item, rows_with_text
from harness_tasks.wording import next_turn, wording_for

BUNDLED = bundled("soae_classification")
MAX_LABELS = 500


def classify(data: Table = BUNDLED, labels: Sequence[str] = (), likelihood: bool = False) -> Task:
    """Have the model write a text's label, or score each label by likelihood. The 100 bundled Chinese
    news items are model-written.
    """
    texts = rows_with_text(
        data, "label", label=["expected", "answer", "target", "sentiment", *OUTPUT_HEADERS]
    )
    rows = [row for row, _ in texts]
    labels, rights = _given_labels(rows, labels) if labels else _found_labels(rows)
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(
            f"The labels number {len(labels)}, and 2 to {MAX_LABELS} are needed. "
            "Check the label column, or list them all with -T labels=a,b."
        )
    wording = wording_for(text for _, text in texts)
    instruction = wording.pick_label.format(wording.comma.join(labels))
    items = [
        question_item(row, Prompt(text, "", instruction, cues=wording.text_cues), (right,), labels=labels)
        for (row, text), right in zip(texts, rights, strict=True)
    ]
    return Task(
        items,
        ["label"],
        {"likelihood": likelihood},
        decoding=Decoding(max_tokens=32, stop=next_turn(wording.text_cues[0])),
        requests=_ask_likelihood if likelihood else generate_answer,
    )


def _found_labels(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """All labels, and each row's. Those that differ only in case are one."""
    spellings = {label.casefold(): label for label in sorted({row.text("label") for row in rows})}
    return sorted(spellings.values()), [spellings[row.text("label").casefold()] for row in rows]


def _given_labels(rows: Sequence[Row], given: Sequence[str]) -> tuple[list[str], list[str]]:
    """Where the data numbers its classes from 0, the given labels name them in order."""
    spellings = {label.casefold(): label for label in given}
    labels = list(spellings.values())
    if not any(row.text("label").casefold() in spellings for row in rows):
        spellings = {str(number): label for number, label in enumerate(labels)}
    for row in rows:
        if row.text("label").casefold() not in spellings:
            raise unknown("label", row.text("label"), labels, row.where)
    return labels, [spellings[row.text("label").casefold()] for row in rows]


def _ask_likelihood(item: Item, decoding: Decoding) -> dict[str, Request]:
    options = tuple(f" {label}" for label in item.labels)
    return {
        "choice": Logprobs(item.id, item.prompt, options, fallback=Generate(item.id, item.prompt, decoding))
    }
