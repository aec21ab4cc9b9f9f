"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from harness.terminal import printable

_SECONDS_BETWEEN_LINES = 10


class Advance(Protocol):
    def __call__(self, by: int = 1, note: str = "") -> None: ...


@contextmanager
def progress(description: str, total: int | None, done: int = 0) -> Iterator[Advance]:
    """A function to call as work gets done. Its `note`, such as a loss, is shown beside the count."""
    with (_bar if sys.stderr.isatty() else _lines)(printable(description), total, done) as advance:
        yield advance


@contextmanager
def _bar(description: str, total: int | None, done: int) -> Iterator[Advance]:
    from rich import progress as parts
    from rich.console import Console

    columns = (
        parts.TextColumn("{task.description}", markup=False),
        parts.BarColumn(),
        parts.MofNCompleteColumn(),
        parts.TimeRemainingColumn(),
        parts.TextColumn("left {task.fields[note]}", markup=False),
    )
    console = Console(stderr=True)
    with parts.Progress(*columns, console=console, transient=True, refresh_per_second=2) as bar:
        row = bar.add_task(description, total=total, completed=done, note="")
        yield lambda by=1, note="": bar.update(row, advance=by, note=note)


@contextmanager
def _lines(description: str, total: int | None, done: int) -> Iterator[Advance]:
    start = shown = time.monotonic()
    count = 0

    def advance(by: int = 1, note: str = "") -> None:
        nonlocal count, shown
        count += by
        if count and (now := time.monotonic()) - shown >= _SECONDS_BETWEEN_LINES:
            shown = now
            line = f"{description}: {done + count}"
            if total is not None:
                left = timedelta(seconds=round((now - start) / count * max(total - done - count, 0)))
                line += f"/{total}, {left} left"
            print(f"{line}, {note}" if note else line, file=sys.stderr, flush=True)

    yield advance
