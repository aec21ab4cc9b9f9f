"""Typed JSON and JSON Lines files, and logs that survive a kill or a full disk."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness.errors import InputError
from harness.files import replacing

T = TypeVar("T")
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
UNSTORABLE = (*UNREADABLE, TypeError, ValueError, OverflowError)


def _plain(value: Any) -> Any:
    """A plugin's numbers are often numpy's or torch's."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON can't hold a {type(value).__name__}")
    return value.tolist()


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
# Making a decoder takes longer than decoding a record with it.
_decoder = cache(msgspec.json.Decoder)


class Versioned(msgspec.Struct):
    format: int = 0


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{path} has format {found}, from a later release. Upgrade harness to open it.")


def read_json(path: Path, kind: type[T], newest: int) -> T:
    """A stored record, unless its `format` is above the `newest` that this release knows."""
    data = path.read_bytes()
    try:
        check_format(path, msgspec.json.decode(data, type=Versioned).format, newest)
        return msgspec.json.decode(data, type=kind)
    except UNREADABLE as error:
        raise _damaged(path, error) from None


def write_json(path: Path, record: Any) -> None:
    with replacing(path) as file:
        file.write(json_text(record))


def json_text(record: Any) -> bytes:
    return msgspec.json.format(_encode(record), indent=2) + b"\n"


def json_lines(records: Iterable[Any]) -> Iterator[bytes]:
    return (_encode(record) + b"\n" for record in records)


def as_read_back(value: T, kind: Any) -> T:
    """A plugin's record as storing would leave it. Raises one of `UNSTORABLE`."""
    read: T = _decoder(kind).decode(_encode(value))
    return read


def read_lines(path: Path, kind: type[T]) -> list[T]:
    """The records of a file that was written whole."""
    try:
        return msgspec.json.Decoder(kind).decode_lines(path.read_bytes())
    except UNREADABLE as error:
        raise _damaged(path, error) from None


def write_lines(path: Path, records: Iterable[Any]) -> None:
    with replacing(path) as file:
        file.writelines(json_lines(records))


def read_log(path: Path, kind: type[T]) -> Generator[T, None, None]:
    """The whole records of a log, if there is one. A line that a kill cut short was never stored."""
    if not path.exists():
        return
    decode = msgspec.json.Decoder(kind).decode
    with path.open("rb") as file:
        for line in file:
            try:
                yield decode(line)
            except UNREADABLE:
                continue


@contextmanager
def appending(path: Path) -> Iterator[Callable[[Any], None]]:
    """A function that adds a record to a log, and hands it to the system at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, 2)
            if file.read(1) != b"\n":
                file.write(b"\n")

        def append(record: Any) -> None:
            file.write(_encode(record) + b"\n")
            file.flush()

        yield append


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({error}). Restore it, or run the command that made it again.")
