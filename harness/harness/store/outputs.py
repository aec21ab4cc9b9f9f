"""Outputs, stored under a key that covers everything in a request that can change them."""

from collections.abc import Callable, Collection, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from harness.errors import InputError
from harness.files import fingerprint
from harness.requests import Output, Request
from harness.store.jsonfiles import appending, read_log
from harness.store.records import StoredOutput
from harness.store.run import Run, run_folders

_SET_ASIDE = "outputs.before-fresh.jsonl"


class _Line(msgspec.Struct):
    key: str
    output: msgspec.Raw
    seconds: float = 0.0


_decode = msgspec.json.Decoder(Output).decode


def request_key(request: Request, by_item: bool = False) -> str:
    return fingerprint((request.kind, request if by_item else replace(request, item="")))


def read_outputs(path: Path, wanted: Container[str]) -> dict[str, StoredOutput]:
    """The wanted outputs of a log. Of two with one key, the later stands."""
    return {
        line.key: StoredOutput(line.key, _decode(line.output), line.seconds)
        for line in read_log(path, _Line)
        if line.key in wanted
    }


@contextmanager
def storing(run: Run, fresh: bool) -> Iterator[Callable[[StoredOutput], None]]:
    """A function that adds to a run's log. The run stays as it was until the first output comes.

    Then its summary goes, which no longer sums the log up. `fresh` also sets the old log aside, so that
    whatever a failure or a kill leaves undone is asked again, and is not filled in with old outputs.
    """
    append = None

    def store(stored: StoredOutput) -> None:
        nonlocal append
        if append is None:
            run.reopen()
            if fresh:
                run.log.touch()
                run.log.replace(run.folder / _SET_ASIDE)
            append = files.enter_context(appending(run.log))
        append(stored)

    with ExitStack() as files:
        yield store


def borrowed_outputs(run: Run, model_fingerprint: str, keys: Collection[str]) -> Iterator[StoredOutput]:
    """What the same model's other runs hold of some keys, the latest first. A run made afresh takes none."""
    if not keys or (run.folder / _SET_ASIDE).exists():
        return
    written = {}
    for other in map(Run, run_folders(run.folder.parent)):
        # A damaged run has nothing to lend, and is no reason to stop another.
        with suppress(InputError, OSError):
            if other != run and other.manifest.model.fingerprint == model_fingerprint:
                written[other.log] = other.log.stat().st_mtime_ns
    missing = set(keys)
    for log in sorted(written, key=written.__getitem__, reverse=True):
        found = read_outputs(log, missing) if missing else {}
        missing -= found.keys()
        yield from found.values()
