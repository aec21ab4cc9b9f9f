"""Takes files and episodes into a corpus, reading only what is new or changed."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from time import monotonic, time_ns
from typing import TYPE_CHECKING

from harness import InputError
from harness.errors import require_extra
from harness.files import digest, fingerprint
from harness.tables import SUFFIXES as TABLES
from harness.tables import suffix_of
from harness_plugins.corpus.document import Document
from harness_plugins.corpus.reading.files import AUDIO, date_of, read_file
from harness_plugins.corpus.store import Origin, Store

if TYPE_CHECKING:
    from harness_plugins.corpus.reading.speech import Transcriber

log = logging.getLogger(__name__)

# A file written this recently could change again within one tick of a coarse file clock.
_SETTLED_NS = 2 * 10**9
_SECONDS_BETWEEN_COMMITS = 1


@dataclass(frozen=True)
class Problem:
    source: str
    reason: str


@dataclass
class Outcome:
    """What `add` did, counted in files and episodes, and what the corpus holds afterwards."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    skipped: list[Problem] = field(default_factory=list)
    """What has nothing to give, such as a picture or an episode with no audio."""
    failed: list[Problem] = field(default_factory=list)
    """What could not be had. The same command tries it again."""
    documents: int = 0
    chunks: int = 0
    tokens: int | None = 0
    """What the embedder was given this time, if it says."""
    cost: float | None = None


@dataclass
class Intake:
    store: Store
    text_column: str | None
    whisper: str
    language: str | None
    device: str | None
    outcome: Outcome = field(default_factory=Outcome)
    _committed: float = field(default_factory=monotonic)

    @cached_property
    def known(self) -> dict[str, Origin]:
        return self.store.origins()

    @property
    def scratch(self) -> Path:
        """For work in progress. Nothing in it is named by a feed."""
        folder = self.store.folder / ".scratch"
        folder.mkdir(exist_ok=True)
        return folder

    def take_file(self, path: Path, name: str) -> None:
        with self.going_on(name):
            if not path.is_file():
                raise InputError("It is a broken link or no ordinary file.")
            suffix, stat = suffix_of(path.name), path.stat()
            location = path.resolve().as_uri()
            reading = [suffix, self.text_column if suffix in TABLES else None]
            settled = time_ns() - stat.st_ctime_ns > _SETTLED_NS
            stamp = (
                fingerprint([stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, reading]) if settled else ""
            )
            if self.is_current(location, stamp):
                return
            known = self.known.get(location)
            origin = Origin(
                location, known.name if known else name, stamp, fingerprint([digest(path), reading])
            )
            if suffix in AUDIO:
                self.take(origin, lambda: [replace(self.transcribe(path, origin), date=date_of(path))])
            else:
                self.take(origin, lambda: read_file(path, origin.name, self.text_column))

    def is_current(self, location: str, stamp: str) -> bool:
        """Whether an origin is as it was, which counts it as unchanged."""
        current = bool(stamp) and location in self.known and self.known[location].stamp == stamp
        self.outcome.unchanged += current
        return current

    def take(self, origin: Origin, read: Callable[[], Iterable[Document]], **about: str) -> None:
        """Store an origin. `read` is not called for contents that the corpus holds under any name."""
        earlier = self.known.get(origin.location)
        twins = self.store.locations_with(origin.digest)
        same = origin.location if origin.location in twins else next(iter(twins), None)
        found = self.store.documents_of(same, origin.name) if same else read()
        documents = [
            replace(each, title=about.get("title") or each.title, date=about.get("date") or each.date)
            for each in found
            if each.text.strip()
        ]
        self.store.put(origin, documents)
        self.known[origin.location] = origin
        for moved in filter(is_gone, twins):
            self.store.remove(self.known.pop(moved))
        if not documents:
            self.skip(origin.name, "It holds no text.")
        elif earlier is None:
            self.outcome.added += 1
        elif earlier.digest == origin.digest:
            self.outcome.unchanged += 1
        else:
            self.outcome.changed += 1
        if monotonic() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self.store.commit()
            self._committed = monotonic()

    def transcribe(self, path: Path, origin: Origin) -> Document:
        return self.transcriber.transcribe(path, origin.name, origin.digest, self.scratch)

    def skip(self, name: str, reason: str) -> None:
        log.warning("Skipped %s: %s", name, reason)
        self.outcome.skipped.append(Problem(name, reason))

    @contextmanager
    def going_on(self, name: str) -> Iterator[None]:
        """What is wrong with one source is named, and the rest go on."""
        try:
            yield
        except (InputError, PermissionError, FileNotFoundError) as error:
            log.warning("Failed %s: %s", name, error)
            self.outcome.failed.append(Problem(name, str(error)))

    @cached_property
    def transcriber(self) -> "Transcriber":
        require_extra("audio", "av")
        from harness_plugins.corpus.reading.speech import Transcriber

        return Transcriber(self.whisper, self.language, self.device)


def is_gone(location: str) -> bool:
    """Whether a location is that of a file which is no longer there."""
    from urllib.request import url2pathname

    return (
        location.startswith("file://") and not Path(url2pathname(location.removeprefix("file://"))).exists()
    )
