"""Hashing, and writing files so that a kill leaves the old one or the new one."""

import hashlib
import inspect
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from time import time_ns
from types import CellType, CodeType
from typing import IO, Any

import msgspec

_WORTH_REMEMBERING = 1 << 22
# A file written this recently could change again within one tick of a coarse file clock.
_SETTLED_NS = 2 * 10**9

# How far a function's hash follows what it refers to, which may be a whole library or index.
_DEEPEST, _MOST_PARTS = 3, 100

_canonical = msgspec.json.Encoder(order="deterministic").encode


def fingerprint(value: Any) -> str:
    """A hash of any JSON-like value or dataclass."""
    return hashlib.sha256(_canonical(value)).hexdigest()[:32]


def code_fingerprint(target: Any, *, state: bool = False) -> str:
    """A hash of a callable's code and of the constants that it is bound to.

    With `state`, its lists, dicts and attributes count too, which may change while it runs.
    """

    def parts(value: Any, depth: int) -> Any:
        inner: Iterable[Any] = ()
        if isinstance(value, str | bytes | int | float | Path | None):
            return repr(value)
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, [parts(each, depth) for each in value.co_consts]]
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        if isinstance(value, tuple):
            return [parts(each, depth) for each in value]
        if inspect.isfunction(value):
            named = (value.__globals__.get(name) for name in value.__code__.co_names)
            defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
            inner = [value.__code__, *defaults, *named, *(value.__closure__ or ())]
        elif isinstance(value, CellType):
            with suppress(ValueError):  # A variable that is not assigned yet.
                return parts(value.cell_contents, depth)
        elif inspect.ismethod(value):
            inner = [value.__func__, value.__self__]
        elif isinstance(value, partial):
            inner = [value.func, *value.args, *value.keywords.items()]
        elif isinstance(value, dict | list):
            inner = (value.items() if isinstance(value, dict) else value) if state else ()
        elif not inspect.ismodule(value):
            is_class = isinstance(value, type)
            methods = filter(inspect.isfunction, vars(value if is_class else type(value)).values())
            attributes = getattr(value, "__dict__", {}).items() if state and not is_class else ()
            inner = [*(methods if depth < 2 else ()), *attributes]
        return [parts(each, depth + 1) for each in islice(inner, _MOST_PARTS)] if depth < _DEEPEST else []

    return fingerprint(parts(target, 0))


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
