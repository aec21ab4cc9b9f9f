"""From the name that a user typed to the files that hold the table: local, bundled or on the hub."""

import os.path
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import harness.hub as hub
from harness.errors import InputError, unknown
from harness.tables.limits import check_bytes
from harness.tables.splits import choose_files
from harness.tables.text import no_such_file, read_text

_HUB_PREFIXES = ("hf://datasets/", "hf:/datasets/", "hf:")  # Path drops one slash of "hf://".
_BUNDLED = "bundled:"


@dataclass(frozen=True)
class Located:
    name: str
    files: dict[str, Path]
    """By the names that messages give them."""
    sheet: str | None = None


def data_path(source: str | Path) -> Path:
    """The local path that a name stands for, with `~` and `bundled:NAME` resolved. It need not exist."""
    if not str(source).startswith(_BUNDLED):
        return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on an unknown user)
    folder = Path(str(resources.files("harness_tasks") / "data"))
    bundled = {path.stem: path for path in folder.iterdir()}
    if (name := str(source).removeprefix(_BUNDLED)) not in bundled:
        raise unknown("bundled data", name, bundled)
    return bundled[name]


def locate(source: str | Path, split: str | None) -> Located:
    """Takes FILE, WORKBOOK:SHEET, bundled:NAME, and FOLDER or hf:NAME followed by [:CONFIG][:SPLIT]."""
    typed = str(source)
    if typed.startswith(("http://", "https://")):
        raise InputError(f"{typed} is a web address. Download the file, or write hf:NAME for a hub dataset.")
    spec = next((typed.removeprefix(each) for each in _HUB_PREFIXES if typed.startswith(each)), typed)
    if not spec:
        raise InputError("The data's name is empty. Give a file, a folder or hf:NAME.")
    parts = str(data_path(spec)).split(":")
    # A path may hold colons of its own, so the longest one that exists is meant.
    for count in range(len(parts), 0, -1):
        place, picks = ":".join(parts[:count]), parts[count:]
        if os.path.isdir(place):  # noqa: PTH112 (Path's raises on a name that is too long)
            return _in_folder(Path(place), picks, split)
        if os.path.exists(place):  # noqa: PTH110
            return Located(Path(place).name, {Path(place).name: Path(place)}, ":".join(picks) or None)
    if spec == typed:
        raise no_such_file(Path(parts[0] if len(parts[0]) > 1 else spec))
    dataset, *picks = spec.split(":")
    return Located(typed, _download(dataset, picks, split))


def _in_folder(folder: Path, picks: Sequence[str], split: str | None) -> Located:
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    card = _card(folder / "README.md") if "README.md" in files else ""
    chosen = choose_files(str(folder), files, card, picks, split)
    return Located(str(folder), {str(Path(folder.name, file)): folder / file for file in chosen})


def _download(dataset: str, picks: Sequence[str], split: str | None) -> dict[str, Path]:
    """The files of one split. We read them ourselves, as `datasets` turns 007 into 7 and NA into null."""
    name = f"hf:{dataset}"
    repo, _, revision = dataset.partition("@")
    commit, sizes = hub.list_files(repo, revision)

    def fetch(file: str) -> Path:
        return hub.download_file(repo, file, revision=commit, repo_type="dataset")

    card = _card(fetch("README.md")) if "README.md" in sizes else ""
    files = choose_files(name, list(sizes), card, picks, split)
    check_bytes(sum(sizes[file] for file in files), name)
    return {f"{name}/{file}": fetch(file) for file in files}


def _card(readme: Path) -> str:
    """Only a dataset card's YAML header is used, so prose in a code page does no harm."""
    return read_text(readme, encoding="latin-1")
