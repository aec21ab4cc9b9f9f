"""What the parts of a study's file share: named entries, required keys, and errors that say where."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from harness import InputError
from harness.errors import nearest, unknown
from harness.options import convert

MOST_ENTRIES = 1000


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def named(part: Any, key: str) -> dict[str, Any]:
    if part is not None and not isinstance(part, Mapping):
        raise InputError(f"Under `{key}`, write each entry as `name: ...`, with no dash before it.")
    if len(part or {}) > MOST_ENTRIES:
        raise InputError(f"`{key}` has over {MOST_ENTRIES:,} entries. Split the study.")
    return {str(name): entry for name, entry in (part or {}).items()}


def take(entry: dict[str, Any], key: str, example: str) -> str:
    """Remove a key that must be there, and give its text."""
    if key not in entry:
        if misspelt := nearest(key, entry):
            raise unknown("key", misspelt, [key])
        raise InputError(f"The key `{key}` is missing. Add a line such as `{key}: {example}`.")
    return str(convert(key, entry.pop(key), str))


def kind_of(entry: Mapping[str, Any], kinds: Collection[str]) -> str:
    """The one key that says what an entry is."""
    found = [kind for kind in kinds if kind in entry]
    if not found and (misspelt := next((key for key in entry if nearest(key, kinds)), None)):
        raise unknown("key", misspelt, kinds)
    if len(found) != 1:
        raise InputError(f"Give exactly one of these keys: {', '.join(kinds)}.")
    return found[0]


def chosen(names: Any, known: Mapping[str, list[str]], kind: str) -> list[str]:
    """What some names stand for. One that was left out stands for nothing, and rounds for several."""
    found = []
    for name in map(str, names):
        if name not in known:
            raise unknown(kind, name, known)
        found += known[name]
    return list(dict.fromkeys(found))
