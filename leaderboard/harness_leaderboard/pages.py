"""What each page shows, and the templates that lay it out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import ascii_uppercase

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from harness import Contestant, Report, Run
from harness.comparison import Contest, contests
from harness.store.studies import StudyReport
from harness_leaderboard import figures
from harness_leaderboard.board import FUZZY, STRICT, Board, BoardCell, Standing
from harness_leaderboard.curves import curve
from harness_leaderboard.items import items_link
from harness_leaderboard.names import NameParts, distinct_names
from harness_leaderboard.privacy import Redactor, last_name, public_id, public_message, public_spec
from harness_leaderboard.publish import SiteRecord
from harness_leaderboard.rows import BoardRow, model_names
from harness_leaderboard.study import study_page, study_view

_PACKAGE = "harness_leaderboard"
_BREAKS = re.compile(r"(?<=[/_:])")
"""Where a long name may go on to the next line."""
_MATRIX_SIZE = 40
"""A matrix grows with the square of its side, and a larger one can't be read anyway."""
_COUNTS = {
    "failed": "failed",
    "no_answer": "no answer",
    "cut_short": "reached max_tokens",
    "shots_dropped": "shots dropped",
    "passages_dropped": "passages dropped",
    "corrected": "corrected by a person",
}


@dataclass(frozen=True)
class NamedContest:
    """What judges and raters said of two runs, with the names under which it is published."""

    contest: Contest
    task: str
    a: str
    b: str
    cells: Sequence[BoardCell]
    """Both runs' places on the leaderboard, if they share a column; else none."""
    names: Mapping[str, str]
    """Of its judges and raters."""


def render_pages(
    board: Board,
    item_views: Mapping[Standing, dict[str, object]],
    studies: Sequence[StudyReport],
    judged: Sequence[Contest],
    record: SiteRecord,
    redactor: Redactor,
) -> Iterator[tuple[str, bytes]]:
    templates = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Compiling the templates is a fifth of a small build. They are cached by their contents.
        bytecode_cache=FileSystemBytecodeCache(),
    )
    templates.globals |= {
        "board": board,
        "site": record,
        "contests": [_named(each, board, redactor) for each in judged],
        "studies": {study_page(report, redactor): report for report in studies},
        "Axis": figures.Axis,
        "RATE": figures.RATE,
        "items_link": items_link,
        "letter": _letter,
        "shades": _shades,
    }
    templates.filters |= {
        "public": redactor.text,
        "message": public_message,
        "pieces": _BREAKS.split,
        "value": figures.value,
        "interval": figures.interval,
        "difference": figures.difference,
        "difference_interval": figures.difference_interval,
        "p_value": figures.p_value,
        "cell": figures.cell,
        "counted": figures.counted,
    }

    def page(template: str, view: dict[str, object]) -> bytes:
        return templates.get_template(template).render(view).encode(errors="replace")

    yield "index.html", page("overview.html", {})
    for standing in board.standings:
        yield standing.column.page, page("task.html", _task_view(standing, board, redactor))
        if standing.with_items:
            yield standing.column.items_page, page("items.html", item_views[standing])
    for row in board.rows:
        yield row.page, page("model.html", _model_view(row, board, redactor))
    if judged:
        yield "judged.html", page("judged.html", {})
    for report in studies:
        yield study_page(report, redactor), page("study.html", study_view(report, board, redactor))
    for asset in (files(_PACKAGE) / "assets").iterdir():
        yield f"assets/{asset.name}", asset.read_bytes()


def board_contests(folders: Sequence[Path], board: Board, studies: Sequence[StudyReport]) -> list[Contest]:
    """One for each two runs, from all the folders, with the baseline first in whatever order it was rated."""
    pairs = [
        (cell.column, base, cell.row)
        for standing in board.standings
        for cell in standing.cells.values()
        for base in board.relations.baselines(cell.row, cell.column)
    ]
    known = {(base.runs[column].id, row.runs[column].id) for column, base, row in pairs}
    in_studies = {
        (first, entrant.runs.get(task, ""))
        for report in studies
        for entrant in report.entrants[1:]
        for task, first in report.entrants[0].runs.items()
    }
    return contests(folders, board.runs.values(), known | in_studies)


def _task_view(standing: Standing, board: Board, redactor: Redactor) -> dict[str, object]:
    cells, metric, relations = list(standing.cells.values()), standing.column.metric, board.relations
    scored = [each for each in cells if each.run.finished and each.run.metrics]
    grouped = [each for each in scored if each.run.summary.groups]
    groups = {
        name: (redactor.group(each.run, name), estimates[metric.name].n)
        for each in reversed(grouped)
        for name, estimates in each.run.summary.groups.items()
        if metric.name in estimates
    }
    metrics = {one.name: one for each in scored for one in each.run.summary.definitions}
    return {
        "standing": standing,
        "column": standing.column,
        "metric": metric,
        "facts": _task_facts(standing, redactor),
        "cells": cells,
        "axis": figures.Axis.around(each.estimate for each in cells),
        "unreliable": sorted(
            {one.unreliable for each in scored for one in each.run.summary.definitions} - {""}
        ),
        "matrix": standing.ranked[:_MATRIX_SIZE],
        "grouped": grouped,
        # Numbered groups are in the order of their numbers, which gives nothing of their names away.
        "groups": dict(sorted(groups.items(), key=lambda each: figures.natural_order(each[1][0]))),
        "matched": [each for each in standing.with_items if {FUZZY, STRICT} <= each.run.metrics.keys()],
        "matching": (FUZZY, STRICT),
        "scored": scored,
        "metrics": list(metrics.values()),
        "curves": [found for rows in relations.trainings if (found := curve(rows[0], standing, relations))],
    }


