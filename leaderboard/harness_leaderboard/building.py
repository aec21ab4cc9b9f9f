"""`harness.leaderboard`: from runs folders to a site."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import InputError
from harness.garbage_collection import without_full_collections
from harness.store import DEFAULT_RUNS
from harness.store.studies import read_study, study_files
from harness_leaderboard.board import Board
from harness_leaderboard.columns import columns_of
from harness_leaderboard.competitors import Competitor, competitors_of
from harness_leaderboard.downloads import write_downloads
from harness_leaderboard.item_data import item_scripts
from harness_leaderboard.lineage import Family
from harness_leaderboard.pages.rendering import render_pages
from harness_leaderboard.pages.study import study_page
from harness_leaderboard.privacy import hide_own_keys
from harness_leaderboard.publishing import check_folder, publish
from harness_leaderboard.reading import read_runs, readable
from harness_leaderboard.standings import standing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Site:
    index: Path
    studies: Mapping[str, Path]
    """The page of each study's report, by the study's name."""
    models: int
    tasks: int
    runs: int


def leaderboard(
    runs: str | Path | Sequence[str | Path] = DEFAULT_RUNS,
    out: str | Path = "site",
    *,
    title: str | None = None,
    base: str | None = None,
    item_text: bool | None = None,
) -> Site:
    """Build the site of one or more runs folders. `title` and `item_text` default to the last build's."""
    folders = [Path(each) for each in ([runs] if isinstance(runs, str | Path) else runs)]
    if not folders:
        raise InputError("No runs folder is named. Give one with --runs.")
    out = Path(out)
    last = check_folder(out)
    choices = replace(
        last, title=title or last.title, item_text=last.item_text if item_text is None else item_text
    )
    stored = read_runs(folders)
    columns = columns_of(stored)
    competitors = competitors_of(columns)
    family = Family(competitors, base)
    reports = readable(read_study, (path for folder in folders for path in study_files(folder)))
    studies = {report.name: report for report in reports}
    with TemporaryDirectory() as scratch, without_full_collections():
        built, standings = Path(scratch), []
        for column in columns:
            # Only one column's items are in memory at a time.
            entered = {each: each.runs[column] for each in competitors if column in each.runs}
            items = {each: run.items() if run.finished else [] for each, run in entered.items()}
            standings.append(standing(column, items, family))
            _write(built, item_scripts(column, items, choices.item_text))
        board = Board(
            standings, family, {run.id: run for run in sorted(stored, key=lambda run: run.complete)}
        )
        _write(built, render_pages(board, list(studies.values()), folders, choices))
        write_downloads(board, built / "downloads")
        hide_own_keys(built)
        publish(built, out, choices)
    _explain_names(competitors)
    pages = {name: out / study_page(report) for name, report in studies.items()}
    site = Site(out / "index.html", pages, len(competitors), len(columns), len(board.results))
    log.info("The site is ready%s: %s", "" if choices.item_text else ", without item text", site.index)
    return site


def _write(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _explain_names(competitors: Sequence[Competitor]) -> None:
    """The site can't say which folder a namesake came from, so its author is told."""
    places = Counter(text for text, _ in {(each.name.text, each.record.spec) for each in competitors})
    for each in competitors:
        if places[each.name.text] > 1:
            log.info("%s is shown as %s.", each.record.spec, each.name)
