"""Adds a podcast feed's new and changed episodes to a corpus."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import InputError
from harness.files import digest, fingerprint
from harness.tables import decode, read_bytes
from harness_plugins.corpus.document import CorpusDocument, tidy
from harness_plugins.corpus.feeds.download import Downloader, DownloadLimits, redacted
from harness_plugins.corpus.feeds.parse import Episode, FeedPage, parse_feed
from harness_plugins.corpus.ingest import Ingester
from harness_plugins.corpus.readers import MAX_MARKUP_BYTES
from harness_plugins.corpus.readers.captions import TIMING, read_captions, read_json_transcript
from harness_plugins.corpus.readers.markup import read_html
from harness_plugins.corpus.readers.pdf import read_pdf
from harness_plugins.corpus.readers.text import read_plain
from harness_plugins.corpus.store import Origin

log = logging.getLogger(__name__)

MAX_PAGES = 1000
_MAX_TEXT_SECONDS = 120
_HTML = re.compile(r"\s*<(!doctype|\?xml|!--|html|head|body|p|div|cite|time|span|h\d)", re.IGNORECASE)


class PodcastFeed:
    """A feed at a URL or in a file, with all its pages. One in a file may link only to public hosts."""

    def __init__(
        self, source: str | Path, ingester: Ingester, limits: DownloadLimits, latest: int | None
    ) -> None:
        self._ingester, self._limits, self._latest = ingester, limits, latest
        self._text_limits = DownloadLimits(
            min(limits.megabytes, MAX_MARKUP_BYTES >> 20), min(limits.seconds, _MAX_TEXT_SECONDS)
        )
        self._downloader, self._file = Downloader(), ingester.scratch / "download"
        self._bytes_left = MAX_MARKUP_BYTES
        if isinstance(source, Path):
            addresses = [str(each) for each in (source.resolve(), *ingester.moves.earlier_paths(source))]
            first = self._parse(source, "", source.name)
        else:
            addresses, first = [source], self._download_page(source, from_user=True)
        # A private feed's URL is a key, so only its hash is stored.
        self._hashes = [fingerprint(each) for each in addresses]
        self._episodes = self._with_later_pages(first, redacted(str(source)))

    def add_episodes(self) -> Iterator[None]:
        """Add each episode that is new or changed, oldest first, and yield after each."""
        seen = Counter[str]()
        for at, episode in enumerate(self._episodes):
            seen[episode.key] += 1  # Some feeds give several episodes one id.
            if self._latest is not None and at < len(self._episodes) - self._latest:
                continue
            locations = [
                f"episode:{fingerprint([each, episode.key, seen[episode.key]])}" for each in self._hashes
            ]
            location = next((each for each in locations if each in self._ingester.known), locations[0])
            if not episode.transcripts and not episode.audio:
                self._ingester.skip(episode.name, "It has no audio and no transcript.")
            elif not self._ingester.is_current(location, _stamp(episode)):
                try:
                    with self._ingester.recording_failure(episode.name):
                        self._add(episode, Origin(location, episode.name, _stamp(episode), ""))
                finally:
                    self._file.unlink(missing_ok=True)
                yield

    def _with_later_pages(self, page: FeedPage, name: str) -> list[Episode]:
        """The episodes of a page and of those that `rel="next"` leads to, oldest first."""
        episodes, followed = page.episodes, set[str]()
        listed = {(each.key, _stamp(each)) for each in episodes}
        with self._ingester.recording_failure(f"a later page of {name}"):
            while page.next and page.next not in followed:
                if len(followed) + 1 == MAX_PAGES:
                    raise InputError(
                        f"The feed has more than the limit of {MAX_PAGES:,} pages. Use --latest."
                    )
                followed.add(page.next)
                page = self._download_page(page.next)
                # Pages may overlap, as when an episode is published while they are being read.
                new = [each for each in page.episodes if (each.key, _stamp(each)) not in listed]
                listed.update((each.key, _stamp(each)) for each in new)
                episodes = sorted([*new, *episodes], key=lambda episode: episode.date)
                if self._latest and new and set(new).isdisjoint(episodes[-self._latest :]):
                    break
        return episodes

    def _download_page(self, url: str, *, from_user: bool = False) -> FeedPage:
        try:
            address = self._downloader.download(url, self._file, self._text_limits, from_user=from_user)
            return self._parse(self._file, address, redacted(url))
        finally:
            self._file.unlink(missing_ok=True)

    def _parse(self, file: Path, address: str, name: str) -> FeedPage:
        data = read_bytes(file, MAX_MARKUP_BYTES)
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise InputError(
                f"The feed's pages pass the limit of {MAX_MARKUP_BYTES >> 20} MiB. Use --latest."
            )
        return parse_feed(data, address, name, self._ingester.encoding)

    def _add(self, episode: Episode, origin: Origin) -> None:
        ingester, about = self._ingester, {"title": episode.title, "date": episode.date}
        for link in episode.transcripts:
            try:
                self._downloader.download(link, self._file, self._text_limits)
                origin = replace(origin, digest=digest(self._file))
                return ingester.add_origin(origin, lambda: [self._transcript(episode.name)], **about)
            except InputError as error:
                if link == episode.transcripts[-1] and not episode.audio:
                    raise
                log.warning("%s: %s Trying its next link.", episode.name, error)
        _ = ingester.transcriber  # A missing extra or a wrong model is reported before a long download.
        self._downloader.download(episode.audio, self._file, self._limits)
        audio = replace(origin, digest=digest(self._file))
        return ingester.add_origin(audio, lambda: [ingester.transcribe(self._file, audio)], **about)

    def _transcript(self, name: str) -> CorpusDocument:
        """The format is told from the contents, since servers and feeds often give the wrong type."""
        with self._file.open("rb") as file:
            is_pdf = file.read(5) == b"%PDF-"
        if is_pdf:
            document = read_pdf(self._file, name)
        else:
            text = decode(read_bytes(self._file, MAX_MARKUP_BYTES), "Its transcript", self._ingester.encoding)
            document = _read_transcript(tidy(text), name)
        if not document.text:
            raise InputError("Its transcript holds no text.")
        return document


def _stamp(episode: Episode) -> str:
    """Hosts sign their links anew each time, so a link's query says nothing of a change."""
    links = [redacted(link) for link in (*episode.transcripts, episode.audio)]
    return fingerprint([links, episode.version, episode.title, episode.date])


def _read_transcript(text: str, name: str) -> CorpusDocument:
    if text.startswith("WEBVTT") or any(map(TIMING.match, text[:1000].split("\n"))):
        return read_captions(text, name)
    if re.match(r'\s*\{\s*"', text):
        return read_json_transcript(text, name)
    return read_html(text, name) if _HTML.match(text) else read_plain(text, name)
