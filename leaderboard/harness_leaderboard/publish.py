"""The site's folder: what it remembers between builds, and moving a build in without harming other files."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import InputError
from harness.files import digest, fingerprint
from harness.store import locked, read_json, run_folders, write_json

log = logging.getLogger(__name__)

FORMAT = 1
_RECORD = ".harness-site.json"
_DRAFT = ".harness-site.part"


@dataclass(frozen=True)
class SiteRecord:
    """What the last build wrote, and the choices that later builds keep. It is published with the site."""

    title: str = "Leaderboard"
    item_text: bool = True
    runs: Sequence[str] = ()
    """The last names of the runs folders."""
    base: Sequence[str] = ()
    """The short ids of the runs of the model that `--base` named."""
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The hashes that each file may have: several, if a build was cut short."""
    format: int = FORMAT


@dataclass(frozen=True)
class _RunsFolders:
    """Their whole paths, which are kept apart from the site so that they are never published."""

    paths: Sequence[str]
    format: int = FORMAT


def check_site(out: Path) -> SiteRecord:
    """The folder's record. Raises if the site would overwrite someone else's files."""
    if blocking := next((each for each in (out, *out.parents) if each.is_file()), None):
        raise InputError(f"{blocking} is a file. Name a folder for the site.")
    record = read_json(out / _RECORD, SiteRecord, FORMAT) if (out / _RECORD).exists() else SiteRecord()
    _refuse_foreign(out, ["index.html"], record)
    return record


def remembered_folders(out: Path, record: SiteRecord) -> list[Path]:
    """The runs folders of the last build. After a move or a clone, they are looked for beside the site."""
    stored = _folders_file(out)
    paths = [*map(Path, read_json(stored, _RunsFolders, FORMAT).paths)] if stored.exists() else []
    if [path.name for path in paths] != list(record.runs):
        paths = [out.resolve().parent / name for name in record.runs]
    found = [path for path in paths if run_folders(path) or (path / "manifest.json").is_file()]
    for path in paths:
        if path not in found:
            log.warning(
                "The site was last built with the runs in %s, which are no longer there and are left out. "
                "If they have moved, run `harness leaderboard --runs` with all the folders.",
                path,
            )
    return found


def publish(built: Path, out: Path, choices: SiteRecord, folders: Sequence[Path]) -> None:
    new = {path.relative_to(built).as_posix(): [digest(path)] for path in built.rglob("*") if path.is_file()}
    choices = replace(choices, runs=[folder.name for folder in folders])
    with locked(out / ".harness-site.lock", f"the site in {out}"):
        old = check_site(out)
        _refuse_foreign(out, new, old)
        both = {name: [*old.files.get(name, ()), *new.get(name, ())] for name in {*old.files, *new}}
        write_json(out / _RECORD, replace(choices, files=both))
        # If the cache folder is read-only, the next build looks for the runs beside the site.
        with suppress(OSError):
            write_json(_folders_file(out), _RunsFolders([*map(str, folders)]))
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


def _folders_file(out: Path) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("domain-harness") / "sites" / f"{fingerprint(str(out.resolve()))}.json"


def _place(source: Path, target: Path, draft: Path) -> None:
    """A move between disks is a copy, and half of one would look like somebody's edit to the next build."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        shutil.move(source, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_foreign(out: Path, names: Iterable[str], record: SiteRecord) -> None:
    for name in names:
        path = out / name
        if (path.exists() or path.is_symlink()) and not _is_ours(out, name, record):
            raise InputError(
                f"The site would replace {path}, which is not as harness wrote it. "
                "Move that file away, or name another folder."
            )


def _is_ours(out: Path, name: str, record: SiteRecord) -> bool:
    path, written = out / name, record.files.get(name, ())
    inside = path.resolve().is_relative_to(out.resolve()) and not path.is_symlink()
    if not (inside and path.is_file() and written):
        return False
    if digest(path) in written:
        return True
    # git's autocrlf changes the ends of lines, in either direction.
    unix = path.read_bytes().replace(b"\r\n", b"\n")
    return any(hashlib.sha256(each).hexdigest() in written for each in (unix, unix.replace(b"\n", b"\r\n")))
