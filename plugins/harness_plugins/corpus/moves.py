"""Recognises a file of a corpus in a new place, so that its old text is not kept beside the new."""

import logging
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness_plugins.corpus.store import CorpusStore, Origin, is_corpus

log = logging.getLogger(__name__)


class MoveTracker:
    """Keeps `known`, the corpus's origins by location, in step with the store."""

    def __init__(self, store: CorpusStore, known: dict[str, Origin]) -> None:
        self._store, self._known = store, known
        self._folder, self._earlier_folders = store.folder.resolve(), store.earlier_folders()
        self._present: dict[str, str] = {}
        """The locations of the files that this command has read or found unchanged, by name."""
        self._renames: set[tuple[str, str]] = set()
        """Old and new folders, as shown by unchanged files that were found in a new place."""

    def earlier_paths(self, path: Path) -> list[Path]:
        """Where a file was before, if it was moved or copied together with the corpus."""
        folders = filter(None, self._earlier_folders)
        return [each for old in folders if (each := _rebased(path.resolve(), self._folder, old))]

    def follow_project(self, path: Path, name: str) -> None:
        """Give a file that came along with the corpus its earlier entry."""
        if (location := path.resolve().as_uri()) in self._known:
            return
        for earlier in [*(each.as_uri() for each in self.earlier_paths(path)), *self._originals(path, name)]:
            if earlier in self._known:
                self._store.relocate(earlier, location)
                self._known[location] = replace(self._known.pop(earlier), location=location)
                return

    def note_present(self, name: str, location: str) -> None:
        self._present[name] = location

    def drop_moved_copies(self, location: str, same_contents: list[str]) -> None:
        """Remove the entries that have a file's contents and whose own files are gone."""
        for moved in filter(is_gone, same_contents):
            self._store.remove(self._known.pop(moved))
            self._renames.add(_differing_folders(moved, location))

    def drop_moved_and_edited(self) -> None:
        """Remove the old text of files that were edited after their folder was moved or renamed."""
        present = set(self._present.values())
        for old in [each for each in self._known.values() if each.location not in present]:
            place = old.location
            renamed = {new + place[len(was) :] for was, new in self._renames if place.startswith(was)}
            same_name = old.name in self._present and is_gone(place.rpartition("/")[0])
            if same_name or (renamed & present and is_gone(place)):
                log.info("%s has moved, so its earlier text was replaced.", old.name)
                self._store.remove(self._known.pop(place))

    def _originals(self, path: Path, name: str) -> list[str]:
        """Files of this name that have another corpus beside them, just where this file has this one.

        That shows a copied project, for a corpus that did not record where it was.
        """
        return [
            location
            for location in (self._locations_by_name[name] if None in self._earlier_folders else ())
            if (other := _rebased(self._folder, path.resolve().parent, _path_of(location).parent))
            and other != self._folder
            and is_corpus(other)
        ]

    @cached_property
    def _locations_by_name(self) -> defaultdict[str, list[str]]:
        locations = defaultdict(list)
        for each in self._known.values():
            if each.location.startswith("file://"):
                locations[each.name].append(each.location)
        return locations


def is_gone(location: str) -> bool:
    """Whether a location is that of a file which is no longer there."""
    return location.startswith("file://") and not _path_of(location).exists()


def _path_of(location: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(location.removeprefix("file://")))


def _rebased(path: Path, start: Path, new_start: Path) -> Path | None:
    """What is to `new_start` as `path` is to `start`. None for paths on two Windows drives."""
    with suppress(ValueError):
        return Path(os.path.normpath(new_start / os.path.relpath(path, start)))
    return None


def _differing_folders(old: str, new: str) -> tuple[str, str]:
    """Two locations' folders, without the subfolders that both end with."""
    was, now = old.split("/")[:-1], new.split("/")[:-1]
    while was and now and was[-1] == now[-1]:
        del was[-1], now[-1]
    return "/".join([*was, ""]), "/".join([*now, ""])
