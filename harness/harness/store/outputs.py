"""The output cache: logs of outputs, keyed by everything in a request that can change one.

`--fresh` says that a model may have changed behind its name, so it starts a new epoch for that model.
Only outputs of the latest epoch are reused, and a log holds outputs of one epoch alone. Epochs are
written in the files, so a copy of a runs folder behaves as the original does.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import time_ns
from typing import BinaryIO

import msgspec

from harness.errors import InputError
from harness.files import fingerprint
from harness.requests import Request
from harness.store.jsonfiles import UNREADABLE, appending, read_log, write_lines
from harness.store.records import FORMAT, StoredOutput
from harness.store.run import Run, readable_runs, run_folders


class _Header(msgspec.Struct):
    """A `StoredOutput` without its output, which is slower to decode."""

    key: str
    epoch: int = 0


_decode_header = msgspec.json.Decoder(_Header).decode
_decode = msgspec.json.Decoder(StoredOutput).decode


def request_key(request: Request, by_item: bool = False) -> str:
    return fingerprint((request.kind, request if by_item else replace(request, item="")))


class OutputLog:
    """Reads a log by key. It remembers where each line starts, so a later read scans only the new ones."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[str, int] = {}
        self._scanned = 0

    def read(self, keys: Iterable[str]) -> dict[str, StoredOutput]:
        """Those of the outputs that it holds. Of two lines with one key, the later stands."""
        found = {}
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            self._scan(file)
            for offset, key in sorted((self._offsets[key], key) for key in keys if key in self._offsets):
                file.seek(offset)
                with suppress(*UNREADABLE):
                    # The file may have been replaced since it was scanned.
                    if (stored := _decode(file.readline())).key == key:
                        found[key] = stored
        return found

    def _scan(self, file: BinaryIO) -> None:
        file.seek(self._scanned)
        for line in file:
            with suppress(*UNREADABLE):
                self._offsets[_decode_header(line).key] = self._scanned
            # Another command may be in the middle of writing the last line.
            if not line.endswith(b"\n"):
                break
            self._scanned += len(line)


class OutputIndex:
    """A runs folder's manifests and logs, so that a command that works in rounds reads each of them once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._runs: dict[Path, Run] = {}
        self._logs: dict[tuple[Path, int], OutputLog] = {}

    def runs_of(self, model: str) -> list[Run]:
        """The runs of the model with this fingerprint, the latest first."""
        new = readable_runs(each for each in run_folders(self.folder) if each not in self._runs)
        self._runs |= {run.folder: run for run in new}
        return [run for run in reversed(self._runs.values()) if run.manifest.model.fingerprint == model]

    def log(self, path: Path, epoch: int) -> OutputLog:
        return self._logs.setdefault((path, epoch), OutputLog(path))


class OutputCache:
    """What one model has given in a runs folder, and the log that its new outputs go to."""

    def __init__(self, index: OutputIndex, model: str, run: Run | None = None) -> None:
        self._index, self._run, folder = index, run, index.folder
        self._log = run.log if run else folder / ".cache" / f"v{FORMAT}-{model}.jsonl"
        others = [each.log for each in index.runs_of(model) if each != run] if run else []
        epochs = {log: epoch for log in (self._log, *others) if (epoch := _epoch_of(log)) is not None}
        marks = _marks(folder, model)
        self.epoch = max([0, *marks, *epochs.values()])
        own = epochs.get(self._log, self.epoch)
        # A complete run mixes nothing, so it stays as it is unless --fresh was given for its own task.
        if own < self.epoch and run and _is_complete(run):
            tasks = {task for epoch, mark in marks.items() if epoch > own for task in read_log(mark, str)}
            self.epoch = self.epoch if run.task in tasks else own
        self._outdated = own < self.epoch
        self._others = [log for log in others if epochs.get(log) == self.epoch]

    def read(self, keys: Collection[str]) -> tuple[dict[str, StoredOutput], dict[str, StoredOutput]]:
        """The outputs in the log itself, and those of the rest that the model's other runs hold."""
        own = {} if self._outdated else self._index.log(self._log, self.epoch).read(keys)
        borrowed: dict[str, StoredOutput] = {}
        missing = {key for key in keys if key not in own}
        for log in self._others:
            if missing:
                borrowed |= (found := self._index.log(log, self.epoch).read(missing))
                missing -= found.keys()
        return own, borrowed

    @contextmanager
    def storing(self) -> Iterator[Callable[[StoredOutput], None]]:
        """A function that appends to the log. Nothing changes until the first output, or a clean end.

        Then a run's summary goes, since it no longer describes the log, and an outdated log is set aside.
        """

        @cache
        def begin() -> Callable[[StoredOutput], None]:
            if self._run:
                self._run.reopen()
            if self._outdated:
                self._log.replace(self._log.with_suffix(".before-fresh.jsonl"))
            return files.enter_context(appending(self._log))

        with ExitStack() as files:
            yield lambda stored: begin()(stored)
            if self._outdated:
                begin()


def mark_for_rerun(folder: Path, model: str, tasks: Iterable[str]) -> Path:
    """Start a new epoch for a model. Deleting the file that this gives undoes it."""
    logs = [each.log for each in OutputIndex(folder).runs_of(model)]
    latest = max([0, *_marks(folder, model), *(_epoch_of(log) or 0 for log in logs)])
    mark = folder / ".fresh" / f"{model}.{max(time_ns() // 1000, latest + 1)}"
    write_lines(mark, tasks)
    return mark


def _marks(folder: Path, model: str) -> dict[int, Path]:
    found = (folder / ".fresh").glob(f"{model}.*")
    return {int(mark.suffix[1:]): mark for mark in found if mark.suffix[1:].isdecimal()}


def _epoch_of(log: Path) -> int | None:
    with closing(read_log(log, _Header)) as lines:
        return next((line.epoch for line in lines), None)


def _is_complete(run: Run) -> bool:
    try:
        return Run(run.folder).complete
    except InputError:
        return False
