"""The page of a study's report. Its figures are computed here, from the runs that it names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness import Comparison, Estimate, Metric, Run
from harness.store import ScoredItem, studies
from harness.store.studies import Entrant, Measure, StudyReport, StudyTable
from harness_leaderboard.board import Board
from harness_leaderboard.changes import Narrowed, changes
from harness_leaderboard.columns import definitions, primary_metric
from harness_leaderboard.figures import Axis
from harness_leaderboard.item_data import question_of
from harness_leaderboard.naming import slug
from harness_leaderboard.privacy import public_text
from harness_leaderboard.standings import Result


@dataclass(frozen=True)
class Row:
    """An entrant on one task."""

    entrant: Entrant
    run: Run | None
    result: Result | None
    """Its place on the leaderboard, unless a rerun has taken that."""


@dataclass(frozen=True)
class Measured:
    """One column of a study's table, with a member of each list for each entrant."""

    title: str
    metric: Metric
    rows: Sequence[Row]
    estimates: Sequence[Estimate | None]
    changes: Sequence[Comparison | None]
    """Against the first."""

    @property
    def reach(self) -> float:
        """The farthest that any interval lies from no change."""
        return max(
            (abs(end or 0) for c in self.changes if c for end in (c.difference, c.low, c.high)), default=0
        )


@dataclass(frozen=True)
class GridRow:
    label: str
    question: str
    scores: Sequence[float | None]
    marked: str | None


def study_page(report: StudyReport) -> str:
    return f"study-{slug(public_text(report.title), report.name)}.html"


def view(report: StudyReport, board: Board, item_text: bool) -> dict[str, object]:
    tables = _Tables(report, board, item_text)
    sections = [(section, [tables.view(table) for table in section.tables]) for section in report.sections]
    homes = {
        each.name: next(
            (board.results[run].competitor for run in each.runs.values() if run in board.results), None
        )
        for each in report.entrants
    }
    return {"report": report, "sections": sections, "homes": homes}


class _Tables:
    def __init__(self, report: StudyReport, board: Board, item_text: bool) -> None:
        self._entrants = {each.name: each for each in report.entrants}
        self._board, self._item_text = board, item_text
        self._measured: dict[tuple[Measure, tuple[str, ...]], Measured] = {}
        self._items: dict[Run, list[ScoredItem]] = {}

    def view(self, table: StudyTable) -> dict[str, object]:
        entrants = [self._entrants.get(name, Entrant(name, {})) for name in table.entrants or self._entrants]
        shown: dict[str, object] = {"table": table, "kind": type(table).__name__, "entrants": entrants}
        match table:
            case studies.Scores():
                shown["columns"] = [self._measure(each, entrants) for each in table.measures]
            case studies.Balance():
                shown["domain"] = [self._measure(each, entrants) for each in table.domain]
                shown["general"] = [self._measure(each, entrants) for each in table.general]
            case studies.Grid():
                shown["column"] = column = self._measure(table.measure, entrants)
                shown["rows"] = rows = self._grid(column, table.measure.group, table.marks)
                shown["axis"] = Axis.over(score for row in rows for score in row.scores)
            case studies.Usage():
                shown["rows"] = self._rows(table.task, entrants)
            case studies.Judged():
                shown["names"] = {each.runs.get(table.task): each.name for each in entrants}
        return shown

    def _rows(self, task: str, entrants: Sequence[Entrant]) -> list[Row]:
        ids = [each.runs.get(task, "") for each in entrants]
        return [
            Row(each, self._board.runs.get(name), self._board.results.get(name))
            for each, name in zip(entrants, ids, strict=True)
        ]

    def _items_of(self, run: Run | None, group: str) -> list[ScoredItem]:
        if run is None or not run.finished:
            return []
        if run not in self._items:
            self._items[run] = run.items()
        return [item for item in self._items[run] if not group or group in (item.group, *item.tags)]

    def _measure(self, measure: Measure, entrants: Sequence[Entrant]) -> Measured:
        key = (measure, tuple(each.name for each in entrants))
        if key not in self._measured:
            rows = self._rows(measure.task, entrants)
            runs = [row.run for row in rows if row.run]
            name = measure.metric or (primary_metric(runs[0]).name if runs else "")
            metric = next(
                (each for run in runs for each in definitions(run) if each.name == name), Metric(name)
            )
            parts = [
                Narrowed.of(row.run, name, self._items_of(row.run, measure.group)) if row.run else None
                for row in rows
            ]
            found = changes(parts[0], [*filter(None, parts[1:])]) if parts and parts[0] else {}
            self._measured[key] = Measured(
                measure.title or ": ".join(filter(None, (measure.task, measure.group))),
                metric,
                rows,
                [_estimate(row.run, name, measure.group) for row in rows],
                [found.get(part) if part else None for part in parts],
            )
        return self._measured[key]

    def _grid(self, column: Measured, group: str, marks: Mapping[str, str]) -> list[GridRow]:
        runs = [{item.id: item for item in self._items_of(row.run, group)} for row in column.rows]
        questions = {name: item for items in runs for name, item in items.items()}
        return [
            GridRow(
                public_text(name) if self._item_text else str(number),
                f"{question_of(item)} {item.answer_start}" if self._item_text else "",
                [items[name].scores.get(column.metric.source) if name in items else None for items in runs],
                marks.get(name),
            )
            for number, (name, item) in enumerate(questions.items(), 1)
        ]


def _estimate(run: Run | None, metric: str, group: str) -> Estimate | None:
    if run is None or not run.finished:
        return None
    return (run.summary.groups.get(group, {}) if group else run.metrics).get(metric)
