"""The rows of Pushshift and Arctic Shift dumps, whose fields have changed type over the years."""

import codecs
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from harness import InputError
from harness.progress import progress
from harness.tables import no_such_file
from harness_plugins.curation.reddit.decompress import DamagedDumpError, chunks, chunks_ahead

log = logging.getLogger(__name__)

_LONGEST_LINE = 16 << 20
_LINES_TO_TELL_KIND = 20


class _ArcticShiftMeta(msgspec.Struct, gc=False):
    was_deleted_later: bool | None = None


class Post(msgspec.Struct, kw_only=True, gc=False):
    id: str
    author: str | None = None
    score: float | None = None
    distinguished: str | None = None
    stickied: bool | None = None
    meta: _ArcticShiftMeta | None = msgspec.field(default=None, name="_meta")

    @property
    def deleted_later(self) -> bool:
        """Since 2023-11, Arctic Shift keeps the text of what was gone when it looked again after 36 hours."""
        return bool(self.meta and self.meta.was_deleted_later)


class Submission(Post, kw_only=True):
    title: str
    selftext: str | None = None
    subreddit: str | None = None
    removed_by_category: str | None = None


class Comment(Post, kw_only=True):
    link_id: str
    parent_id: str | int | None
    body: str | None
    created_utc: float | None = None

    @property
    def top_level(self) -> bool:
        if isinstance(self.parent_id, int):
            # Some months give the parent as the number that its id spells in base 36.
            thread = self.link_id.removeprefix("t3_")
            return thread.isascii() and thread.isalnum() and self.parent_id == int(thread[:16], 36)
        return self.parent_id == self.link_id


P = TypeVar("P", Submission, Comment)


@dataclass
class Dumps:
    """Files of submissions and of comments, which are told apart by their rows."""

    files: dict[type[Post], list[Path]]
    unreadable: dict[type[Post], int] = field(default_factory=lambda: {Submission: 0, Comment: 0})

    @classmethod
    def of(cls, names: Sequence[str | Path]) -> "Dumps":
        files: dict[type[Post], list[Path]] = {Submission: [], Comment: []}
        for path in dict.fromkeys(Path(name).expanduser() for name in names):
            files[_kind_of(path)].append(path)
        for kind, found in files.items():
            if not found:
                raise InputError(f"No file of {kind.__name__.lower()}s was given. Name a dump of each kind.")
        return cls(files)

    def batches(self, kind: type[P]) -> Iterator[list[P]]:
        """The rows of one kind, a few hundred at a time. Lines that can't be read are counted."""
        # Not strict, so that a number may be written as a string.
        decode = msgspec.json.Decoder(kind, strict=False).decode_lines
        with progress(f"{kind.__name__}s", None) as advance:
            for path in self.files[kind]:
                before = 0
                for block in _blocks(path, chunks_ahead(path)):
                    try:
                        rows = decode(block)
                    except (ValueError, RecursionError):
                        rows = list(self._one_by_one(kind, block.split(b"\n"), path, before))
                    before += block.count(b"\n")
                    advance(len(rows))
                    yield rows

    def _one_by_one(self, kind: type[P], lines: list[bytes], path: Path, before: int) -> Iterator[P]:
        for number, line in enumerate(lines, before + 1):
            if row := _repaired(line, kind):
                yield row
            elif _repaired(line, Comment) or _repaired(line, Submission):
                raise InputError(f"{path} mixes submissions and comments (line {number}). Give each a file.")
            elif line.strip(b"\0 \t\r"):
                if not self.unreadable[kind]:
                    log.warning(
                        "%s line %d can't be read. Such lines are counted and left out.", path, number
                    )
                self.unreadable[kind] += 1


def _kind_of(path: Path) -> type[Post]:
    if not path.exists():
        raise no_such_file(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name the dumps themselves, such as RS_2020-01.zst.")
    filled = (line for block in _blocks(path, chunks(path)) for line in block.split(b"\n") if line.strip())
    for _, line in zip(range(_LINES_TO_TELL_KIND), filled, strict=False):
        if row := _repaired(line, Comment) or _repaired(line, Submission):
            return type(row)
    raise InputError(
        f"{path} is no Pushshift dump. Give UTF-8 JSON with one row to a line: submissions with id and "
        "title, or comments with id, link_id, parent_id and body."
    )


def _blocks(path: Path, unpacked: Iterator[bytes]) -> Iterator[bytes]:
    """Runs of whole lines."""
    rest = b""
    try:
        for chunk in unpacked:
            end = chunk.rfind(b"\n") + 1
            if end:
                yield rest + chunk[:end]
            rest = chunk[end:] if end else rest + chunk
            if len(rest) > _LONGEST_LINE:
                raise InputError(f"{path} has a line of over {_LONGEST_LINE >> 20} MiB. Give one row a line.")
    except DamagedDumpError as error:
        raise InputError(f"{path} is damaged or incomplete ({error}). Download it again.") from None
    yield rest


def _repaired(line: bytes, kind: type[P]) -> P | None:
    """Dumps hold lines padded with zero bytes, texts cut in the middle of an emoji, and NaN for null."""
    try:
        value = json.loads(
            line.strip(b"\0").removeprefix(codecs.BOM_UTF8).decode(), parse_constant=lambda _: None
        )
        sound = json.dumps(value, ensure_ascii=False).encode(errors="ignore")
        return msgspec.json.decode(sound, type=kind, strict=False)
    except (ValueError, RecursionError):
        return None
