"""A row with a question, as an item."""

from typing import Any

from harness import Item, Prompt, Row
from harness.files import fingerprint


def question_item(row: Row, prompt: Prompt, expected: tuple[str, ...], shown: str = "", **data: Any) -> Item:
    """The row must have been read with the optional columns `context` and `source`.

    Questions on one passage form a cluster, whether or not the prompt shows it.
    """
    if row.has("source"):
        data["source"] = row.text("source")
    cluster = fingerprint(row.text("context"))[:16] if row.has("context") else ""
    return Item(row.id, prompt, expected, row.text("group"), cluster=cluster, data=data, shot_answer=shown)
