"""The names that lm-eval knows, and the files that define them."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lm_eval.tasks
from lm_eval.tasks._index import Entry, Kind, TaskIndex
from lm_eval.tasks._yaml_loader import load_yaml
from platformdirs import user_cache_path

from harness import InputError
from harness.files import fingerprint
from harness.store import read_lines, write_lines

log = logging.getLogger(__name__)

Index = Mapping[str, Entry]


class _StoredEntry(NamedTuple):
    name: str
    kind: str
    path: str | None
    tags: list[str]


@cache
def built_in() -> Index:
    """Reading some 14,000 files is slow, so the result is kept until one of them changes."""
    folder = Path(lm_eval.tasks.__file__).parent
    state = sorted((str(path), path.stat().st_mtime_ns) for path in folder.rglob("*yaml"))
    kept = user_cache_path("domain-harness") / "lm-eval" / f"v1-{fingerprint(state)}.jsonl"
    with suppress(OSError, InputError):
        return {
            name: Entry(name, Kind[kind], Path(path) if path else None, tags=set(tags))
            for name, kind, path, tags in read_lines(kept, _StoredEntry)
        }
    log.info("Indexing lm-eval's tasks, which is done once.")
    index: Index = TaskIndex.build([folder])
    with suppress(OSError):
        write_lines(
            kept,
            (
                (name, each.kind.name, each.yaml_path and str(each.yaml_path), sorted(each.tags))
                for name, each in index.items()
            ),
        )
    return index


def under(folder: str) -> Index:
    return dict(TaskIndex.build([Path(folder)] if folder else []))


def beside(file: Path) -> Index:
    """The tasks in a file's own folder. Subfolders are skipped, as one may be a virtual environment."""
    index: dict[str, Entry] = {}
    for path in sorted(file.parent.glob("*.yaml")):
        # As in lm-eval, a file that defines no task is passed over.
        with suppress(Exception):
            TaskIndex.process_cfg(settings(path), path, index)
    return index


def settings(path: str | Path) -> dict[str, Any]:
    """A file's keys, with those that it includes. Its functions are not imported."""
    return dict(load_yaml(path, resolve_func=False))


def expand_group(name: str, index: Index) -> list[str]:
    """The name itself, or the members of a tag or group that lm-eval gives no score of its own."""
    entry = index.get(name)
    members: list[Any] = []
    if entry and entry.kind is Kind.TAG:
        members = sorted(entry.tags)
    elif entry and entry.kind is Kind.GROUP:
        config = settings(entry.yaml_path)
        # A group that sets anything for its members has to be loaded as a whole.
        if config.keys() <= {"group", "group_alias", "task", "metadata"}:
            members = config.get("task", [])
    if not (members and all(isinstance(each, str) and each in index for each in members)):
        return [name]
    return [found for each in members for found in expand_group(each, index)]
