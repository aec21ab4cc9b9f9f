"""Parses one page of an RSS or Atom feed into episodes."""

import io
import re
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import unquote, urljoin

import feedparser

from harness import InputError
from harness.tables import decode, suffix_of
from harness_plugins.corpus.readers import AUDIO_SUFFIXES

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_TRANSCRIPT_TAG = re.compile(rb"<(/?)([\w.-]{1,40}:transcript)(?=[\s/>])")
# An entity for more than a character or a few words can stand for gigabytes. External ones are never read.
_LARGE_ENTITY = re.compile(rb'<!ENTITY(?!\s+(?:%\s+)?\w+\s+(?:SYSTEM|PUBLIC|"(?:&#\w+;|[^&%"]{0,32})"))')
_MAX_PROLOG = 8192
_MAX_TAGS = 2_000_000
# Those that give times come first.
_TRANSCRIPT_TYPES = ("vtt", "srt", "subrip", "json", "plain", "html")


@dataclass(frozen=True)
class Episode:
    key: str
    """The same in every later copy of the feed."""
    title: str
    date: str
    transcripts: tuple[str, ...]
    """Best first."""
    audio: str
    version: str
    """What else the feed says that changes when the episode does."""

    @property
    def name(self) -> str:
        file = _file_name(self.audio or next(iter(self.transcripts), ""))
        return (
            f"{self.title} ({file})" if self.title and file else self.title or file or "An untitled episode"
        )


@dataclass(frozen=True)
class FeedPage:
    episodes: list[Episode]
    """Oldest first."""
    next: str
    """The link to the next page (RFC 5005), if there is one."""


def parse_feed(data: bytes, address: str, name: str, encoding: str | None = None) -> FeedPage:
    """`address` is the base of relative links."""
    declared = _DECLARED_ENCODING.match(data)
    text = decode(data, name, encoding or (declared[1].decode() if declared else None))
    # Given valid UTF-8 that says so, feedparser does not guess at the encoding.
    data = b'<?xml version="1.0" encoding="utf-8"?>\n' + re.sub(r"\A\s*<\?xml[^>]*>", "", text).encode(
        errors="replace"
    )
    _check_limits(data, name)
    try:
        # Given bytes or text, feedparser would first try them as a file's name or an address.
        feed = feedparser.parse(io.BytesIO(_numbered(data)), sanitize_html=False, resolve_relative_uris=False)
    except (ValueError, OverflowError, RecursionError):
        feed = {}
    if not feed.get("version"):
        raise _no_feed(name)
    language = feed["feed"].get("language", "")
    episodes = [_episode(entry, address, language) for entry in reversed(feed["entries"])]
    later = (_link(link, address) for link in feed["feed"].get("links", []) if link.get("rel") == "next")
    return FeedPage(sorted(episodes, key=lambda episode: episode.date), next(later, ""))


def _check_limits(data: bytes, name: str) -> None:
    if not re.search(rb"<\w", data[:_MAX_PROLOG]):
        raise _no_feed(name)
    if data.count(b"<") > _MAX_TAGS:
        raise InputError(f"{name} has more than the limit of {_MAX_TAGS:,} tags. Use a shorter feed.")
    if _LARGE_ENTITY.search(data):
        raise InputError(f"{name} declares an XML entity past the limit of 32 plain characters. Remove it.")


def _no_feed(name: str) -> InputError:
    return InputError(f"{name} is not an RSS or Atom feed. Give the feed's address, or save the file first.")


def _numbered(data: bytes) -> bytes:
    """Of an entry's tags with one name feedparser keeps only the last, so each transcript gets its own."""
    numbers, number = count(), 0

    def rename(tag: re.Match[bytes]) -> bytes:
        nonlocal number
        number = number if tag[1] else next(numbers)
        return tag[0] + str(number).encode()

    return _TRANSCRIPT_TAG.sub(rename, data)


def _episode(entry: Any, address: str, language: str) -> Episode:
    links = entry.get("links", [])
    tags = [tag for key, tag in entry.items() if "_transcript" in key and isinstance(tag, dict)]
    tags += [link for link in links if link.get("rel") == "transcript"]
    tags.sort(key=lambda tag: _rank(tag, language))
    media = [*(link for link in links if link.get("rel") == "enclosure"), *entry.get("media_content", [])]
    audio: dict[str, str] = next((each for each in media if _link(each, address) and _is_audio(each)), {})
    transcripts = tuple(filter(None, (_link(tag, address) for tag in tags)))
    title = " ".join(entry.get("title", "").split())[:200]
    # For a missing date of change, feedparser's own `get` warns and gives that of publication.
    updated = dict(entry).get("updated_parsed")
    day = entry.get("published_parsed") or updated
    return Episode(
        key=entry.get("id") or f"{title} {(_link(audio, address) or ''.join(transcripts[:1])).split('?')[0]}",
        title=title,
        date=f"{day[0]:04}-{day[1]:02}-{day[2]:02}" if day else "",
        transcripts=transcripts,
        audio=_link(audio, address),
        version=f"{audio.get('length', '')} {tuple(updated or ())}",
    )


def _rank(tag: dict[str, str], language: str) -> tuple[bool, int]:
    """A translation comes after every transcript in the feed's own language."""
    kind = tag.get("type", "").lower()
    foreign = bool(language) and tag.get("language", language)[:2].lower() != language[:2].lower()
    return foreign, next((at for at, name in enumerate(_TRANSCRIPT_TYPES) if name in kind), 9)


def _is_audio(tag: dict[str, str]) -> bool:
    file = _file_name(tag.get("href") or tag.get("url", ""))
    return tag.get("type", "").lower().startswith(("audio", "video")) or suffix_of(file) in AUDIO_SUFFIXES


def _link(tag: dict[str, str], address: str) -> str:
    link = (tag.get("href") or tag.get("url", "")).strip()
    try:
        return link and urljoin(address, link)
    except ValueError:
        return link  # The download names what is wrong with it.


def _file_name(link: str) -> str:
    return unquote(link.split("?")[0].split("#")[0]).rpartition("/")[2][:100]
