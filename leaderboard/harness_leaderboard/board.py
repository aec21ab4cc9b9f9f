"""The leaderboard's figures: each run's rank, its paired verdicts, and its change from its baselines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from harness import Estimate, InputError, Metric, Run
from harness.comparison import (
    Calibration,
    Comparison,
    Scored,
    all_pairs,
    calibrate,
    compare_items,
    why_incomparable,
    why_unranked,
)
from harness.store import ScoredItem
from harness_leaderboard.columns import BoardColumn, has_items
from harness_leaderboard.rows import BoardRow, Relations

FUZZY, STRICT = "accuracy", "substring"
ColumnItems = Mapping[BoardRow, Sequence[ScoredItem]]


@dataclass(frozen=True, eq=False)
class BoardCell:
    """One model's run of one task."""

    row: BoardRow
    column: BoardColumn
    rank: int | None = None
    """The best rank that it may have: one more than the number of runs that are clearly better."""
    worst_rank: int | None = None
    """The worst: the number of ranked runs, less those that are clearly worse."""
    changes: Mapping[BoardRow, Comparison] = field(default_factory=dict)
    """Against each of its baselines."""
    calibration: Calibration | None = None
    """Where people have labelled a sample of its answers."""
    cut_by_default: int = 0
    """Replies that the default `max_tokens` cut short. No verdict or rank is given that they could change."""
    only_fuzzy: int = 0
    only_strict: int = 0
    """Items that one kind of matching accepts and the other does not."""

    @property
    def run(self) -> Run:
        return self.row.runs[self.column]

    @cached_property
    def estimate(self) -> Estimate | None:
        return self.run.metrics.get(self.column.metric.name) if self.run.finished else None

    @cached_property
    def state(self) -> Literal["complete", "unranked", "imported", "incomplete", "unfinished"]:
        if not has_items(self.run):
            return "imported" if self.run.finished else "unfinished"
        return "incomplete" if self.run.summary.failed else "unranked" if self.why_unranked else "complete"

    @cached_property
    def why_unranked(self) -> str:
        return why_unranked(self.run) or ""

    @property
    def has_items(self) -> bool:
        return self.state not in ("imported", "unfinished")


@dataclass(frozen=True, eq=False)
class Standing:
    """A column's results."""

    column: BoardColumn
    cells: Mapping[BoardRow, BoardCell]
    """The best first, and those that can't be ranked last."""
    ranked: Sequence[BoardCell]
    differences: Sequence[Sequence[float | None]]
    verdicts: Sequence[Sequence[str]]
    """[a][b] is b against a, in the order of `ranked`."""

    @cached_property
    def with_items(self) -> list[BoardCell]:
        return [each for each in self.cells.values() if each.has_items]

    def verdict(self, a: int, b: int) -> str:
        """With the margin that `eval` was given for these two, if any."""
        one, other = self.ranked[a], self.ranked[b]
        change = other.changes.get(one.row) or one.changes.get(other.row)
        return "equivalent" if change and change.verdict == "equivalent" else self.verdicts[a][b]


@dataclass(frozen=True)
class Board:
    standings: Sequence[Standing]
    relations: Relations
    runs: Mapping[str, Run]
    """By id, with the reruns that are not shown."""

    @cached_property
    def widest(self) -> Standing:
        return max(self.standings, key=lambda each: len(each.ranked))

    @cached_property
    def rows(self) -> list[BoardRow]:
        """In their order on the task that most of them ran. No average is taken over tasks."""
        return list(dict.fromkeys(row for each in (self.widest, *self.standings) for row in each.cells))

    @cached_property
    def cells(self) -> dict[str, BoardCell]:
        """By the id of the run shown, and of each rerun that it hides."""
        return {
            run.id: cell
            for standing in self.standings
            for cell in standing.cells.values()
            for run in cell.row.reruns
            if run in cell.column.runs
        }


def standing_of(column: BoardColumn, items: ColumnItems, relations: Relations) -> Standing:
    sides = {row: Scored.of(row.runs[column], own) for row, own in items.items() if own}
    cells = sorted((_cell(row, column, items[row], sides, relations) for row in items), key=_order)
    ranked = [each for each in cells if each.state == "complete" and each.estimate]
    pairs = all_pairs(column.metric, [sides[each.row] for each in ranked])
    if column.metric.better != "neither":
        ranked = [
            replace(cell, rank=1 + others.count("better"), worst_rank=len(ranked) - others.count("worse"))
            for cell, others in zip(ranked, pairs.verdict, strict=True)
        ]
    by_row = {each.row: each for each in (*cells, *ranked)}
    return Standing(column, by_row, ranked, pairs.difference, pairs.verdict)


def compare_runs(
    metric: Metric, runs: tuple[Run, Run], a: Scored, b: Scored, *, with_wilcoxon: bool = False
) -> Comparison | None:
    """As the terminal compared them. The items that changed are dropped, as they would fill the memory."""
    first, second = runs
    if why_incomparable(first, second):
        return None
    decides = second.manifest.baseline == first.id and metric.name == second.summary.primary
    margin = second.manifest.margin if decides else None
    try:
        change = compare_items(metric, a, b, margin, with_wilcoxon=with_wilcoxon)
    except InputError:  # The margin was given for another primary metric, before a rescore.
        change = compare_items(metric, a, b, with_wilcoxon=with_wilcoxon)
    return change and replace(change, changed=())


def _cell(
    row: BoardRow,
    column: BoardColumn,
    items: Sequence[ScoredItem],
    sides: Mapping[BoardRow, Scored],
    relations: Relations,
) -> BoardCell:
    if row not in sides:
        return BoardCell(row, column)
    run = row.runs[column]
    changes = {
        base: change
        for base in relations.baselines(row, column)
        if base in sides
        and (change := compare_runs(column.metric, (base.runs[column], run), sides[base], sides[row]))
    }
    matched = Counter((item.scores.get(FUZZY), item.scores.get(STRICT)) for item in items)
    return BoardCell(
        row,
        column,
        changes=changes,
        calibration=calibrate(run) if sides[row].labels else None,
        cut_by_default=run.summary.cut_short if sides[row].default_budget else 0,
        only_fuzzy=matched[1, 0],
        only_strict=matched[0, 1],
    )


def _order(cell: BoardCell) -> tuple[object, ...]:
    sign = 1 if cell.column.metric.better == "lower" else -1
    value = sign * cell.estimate.value if cell.estimate else 0
    return cell.estimate is None, cell.state != "complete", cell.state, value, str(cell.row.name)
