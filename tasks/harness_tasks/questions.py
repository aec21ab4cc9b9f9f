"""Rows as items: those that ask a question, and those that hold a text to work on."""

from collections.abc import Sequence
from typing import Any

from harness import Item, Prompt, Row, Table
from harness.files import fingerprint

OUTPUT_HEADERS = ("output", "response", "completion", "输出")
"""What instruction sets call the expected answer."""


def question_item(row: Row, prompt: Prompt, expected: tuple[str, ...], **fields: Any) -> Item:
    """The row must have been read with the optional columns `context` and `source`.

    Questions on one passage form a cluster, whether or not the prompt shows it.
    """
    cluster = fingerprint(row.text("context"))[:16] if row.has("context") else ""
    return Item(
        row.id, prompt, expected, row.text("group"), cluster=cluster, source=row.text("source"), **fields
    )


def rows_with_text(
    data: Table, *required: str, may_be_blank: Sequence[str] = (), **synonyms: Sequence[str]
) -> list[tuple[Row, str]]:
    """Each row with its text, followed by its own question if it has one. A template stands for both."""
    only_question = data.template is not None or (data.column("question") and not data.column("text"))
    parts = ["question"] if only_question else ["text", "question"]
    rows = data.rows(
        parts[0],
        *required,
        optional=["question", "context", "source"],
        may_be_blank=may_be_blank,
        synonyms=synonyms,
    )
    return [(row, "\n".join(filter(None, map(row.text, ["context", *parts])))) for row in rows]
