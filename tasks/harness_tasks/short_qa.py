"""Questions with short answers, matched tolerantly."""

from harness import Decoding, Item, Prompt, Table, Task


def short_qa(data: Table) -> Task:
    """Ask a question, with its passage where the row has one, and match the whole reply."""
    items = [
        Item(
            row.id,
            Prompt(row.text("question"), context=row.text("context")),
            row.texts("expected"),
            row.text("group"),
        )
        for row in data.rows("question", "expected", optional=["context"])
    ]
    return Task(items, decoding=Decoding(max_tokens=64, stop=("\nQuestion:",)))
