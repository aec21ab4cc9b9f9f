"""Outputs, stored under a key that covers everything in a request that can change them."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from harness.errors import InputError
from harness.files import fingerprint
from harness.requests import Output, Request
from harness.store.jsonfiles import read_log
from harness.store.records import StoredOutput
from harness.store.run import Run, run_folders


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


def logs_of_model(runs: Path, model_fingerprint: str) -> Iterator[Path]:
    """The logs of all runs in a folder that the same model made."""
    for folder in run_folders(runs):
        # A damaged run has nothing to lend, and is no reason to stop another.
        with suppress(InputError, OSError):
            if Run(folder).manifest.model.fingerprint == model_fingerprint:
                yield folder / "outputs.jsonl"
