"""What people said of answers: preferences between two runs, and right-or-wrong labels on one run."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from harness.files import fingerprint
from harness.store.jsonfiles import Versioned, appending, check_format, read_log
from harness.store.pairs import Side, Winner, answer_of
from harness.store.records import ScoredItem
from harness.store.run import Run

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Rating:
    """A line of `ratings/ID.jsonl`, the log of two runs. A rater's latest on a pair stands."""

    a: str
    b: str
    """Run ids, or the names of the two sides in a table that was imported without runs."""
    item: str
    rater: str
    winner: Winner | None
    """None takes a rating back."""
    shown: str = ""
    """The `AnswerPair.shown` that it belongs to; empty without runs."""
    first: Side | None = None
    """The answer that the page showed first; None for an imported rating."""
    tab: str = ""
    """The browser tab that gave it, which alone may undo it."""
    format: int = FORMAT


@dataclass(frozen=True, slots=True)
class HumanLabel:
    """A line of a run's `labels.jsonl`. A rater's latest on an answer stands."""

    item: str
    rater: str
    correct: bool | None
    """None takes a label back."""
    shown: str
    """The `answer_fingerprint` that it belongs to."""
    tab: str = ""
    format: int = FORMAT


Entry = TypeVar("Entry", Rating, HumanLabel)


def ratings_path(runs: str | Path, a: str, b: str) -> Path:
    return Path(runs) / "ratings" / f"{fingerprint(sorted([a, b]))[:12]}.jsonl"


def ratings_paths(runs: str | Path) -> list[Path]:
    return sorted(Path(runs).glob("ratings/*.jsonl"))


def labels_path(run: Run) -> Path:
    return run.folder / "labels.jsonl"


def add_ratings(path: Path, ratings: Iterable[Rating | HumanLabel]) -> None:
    """Returns once they are on the disk: unlike a model's output, a person's work can't be run again."""
    is_new = not path.exists()
    with appending(path) as append:
        for rating in ratings:
            append(rating)
    with path.open("ab") as file:
        os.fsync(file.fileno())
    # A new file is found again only if its folder's entry is synced too. Windows can't open a folder.
    for folder in (path.parent, path.parent.parent) if is_new and os.name == "posix" else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_ratings(*paths: Path) -> list[Rating]:
    """The ratings that stand in these logs, in the order in which they were given."""
    return _standing(each for path in paths for each in _read(path, Rating))


def read_labels(run: Run) -> list[HumanLabel]:
    """The labels that stand, including those on answers that have changed since."""
    return _standing(_read(labels_path(run), HumanLabel))


def human_labels(run: Run, items: Sequence[ScoredItem] | None = None) -> dict[str, float]:
    """By item, the share of raters who marked its present answer right. `items` saves reading the run."""
    marks = defaultdict(list)
    for label in read_labels(run):
        marks[label.item, label.shown].append(bool(label.correct))
    labelled = {item for item, _ in marks}
    return {
        item.id: fmean(found)
        for item in ((run.items() if items is None else items) if marks else ())
        if item.id in labelled and (found := marks.get((item.id, answer_fingerprint(item))))
    }


def answer_fingerprint(item: ScoredItem) -> str:
    return fingerprint([item.question, item.answer_start, answer_of(item)])


def rating_key(entry: Rating | HumanLabel) -> tuple[str, str, str]:
    """Equal for two entries when the later one replaces the earlier."""
    return entry.rater.casefold(), entry.item, entry.shown


def _read(path: Path, kind: type[Entry]) -> Iterator[Entry]:
    check_format(path, max((line.format for line in read_log(path, Versioned)), default=0), FORMAT)
    return read_log(path, kind)


def _standing(entries: Iterable[Entry]) -> list[Entry]:
    standing: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        standing.pop(rating_key(entry), None)
        if (entry.winner if isinstance(entry, Rating) else entry.correct) is not None:
            standing[rating_key(entry)] = entry
    return list(standing.values())
