"""People's preferences between two runs' answers: one log for each two runs, under `ratings`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.errors import InputError
from harness.files import fingerprint
from harness.store.jsonfiles import appending, read_log
from harness.store.pairs import Side, Winner

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Rating:
    """A line of the log. A rater's latest on a pair stands."""

    a: str
    b: str
    """Run ids, or the names of the two sides in a table that was imported without runs."""
    item: str
    rater: str
    winner: Winner | None
    """None takes a rating back."""
    shown: str = ""
    """The `Pair.shown` that it belongs to; empty without runs."""
    first: Side | None = None
    """The answer that the page showed first; None for an imported rating."""
    format: int = FORMAT

    @property
    def key(self) -> tuple[str, str, str]:
        return self.rater.casefold(), self.item, self.shown


class _Versioned(msgspec.Struct):
    format: int


def ratings_path(runs: str | Path, a: str, b: str) -> Path:
    return Path(runs) / "ratings" / f"{fingerprint(sorted([a, b]))[:12]}.jsonl"


def ratings_paths(runs: str | Path) -> list[Path]:
    return sorted(Path(runs).glob("ratings/*.jsonl"))


def add_ratings(path: Path, ratings: Iterable[Rating]) -> None:
    with appending(path) as append:
        for rating in ratings:
            append(rating)


def read_ratings(path: Path) -> list[Rating]:
    """The ratings that stand, in the order in which they were given."""
    if (found := max((line.format for line in read_log(path, _Versioned)), default=0)) > FORMAT:
        raise InputError(f"{path} has format {found}, from a later release. Upgrade harness to open it.")
    standing: dict[tuple[str, str, str], Rating] = {}
    for rating in read_log(path, Rating):
        standing.pop(rating.key, None)
        if rating.winner is not None:
            standing[rating.key] = rating
    return list(standing.values())
