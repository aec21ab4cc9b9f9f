"""The output cache: logs of outputs, keyed by everything in a request that can change one.

`--fresh` says that a model may have changed behind its name, so it starts a new epoch for that model.
Only outputs of the latest epoch are reused, and a log holds outputs of one epoch alone. Epochs are
written in the files, so a copy of a runs folder behaves as the original does.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import time_ns

import msgspec

from harness.errors import InputError
from harness.files import fingerprint
from harness.requests import Output, Request
from harness.store.jsonfiles import UNREADABLE, appending, read_log, write_lines
from harness.store.records import FORMAT, StoredOutput
from harness.store.run import Run, readable_runs, run_folders


class _Line(msgspec.Struct):
    """A `StoredOutput` whose output is decoded only if it is wanted."""

    key: str
    output: msgspec.Raw
    seconds: float = 0.0
    epoch: int = 0


_decode = msgspec.json.Decoder(Output).decode


def request_key(request: Request, by_item: bool = False) -> str:
    return fingerprint((request.kind, request if by_item else replace(request, item="")))


def read_outputs(path: Path, wanted: Container[str]) -> dict[str, StoredOutput]:
    """The wanted outputs of a log. Of two lines with one key, the later stands."""
    found = {}
    for line in read_log(path, _Line):
        if line.key in wanted:
            with suppress(*UNREADABLE):
                found[line.key] = StoredOutput(line.key, _decode(line.output), line.seconds, line.epoch)
    return found


class OutputCache:
    """What one model has given in a runs folder, and the log that its new outputs go to."""

    def __init__(self, folder: Path, model: str, run: Run | None = None) -> None:
        self._run = run
        self._log = run.log if run else folder / ".cache" / f"v{FORMAT}-{model}.jsonl"
        others = [each.log for each in _runs_of(folder, model) if each != run] if run else []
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
        own = {} if self._outdated else read_outputs(self._log, keys)
        borrowed: dict[str, StoredOutput] = {}
        missing = {key for key in keys if key not in own}
        for log in self._others:
            if missing:
                borrowed |= (found := read_outputs(log, missing))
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
    logs = [each.log for each in _runs_of(folder, model)]
    latest = max([0, *_marks(folder, model), *(_epoch_of(log) or 0 for log in logs)])
    mark = folder / ".fresh" / f"{model}.{max(time_ns() // 1000, latest + 1)}"
    write_lines(mark, tasks)
    return mark


def _marks(folder: Path, model: str) -> dict[int, Path]:
    found = (folder / ".fresh").glob(f"{model}.*")
    return {int(mark.suffix[1:]): mark for mark in found if mark.suffix[1:].isdecimal()}


def _epoch_of(log: Path) -> int | None:
    with closing(read_log(log, _Line)) as lines:
        return next((line.epoch for line in lines), None)


def _runs_of(folder: Path, model: str) -> list[Run]:
    """The latest first."""
    return [
        run for run in readable_runs(run_folders(folder))[::-1] if run.manifest.model.fingerprint == model
    ]


def _is_complete(run: Run) -> bool:
    try:
        return Run(run.folder).complete
    except InputError:
        return False
