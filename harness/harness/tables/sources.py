"""From what the user typed to the files that hold the table."""

import os.path
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.tables.layout import choose_files
from harness.tables.text import no_such_file, read_text


@dataclass(frozen=True)
class Located:
    name: str
    files: dict[str, Path]
    """By the names that messages give them."""
    sheet: str | None = None


def locate(source: str | Path, split: str | None) -> Located:
    """Takes FILE, WORKBOOK:SHEET, and FOLDER or hf:NAME followed by [:CONFIG][:SPLIT]."""
    typed = str(source)
    if typed.startswith(("http://", "https://")):
        raise InputError(f"{typed} is a web address. Download the file, or write hf:NAME for a hub dataset.")
    # A source that passed through Path has lost one slash of "hf://".
    spec = next(
        (typed.removeprefix(p) for p in ("hf://datasets/", "hf:/datasets/", "hf:") if typed.startswith(p)),
        typed,
    )
    if not spec:
        raise InputError("The data's name is empty. Give a file, a folder or hf:NAME.")
    parts = os.path.expanduser(spec).split(":")  # noqa: PTH111 (Path's raises on an unknown user)
    # A path may hold colons of its own, so the longest one that exists is meant.
    for count in range(len(parts), 0, -1):
        place, picks = ":".join(parts[:count]), parts[count:]
        if os.path.isdir(place):  # noqa: PTH112 (Path's raises on a name that is too long)
            return _in_folder(Path(place), picks, split)
        if os.path.exists(place):  # noqa: PTH110
            return Located(Path(place).name, {Path(place).name: Path(place)}, ":".join(picks) or None)
    if spec == typed:
        raise no_such_file(Path(parts[0] if len(parts[0]) > 1 else spec))
    from harness.tables.hub import download

    files = download(parts[0], parts[1:], split)
    return Located(typed, {f"hf:{parts[0]}/{file}": path for file, path in files.items()})


def _in_folder(folder: Path, picks: list[str], split: str | None) -> Located:
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    card = read_text(folder / "README.md") if "README.md" in files else ""
    chosen = choose_files(str(folder), files, card, picks, split)
    return Located(str(folder), {str(Path(folder.name, file)): folder / file for file in chosen})
