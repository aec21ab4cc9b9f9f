"""The page of one column."""

from collections.abc import Sequence
from string import ascii_uppercase

from harness import Report
from harness_leaderboard.board import Board
from harness_leaderboard.curves import curve
from harness_leaderboard.figures import Axis
from harness_leaderboard.privacy import public_settings, public_text
from harness_leaderboard.standings import FUZZY, STRICT, Standing

MATRIX_SIZE = 40
"""A matrix grows with the square of its side, and a larger one can't be read anyway."""


def view(standing: Standing, board: Board) -> dict[str, object]:
    results = list(standing.results.values())
    scored = [each for each in results if each.run.finished and each.run.metrics]
    grouped = [each for each in scored if each.run.summary.groups]
    metric = standing.column.metric
    groups = {
        name: estimates[metric.name].n
        for each in reversed(grouped)
        for name, estimates in each.run.summary.groups.items()
        if metric.name in estimates
    }
    matched = [each for each in standing.with_items if {FUZZY, STRICT} <= each.run.metrics.keys()]
    metrics = {one.name: one for each in scored for one in each.run.summary.definitions}
    return {
        "standing": standing,
        "column": standing.column,
        "metric": metric,
        "facts": _facts(standing),
        "results": results,
        "axis": Axis.around(each.estimate for each in results),
        "matrix": standing.paired[:MATRIX_SIZE],
        "grouped": grouped,
        "groups": dict(sorted(groups.items())),
        "matched": matched,
        "matching": (FUZZY, STRICT),
        "scored": scored,
        "metrics": list(metrics.values()),
        "curves": [
            found for series in board.family.series if (found := curve(series[0], standing, board.family))
        ],
    }


def letter(number: int) -> str:
    """A to Z and then AA onward, from 1. Numbers in the matrix would be read as ranks."""
    rest, last = divmod(number - 1, 26)
    return (letter(rest) if rest else "") + ascii_uppercase[last]


def shades(report: Report) -> Sequence[Sequence[float]]:
    """For a confusion matrix, each count's share of its row. Other tables are not shaded."""
    rows = [row[1:] for row in report.rows]
    counts = [[each for each in row if isinstance(each, int)] for row in rows]
    square = len(rows) > 1 and all(row and row[0] in report.columns for row in report.rows)
    if not square or counts != [list(row) for row in rows]:
        return [[0.0] * len(row) for row in report.rows]
    return [[0.0, *(round(each / (sum(row) or 1), 2) for each in row)] for row in counts]


def _facts(standing: Standing) -> dict[str, str]:
    """What all of the column's runs have in common."""
    tasks = [each.run.manifest.task for each in standing.results.values()]
    first, *others = (
        public_settings({"shots": task.shots or None, **task.options, "data": None})
        | {"scorers": ", ".join(public_text(scorer.name) for scorer in task.scorers)}
        for task in tasks
    )
    metric = standing.column.metric
    return {
        "items": f"{standing.column.task.n:,}",
        "metric": metric.name + ("" if metric.better == "neither" else f", {metric.better} is better"),
        **{
            name: each
            for name, each in first.items()
            if each and all(one.get(name) == each for one in others)
        },
    }
