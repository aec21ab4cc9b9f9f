"""Timed transcripts as running text: SRT, WebVTT, and the JSON of podcasts and of Whisper."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec

from harness import InputError
from harness_plugins.corpus.document import CorpusDocument, clock, joined

TIMING = re.compile(r"^\s*(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,]\d+)?\s*-->")
JSON_TRANSCRIPT = re.compile(r'"segments"\s*:\s*\[\s*\{[^{}]*"(startTime|start)"')
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[\w.-]*)? ([^<>]*)>")
_WORD_TIME = re.compile(r"<[\d:]+\.\d{3}>")
_MARKUP = re.compile(
    rf"</?(?:[ibuvc]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|{_WORD_TIME.pattern}|\{{\\[^{{}}]*\}}", re.IGNORECASE
)


class _Segment(msgspec.Struct):
    body: str = ""
    text: str = ""
    speaker: str | None = None
    start: float = 0
    start_time: float = msgspec.field(default=0, name="startTime")


class _Transcript(msgspec.Struct):
    segments: list[_Segment]


def read_captions(text: str, name: str) -> CorpusDocument:
    return _spoken(_cues(text), name)


def read_json_transcript(text: str, name: str) -> CorpusDocument:
    try:
        segments = msgspec.json.decode(text, type=_Transcript, strict=False).segments
        lines = [(clock(s.start_time or s.start), s.speaker or "", s.body or s.text) for s in segments]
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{name} is not a valid transcript ({error}). Save it again.") from None
    return _spoken(lines, name)


def _cues(text: str) -> Iterator[tuple[str, str, str]]:
    """The moment, speaker and words of each line."""
    # Automatic captions, which time every word, show each line again as it scrolls up.
    scrolls = bool(_WORD_TIME.search(text))
    is_vtt = text.lstrip().startswith("WEBVTT")
    # A cue's text may hold blank lines, so what ends it is the next cue's number, name or time.
    filled = [(line, not above) for above, line in pairwise(["", *text.split("\n")]) if line.strip()]
    moment = previous = ""
    for (line, opens), (following, apart) in pairwise([*filled, ("", False)]):
        names_cue = (opens and not apart) if is_vtt else line.strip().isdigit()
        if timing := TIMING.match(line):
            hours, minutes, seconds = (int(part or 0) for part in timing.groups())
            moment = clock(hours * 3600 + minutes * 60 + seconds)
        elif is_vtt and opens and _NO_CUE.match(line):
            moment = ""
        elif moment and not (names_cue and TIMING.match(following)):
            voice = _VOICE.search(line)
            words = html.unescape(_MARKUP.sub("", line)).strip()
            if words and not (scrolls and words == previous):
                yield moment, html.unescape(voice[1]).strip() if voice else "", words
                previous = words


def _spoken(lines: Iterable[tuple[str, str, str]], name: str) -> CorpusDocument:
    """A speaker is named once for each turn."""
    pieces, speaking = [], ""
    for moment, speaker, words in lines:
        turn = f"\n{speaker}: " if speaker and speaker != speaking else ""
        pieces.append((moment, turn + words.strip()))
        speaking = speaker or speaking
    text, places = joined(pieces)
    return CorpusDocument(name, text, places=places)
