"""Checks, before any work, that output can be written and that nothing is lost by it."""

from collections.abc import Iterable
from pathlib import Path

from harness import InputError


def refuse_existing(files: Iterable[Path], overwrite: bool) -> None:
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give --out another name.")
        if file.exists() and not overwrite:
            raise InputError(f"{file} exists already. Give --out another name, or add --overwrite.")


def check_table(path: Path, overwrite: bool, inputs: Iterable[str | Path]) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv", ".tsv", ".jsonl"):
        raise InputError(f"Can't write a table to {path}. End its name with .xlsx, .csv, .tsv or .jsonl.")
    if any(path.resolve() == Path(each).resolve() for each in inputs):
        raise InputError(f"{path} is also read by this command. Give --out another name.")
    refuse_existing([path], overwrite)
