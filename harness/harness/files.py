"""Hashing, and writing files so that a kill leaves the old one or the new one."""

import hashlib
import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from time import time_ns
from types import CodeType
from typing import IO, Any

import msgspec

_WORTH_REMEMBERING = 1 << 22
# A file written this recently could change again within one tick of a coarse file clock.
_SETTLED_NS = 2 * 10**9

_canonical = msgspec.json.Encoder(order="deterministic").encode


def fingerprint(value: Any) -> str:
    """A hash of any JSON-like value or dataclass."""
    return hashlib.sha256(_canonical(value)).hexdigest()[:32]


def code_fingerprint(target: Any) -> str:
    """A hash of a function's or class's own code, with the plain values that it is bound to."""

    def parts(value: Any, depth: int = 0) -> Any:
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, [parts(each, depth) for each in value.co_consts]]
        if isinstance(value, frozenset | set):
            return sorted(map(repr, value))
        if inspect.isfunction(value) and depth < 4:
            cells = inspect.getclosurevars(value)
            bound = {**cells.globals, **cells.nonlocals, **(value.__kwdefaults__ or {})}
            values = [*(value.__defaults__ or ()), *(bound[name] for name in sorted(bound))]
            return [parts(value.__code__, depth), [parts(each, depth + 1) for each in values]]
        if isinstance(value, partial):
            return [parts(each, depth) for each in (value.func, *value.args, *value.keywords.values())]
        if isinstance(value, str | bytes | int | float | None):
            return repr(value)
        if isinstance(value, tuple):
            return [parts(each, depth) for each in value]
        kind = value if isinstance(value, type) else type(value)
        return [] if depth else [parts(each, 1) for each in vars(kind).values() if inspect.isfunction(each)]

    return fingerprint(parts(getattr(target, "__func__", target)))


def digest(path: Path) -> str:
    """The SHA-256 of a file's contents. That of a large file is remembered until the file changes."""
    stat = path.stat()
    if stat.st_size < _WORTH_REMEMBERING or time_ns() - stat.st_ctime_ns < _SETTLED_NS:
        return _hash(path)
    from platformdirs import user_cache_path

    # The change time is there because, unlike the modification time, no copy tool can set it back.
    state = (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = user_cache_path("domain-harness") / "digests" / fingerprint(state)
    with suppress(OSError):
        return note.read_text()
    found = _hash(path)
    with suppress(OSError), replacing(note) as file:
        file.write(found.encode())
    return found


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
