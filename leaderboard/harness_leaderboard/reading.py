"""Reads the runs folders. What is damaged is named and left out, so that the rest is still published."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from harness import InputError, Run
from harness.store import run_folders
from harness_leaderboard.columns import has_items

log = logging.getLogger(__name__)
T = TypeVar("T")


def read_runs(folders: Sequence[Path]) -> list[Run]:
    """Oldest first."""
    found: dict[Path, None] = {}
    for folder in folders:
        inside = [folder] if (folder / "manifest.json").is_file() else run_folders(folder)
        if not inside:
            raise InputError(
                f"{folder} holds no runs. Make some with `harness eval`, or name their folder with --runs."
            )
        found |= dict.fromkeys(each.resolve() for each in inside)
    if not (runs := list(readable(_read_run, found))):
        raise InputError("No run can be read. Restore them, or run `harness eval` again.")
    return sorted(runs, key=lambda run: (run.manifest.created, run.id))


def readable(read: Callable[[Path], T], paths: Iterable[Path]) -> Iterator[T]:
    for path in paths:
        try:
            yield read(path)
        except (InputError, OSError) as error:
            log.warning("Left out of the site: %s", error)


def _read_run(folder: Path) -> Run:
    run = Run(folder)
    task = run.manifest.task
    expected = run.summary.n if run.finished else task.n
    if has_items(run) and (lines := (folder / "items.jsonl").read_bytes().count(b"\n")) != expected:
        raise InputError(f"{folder} has {lines} of its {expected} items. Mend it with `harness rescore`.")
    return run
