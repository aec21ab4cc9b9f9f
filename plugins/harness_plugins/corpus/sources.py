"""The names by which people refer to a document, and listing and removing sources."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness import InputError
from harness.errors import unknown
from harness.text import normalized
from harness_plugins.corpus.store import Origin, opened

_EPISODE_FILE = re.compile(r" \(([^()]*)\)$")


@dataclass(frozen=True)
class SourceSummary:
    name: str
    documents: int


def _name_key(name: str) -> str:
    return normalized(name).replace("\\", "/")


def names_of(source: str, title: str = "") -> set[str]:
    """The source, its title, its row's name, and its file's name with or without folders and ending."""
    source = _name_key(source)
    file, _, row = source.partition("#")
    episode = _EPISODE_FILE.search(source)
    names = {_name_key(title)}
    for path in {source, file, row, episode[1] if episode else ""}:
        steps = path.split("/")
        names |= {"/".join(steps[at:]) for at in range(len(steps))}
        if path != source or not row:
            names.add(PurePosixPath(path).stem)
    return names - {""}


def meant_by(cell: str, known: Mapping[str, set[str]]) -> set[str]:
    """The sources that a row's cell names, by their `names_of`. It may name several, split by "|"."""
    names = [_name_key(cell)] if _name_key(cell) in known else map(_name_key, cell.split("|"))
    return {each for name in names for each in known.get(name) or known.get(name.rpartition("/")[2]) or ()}


def list_sources(corpus: str | Path) -> list[SourceSummary]:
    """The files and episodes of a corpus, in the order added."""
    with opened(corpus) as store:
        return [SourceSummary(*each) for each in store.sizes()]


def remove(corpus: str | Path, *sources: str) -> list[str]:
    """Take out files, episodes or whole folders, by path or listed name. Gives the names removed."""
    if not sources:
        raise InputError("Name what to remove, as `harness corpus list` shows it.")
    with opened(corpus, write=True) as store:
        origins = list(store.origins().values())
        chosen: dict[str, Origin] = {}
        for source in sources:
            location = Path(source).expanduser().resolve().as_uri()
            found = [each for each in origins if _is_under(each.name, source.rstrip("/"))] or [
                each for each in origins if _is_under(each.location, location)
            ]
            if not source or not found:
                raise unknown("source", source, (each.name for each in origins), str(corpus))
            chosen |= {each.location: each for each in found}
        for origin in chosen.values():
            store.remove(origin)
        return [origin.name for origin in chosen.values()]


def _is_under(name: str, start: str) -> bool:
    return name == start or name.startswith(f"{start}/")
