"""Brings a corpus up to date with a feed."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import InputError
from harness.files import digest, fingerprint
from harness.tables import read_bytes
from harness_plugins.corpus.feeds.downloads import Limits, download, shown
from harness_plugins.corpus.feeds.episodes import Episode, read_feed
from harness_plugins.corpus.feeds.guard import Guard
from harness_plugins.corpus.feeds.transcripts import read_transcript
from harness_plugins.corpus.intake import Intake
from harness_plugins.corpus.reading.limits import MAX_MARKUP_BYTES
from harness_plugins.corpus.store import Origin

log = logging.getLogger(__name__)

_FOR_TEXT = Limits(megabytes=MAX_MARKUP_BYTES >> 20, seconds=120)


class Feed:
    """A feed at an address or in a file. One in a file has no host of its own."""

    def __init__(self, source: str | Path, intake: Intake, limits: Limits) -> None:
        self._intake, self._limits, self._guard = intake, limits, Guard()
        self._for_text = Limits(
            min(limits.megabytes, _FOR_TEXT.megabytes), min(limits.seconds, _FOR_TEXT.seconds)
        )
        self._file = intake.scratch / "download"
        # A private feed's address is a key, so only its hash is stored.
        self._code = fingerprint(str(source.resolve()) if isinstance(source, Path) else source)
        if isinstance(source, Path):
            self._episodes = read_feed(read_bytes(source, MAX_MARKUP_BYTES), "", source.name)
            return
        try:
            address = download(source, self._file, self._guard, self._for_text, named_by_user=True)
            self._episodes = read_feed(read_bytes(self._file, MAX_MARKUP_BYTES), address, shown(source))
        finally:
            self._file.unlink(missing_ok=True)

    def take_episodes(self, latest: int | None) -> Iterator[None]:
        """Take each episode that is new or changed, and pause after it."""
        seen = Counter[str]()
        for at, episode in enumerate(self._episodes):
            seen[episode.key] += 1  # Some feeds give several episodes one id.
            location = f"episode:{fingerprint([self._code, episode.key, seen[episode.key]])}"
            # Hosts sign their links anew each time, so a link's query says nothing of a change.
            links = [shown(link) for link in (*episode.transcripts, episode.audio)]
            stamp = fingerprint([links, episode.version, episode.title, episode.date])
            if latest is not None and at < len(self._episodes) - latest:
                continue
            if not episode.transcripts and not episode.audio:
                self._intake.skip(episode.name, "It has no audio and no transcript.")
            elif not self._intake.is_current(location, stamp):
                try:
                    with self._intake.going_on(episode.name):
                        self._take(episode, Origin(location, episode.name, stamp, ""))
                finally:
                    self._file.unlink(missing_ok=True)
                yield

    def _take(self, episode: Episode, origin: Origin) -> None:
        about = {"title": episode.title, "date": episode.date}
        for link in episode.transcripts:
            try:
                download(link, self._file, self._guard, self._for_text)
                origin = replace(origin, digest=digest(self._file))
                return self._intake.take(origin, lambda: [read_transcript(self._file, episode.name)], **about)
            except InputError as error:
                if link == episode.transcripts[-1] and not episode.audio:
                    raise
                log.warning("%s: %s Trying its next link.", episode.name, error)
        _ = self._intake.transcriber  # What would stop the transcribing is said before a long download.
        download(episode.audio, self._file, self._guard, self._limits)
        heard = replace(origin, digest=digest(self._file))
        return self._intake.take(heard, lambda: [self._intake.transcribe(self._file, heard)], **about)
