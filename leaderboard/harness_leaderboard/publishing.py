"""Moves a built site into its folder, touching only files that an earlier build wrote."""

import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import InputError
from harness.files import digest
from harness.store import locked, read_json, write_json

log = logging.getLogger(__name__)

FORMAT = 1
_RECORD = ".harness-site.json"
_DRAFT = ".harness-site.part"


@dataclass(frozen=True)
class Record:
    """What the last build wrote, and the choices that later builds keep."""

    title: str = "Leaderboard"
    item_text: bool = True
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The hashes that each file may have: several, if a build was cut short."""
    format: int = FORMAT


def check_folder(out: Path) -> Record:
    """The folder's record, unless it plainly can't take a site."""
    if blocking := next((each for each in (out, *out.parents) if each.is_file()), None):
        raise InputError(f"{blocking} is a file. Name a folder for the site.")
    record = read_json(out / _RECORD, Record, FORMAT) if (out / _RECORD).exists() else Record()
    _refuse_foreign(out, ["index.html"], record)
    return record


def publish(built: Path, out: Path, choices: Record) -> None:
    new = {path.relative_to(built).as_posix(): [digest(path)] for path in built.rglob("*") if path.is_file()}
    with locked(out / ".harness-site.lock", f"the site in {out}"):
        old = check_folder(out)
        _refuse_foreign(out, new, old)
        both = {name: [*old.files.get(name, ()), *new.get(name, ())] for name in {*old.files, *new}}
        write_json(out / _RECORD, replace(choices, files=both))
        for name in old.files.keys() - new.keys():
            if _is_ours(out, name, old):
                (out / name).unlink()
                with suppress(OSError):
                    (out / name).parent.rmdir()
            elif (out / name).exists():
                log.warning("%s is no longer part of the site, but it was edited, so it stays.", out / name)
        for name in new:
            _place(built / name, out / name, out / _DRAFT)
        # Without it, GitHub Pages runs the Markdown download through Jekyll.
        (out / ".nojekyll").touch()
        write_json(out / _RECORD, replace(choices, files=dict(sorted(new.items()))))


def _place(source: Path, target: Path, draft: Path) -> None:
    """A move between disks is a copy, and half of one would look like somebody's edit to the next build."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        shutil.move(source, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_foreign(out: Path, names: Iterable[str], record: Record) -> None:
    for name in names:
        path = out / name
        if (path.exists() or path.is_symlink()) and not _is_ours(out, name, record):
            raise InputError(
                f"The site would replace {path}, which is not as harness wrote it. "
                "Move that file away, or name another folder."
            )


def _is_ours(out: Path, name: str, record: Record) -> bool:
    path = out / name
    inside = path.resolve().is_relative_to(out.resolve()) and not path.is_symlink()
    return inside and path.is_file() and digest(path) in record.files.get(name, ())
