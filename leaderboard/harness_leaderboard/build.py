"""`harness.leaderboard`: from runs folders to a site."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from harness import InputError, Run
from harness.comparison import contests
from harness.errors import unknown
from harness.garbage_collection import without_full_collections
from harness.store import DEFAULT_RUNS, run_folders
from harness.store.studies import read_study, study_files
from harness_leaderboard.board import Board, standing_of
from harness_leaderboard.columns import columns_of, has_items
from harness_leaderboard.downloads import write_downloads
from harness_leaderboard.items import item_scripts, items_view
from harness_leaderboard.pages import board_contests, render_pages
from harness_leaderboard.privacy import Redactor, hide_own_keys, public_id
from harness_leaderboard.publish import check_site, publish, remembered_folders
from harness_leaderboard.rows import BoardRow, Relations, rows_of
from harness_leaderboard.study import study_page

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Site:
    index: Path
    studies: Mapping[str, Path]
    """The page of each study's report, by the study's name."""
    models: int
    tasks: int
    runs: int


def leaderboard(
    runs: str | Path | Sequence[str | Path] | None = None,
    out: str | Path = "site",
    *,
    title: str | None = None,
    base: str | None = None,
    item_text: bool | None = None,
) -> Site:
    """Build a static site of results, which opens from disk and from any web host.

    An option that is left out keeps the value that it had in the last build of this site.

    Args:
        runs: The folder of runs, ./runs at first. Give several to merge them.
        out: The site's folder. Files there that an earlier build did not write are left alone.
        title: The site's heading.
        base: The baseline of models that record no base model of their own. "" forgets it.
        item_text: --no-item-text publishes only scores and settings, for a private test set.
    """
    out = Path(out)
    last = check_site(out)
    if runs is None:
        runs = remembered_folders(out, last) or [DEFAULT_RUNS]
    given = [Path(each) for each in ([runs] if isinstance(runs, str | Path) else runs)]
    stored = _read_runs(given)
    folders = list(dict.fromkeys(each.resolve() for each in given))
    redactor = Redactor(stored, last.item_text if item_text is None else item_text)
    columns = columns_of(stored, redactor)
    rows = rows_of(columns, redactor)
    chosen = _chosen_base(rows, base, last.base)
    relations = Relations(rows, chosen)
    base_runs = sorted({public_id(run) for row in chosen for run in row.reruns})
    record = replace(last, title=title or last.title, item_text=redactor.item_text, base=base_runs)
    reports = _readable(read_study, (path for folder in folders for path in study_files(folder)))
    studies = list({report.name: report for report in reports}.values())
    with TemporaryDirectory() as scratch, without_full_collections():
        built, item_views = Path(scratch), {}
        for column in columns:
            # Only one column's items are in memory at a time.
            entered = {row: row.runs[column] for row in rows if column in row.runs}
            items = {row: run.items() if run.finished else [] for row, run in entered.items()}
            standing = standing_of(column, items, relations)
            item_views[standing] = items_view(standing, items)
            _write(built, item_scripts(column, items, redactor))
        by_id = {run.id: run for run in sorted(stored, key=lambda run: run.complete)}
        board = Board(list(item_views), relations, by_id)
        judged = board_contests(list(_readable(_with_verdicts, folders)), board, studies)
        _write(built, render_pages(board, item_views, studies, judged, record, redactor))
        write_downloads(board, built, redactor)
        hide_own_keys(built)
        publish(built, out, record, folders)
    pages = {report.name: out / study_page(report, redactor) for report in studies}
    site = Site(out / "index.html", pages, len(rows), len(columns), sum(len(row.runs) for row in rows))
    log.info("The site is ready%s: %s", "" if record.item_text else ", without item text", site.index)
    return site


def update_site(runs: str | Path, out: str | Path) -> Site:
    """Build the site again, with this runs folder beside those that it already shows."""
    return leaderboard([*remembered_folders(Path(out), check_site(Path(out))), runs], out)


def _chosen_base(rows: Sequence[BoardRow], name: str | None, last: Sequence[str]) -> list[BoardRow]:
    if name is None:
        found = [row for row in rows if any(public_id(run) in last for run in row.reruns)]
        if last and not found:
            log.warning("The site's --base model has no runs here any more. Name another with --base.")
        return found
    found = [row for row in rows if name and row.answers_to(name)]
    if name and not found:
        raise unknown("model", name, (str(row.name) for row in rows), "--base")
    return found


def _read_runs(folders: Sequence[Path]) -> list[Run]:
    """Oldest first."""
    if not folders:
        raise InputError("No runs folder is named. Give one with --runs.")
    found: dict[Path, None] = {}
    for folder in folders:
        inside = [folder] if (folder / "manifest.json").is_file() else run_folders(folder)
        if not inside:
            raise InputError(
                f"{folder} holds no runs. Make some with `harness eval`, or name their folder with --runs."
            )
        found |= dict.fromkeys(each.resolve() for each in inside)
    if not (runs := list(_readable(_read_run, found))):
        raise InputError("No run can be read. Restore them, or run `harness eval` again.")
    return sorted(runs, key=lambda run: (run.manifest.created, run.id))


def _read_run(folder: Path) -> Run:
    run = Run(folder)
    task = run.manifest.task
    expected = run.summary.n if run.finished else task.n
    if has_items(run) and (lines := (folder / "items.jsonl").read_bytes().count(b"\n")) != expected:
        raise InputError(f"{folder} has {lines} of its {expected} items. Repair it with `harness rescore`.")
    return run


def _with_verdicts(folder: Path) -> Path:
    """The folder, once its judgements and ratings are known to be readable."""
    contests(folder, runs=())
    return folder


def _readable(read: Callable[[Path], T], paths: Iterable[Path]) -> Iterator[T]:
    """Skips damaged files with a warning, so that the rest is still published."""
    for path in paths:
        try:
            yield read(path)
        except (InputError, OSError) as error:
            log.warning("Left out of the site: %s", error)


def _write(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
