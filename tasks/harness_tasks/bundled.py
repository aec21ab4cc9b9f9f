"""Where the bundled, model-written data lies."""

from pathlib import Path

from harness import Table

DATA = Path(__file__).parent / "data"


def bundled(name: str) -> Table:
    return Table(DATA / f"{name}.jsonl")
