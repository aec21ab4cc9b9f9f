"""The names that lm-eval knows, and the files that define them."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import lm_eval.tasks
from lm_eval.tasks._index import Entry, Kind, TaskIndex
from lm_eval.tasks._yaml_loader import load_yaml
from platformdirs import user_cache_path

from harness.errors import InputError
from harness.files import fingerprint
from harness.store.jsonfiles import read_lines, write_lines

log = logging.getLogger(__name__)

Index = Mapping[str, Entry]
_Line = tuple[str, str, str | None, list[str]]


@cache
def built_in() -> Index:
    """Reading some 14,000 files is slow, so the result is kept until one of them changes."""
    folder = Path(lm_eval.tasks.__file__).parent
    state = sorted((str(path), path.stat().st_mtime_ns) for path in folder.rglob("*yaml"))
    kept = user_cache_path("domain-harness") / "lm-eval" / f"v1-{fingerprint(state)}.jsonl"
    with suppress(OSError, InputError):
        return {
            name: Entry(name, Kind[kind], Path(path) if path else None, tags=set(tags))
            for name, kind, path, tags in read_lines(kept, _Line)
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


def in_folders(*folders: str | Path) -> Index:
    """A later folder's task takes the place of an earlier one's."""
    return {name: entry for folder in folders for name, entry in TaskIndex.build([Path(folder)]).items()}


def settings(path: str | Path) -> dict[str, Any]:
    """A file's keys, with those that it includes. Its functions are not imported."""
    return dict(load_yaml(path, resolve_func=False))


def scored_apart(name: str, index: Index) -> list[str]:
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
    return [found for each in members for found in scored_apart(each, index)]
