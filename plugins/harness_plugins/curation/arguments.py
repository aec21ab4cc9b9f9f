"""Checks the output files and the model that a curation command is given, before it does any work."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from harness import InputError, Recorded
from harness.runner import CachedRunner


def refuse_existing(files: Iterable[Path], overwrite: bool, flag: str = "--out") -> None:
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give {flag} another name.")
        if file.exists() and not overwrite:
            raise InputError(f"{file} exists already. Give {flag} another name, or add --overwrite.")


def check_table(path: Path, overwrite: bool, inputs: Iterable[str | Path], flag: str = "--out") -> None:
    if path.suffix.lower() not in (".xlsx", ".csv", ".tsv", ".jsonl"):
        raise InputError(f"Can't write a table to {path}. End its name with .xlsx, .csv, .tsv or .jsonl.")
    if any(path.resolve() == Path(each).expanduser().resolve() for each in inputs):
        raise InputError(f"{path} is also used by this command. Give {flag} another name.")
    refuse_existing([path], overwrite, flag)


@contextmanager
def open_runner(
    spec: str | Path | None,
    flag: str,
    runs: str | Path,
    fresh: bool,
    options: Mapping[str, Any],
    **shared: Any,
) -> Iterator[CachedRunner]:
    """A runner for the model that `flag` names, if any. The model is checked, but not yet loaded."""
    if spec is None and (options or any(shared.values())):
        raise InputError(f"-M, --dtype, --device and --base-url are for a model. Name one with {flag}.")
    with closing(CachedRunner(Path(runs).expanduser(), shared, fresh, options)) as runner:
        if spec is not None and isinstance(runner.model(str(spec), "generate"), Recorded):
            raise InputError(f"{spec} holds saved answers and can't be asked. Give {flag} a model.")
        yield runner