def _task_facts(standing: Standing, redactor: Redactor) -> dict[str, str]:
    """What all of the column's runs have in common."""
    tasks = [each.run.manifest.task for each in standing.cells.values()]
    first, *others = (
        {
            "shots": task.shots or None,
            **task.options,
            "data": None,
            "scorers": [scorer.name for scorer in task.scorers],
        }
        for task in tasks
    )
    shared = {name: each for name, each in first.items() if all(one.get(name) == each for one in others)}
    metric = standing.column.metric
    return {
        "items": f"{standing.column.task.n:,}",
        "metric": metric.name + ("" if metric.better == "neither" else f", {metric.better} is better"),
        **{name: each for name, each in redactor.settings(shared).items() if each},
    }


def _model_view(row: BoardRow, board: Board, redactor: Redactor) -> dict[str, object]:
    standings = [each for each in board.standings if row in each.cells]
    cells = [each.cells[row] for each in standings]
    return {
        "row": row,
        "settings": _model_facts(row, cells, redactor),
        "cells": cells,
        "changes": [
            (cell, standing.cells[base], change)
            for cell, standing in zip(cells, standings, strict=True)
            for base, change in cell.changes.items()
        ],
        "runs": {each: _run_facts(each.run, redactor) for each in cells},
        "curves": [found for each in standings if (found := curve(row, each, board.relations))],
    }


def _model_facts(row: BoardRow, cells: Sequence[BoardCell], redactor: Redactor) -> dict[str, str]:
    model, profile = row.model, row.model.profile
    styles = {each.run.summary.style for each in cells if each.run.finished}
    prices = profile.prices
    facts = {
        "model": model_names([Contestant(model.spec, name=model.spec, profile=profile)])[0],
        "revision": profile.revision[:12],
        "model backend": model.adapter + (f" ({public_message(model.origin)})" if model.origin else ""),
        "fine-tuned from": public_spec(profile.base),
        "training output": last_name(profile.series),
        "step": "" if profile.step is None else f"{profile.step:,}",
        "prompt style": ", ".join(sorted(filter(None, styles))),
        **redactor.settings({**profile.settings, **model.additions, **row.variant}),
        "price of a million tokens": f"{prices.input:g} in, {prices.output:g} out" if prices else "",
    }
    return {name: each for name, each in facts.items() if each}


def _run_facts(run: Run, redactor: Redactor) -> dict[str, str]:
    task = run.manifest.task
    facts = {"run": public_id(run), "date": run.manifest.created[:10], "items": f"{task.n:,}"}
    if run.finished:
        counts = {label: getattr(run.summary, name) for name, label in _COUNTS.items()}
        facts |= {label: f"{count:,}" for label, count in counts.items() if count}
    return facts | redactor.settings({"shots": task.shots or None, **task.options})


def _named(contest: Contest, board: Board, redactor: Redactor) -> NamedContest:
    def side(name: str) -> str:
        return str(row.name) if (row := board.relations.row_of(name)) else redactor.text(name)

    cells = [board.cells[name] for name in (contest.a, contest.b) if name in board.cells]
    paired = len(cells) == 2 and cells[0].column is cells[1].column
    judges = [each.name for each in contest.judges]
    texts = dict(zip(judges, model_names([Contestant(name, name=name) for name in judges]), strict=True))
    texts |= {each.name: redactor.rater(each.name) for each in contest.raters}
    texts |= {contest.panel.name: contest.panel.name} if contest.panel else {}
    names = distinct_names([NameParts(text, name, {}) for name, text in texts.items()])
    return NamedContest(
        contest,
        str(cells[0].column.name) if paired else redactor.text(contest.task),
        side(contest.a),
        side(contest.b),
        cells if paired else [],
        dict(zip(texts, map(str, names), strict=True)),
    )


def _letter(number: int) -> str:
    """A to Z and then AA onward, from 1. Numbers in the matrix would be read as ranks."""
    rest, last = divmod(number - 1, 26)
    return (_letter(rest) if rest else "") + ascii_uppercase[last]


def _shades(report: Report) -> Sequence[Sequence[float]]:
    """For a confusion matrix, each count's share of its row. Other tables are not shaded."""
    rows = [row[1:] for row in report.rows]
    counts = [[each for each in row if isinstance(each, int)] for row in rows]
    square = len(rows) > 1 and all(row and row[0] in report.columns for row in report.rows)
    if not square or counts != [list(row) for row in rows]:
        return [[0.0] * len(row) for row in report.rows]
    return [[0.0, *(round(each / (sum(row) or 1), 2) for each in row)] for row in counts]
