"""What every file format is read into."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Records:
    """One file's rows by its own headers. Blank rows are among them, since one may be an empty answer."""

    name: str
    header: list[str]
    rows: list[dict[str, Any]]
    numbers: list[int]
    unit: str = "row"
    """What `numbers` count, as the user would find it: a row, a line or an item."""
