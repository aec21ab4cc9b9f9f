"""The page of a study's report. Its figures are computed here, from the runs that it names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness import Estimate, Metric, Run
from harness.comparison import Comparison, Scored, item_scores
from harness.store import ScoredItem, studies
from harness.store.studies import Entrant, Measure, StudyReport, StudyTable
from harness_leaderboard.board import Board, BoardCell, compare_runs
from harness_leaderboard.columns import definitions, primary_metric
from harness_leaderboard.figures import Axis
from harness_leaderboard.items import question_of
from harness_leaderboard.names import slug
from harness_leaderboard.privacy import Redactor


@dataclass(frozen=True)
class StudyRun:
    """One of the study's models on one task."""

    name: str
    run: Run | None
    cell: BoardCell | None


@dataclass(frozen=True)
class StudyColumn:
    """A column of a study's table. Each list has a member for each model."""

    title: str
    metric: Metric
    group: str
    """As it is published."""
    rows: Sequence[StudyRun]
    estimates: Sequence[Estimate | None]
    changes: Sequence[Comparison | None]
    """Against the first."""

    @property
    def extent(self) -> float:
        """The farthest that any confidence interval lies from no change."""
        ends = (end for each in self.changes if each for end in (each.difference, each.low, each.high))
        return max((abs(end or 0) for end in ends), default=0)


@dataclass(frozen=True)
class GridRow:
    label: str
    question: str
    scores: Sequence[float | None]
    marked: str | None


def study_page(report: StudyReport, redactor: Redactor) -> str:
    return f"study-{slug(redactor.text(report.title), report.name)}.html"


def study_view(report: StudyReport, board: Board, redactor: Redactor) -> dict[str, object]:
    tables = _StudyTables(report, board, redactor)
    sections = [(section, [tables.view(table) for table in section.tables]) for section in report.sections]
    homes = {
        each.name: next(filter(None, map(board.relations.row_of, each.runs.values())), None)
        for each in report.entrants
    }
    return {"report": report, "sections": sections, "homes": homes}


class _StudyTables:
    def __init__(self, report: StudyReport, board: Board, redactor: Redactor) -> None:
        self._entrants = {each.name: each for each in report.entrants}
        self._board, self._redactor = board, redactor
        self._columns: dict[tuple[Measure, tuple[str, ...]], StudyColumn] = {}
        self._items: dict[Run, list[ScoredItem]] = {}

    def view(self, table: StudyTable) -> dict[str, object]:
        entrants = [self._entrants.get(name, Entrant(name, {})) for name in table.entrants or self._entrants]
        shown: dict[str, object] = {"table": table, "kind": table.__struct_config__.tag, "entrants": entrants}
        match table:
            case studies.Scores():
                shown["columns"] = [self._column(each, entrants) for each in table.measures]
            case studies.Balance():
                shown["domain"] = [self._column(each, entrants) for each in table.domain]
                shown["general"] = [self._column(each, entrants) for each in table.general]
            case studies.Grid():
                shown["column"] = column = self._column(table.measure, entrants)
                shown["rows"] = rows = self._grid(column, table.measure.group, table.marks)
                shown["axis"] = Axis.over(score for row in rows for score in row.scores)
            case studies.Usage():
                shown["rows"] = self._rows(table.task, entrants)
            case studies.Judged():
                shown["names"] = {each.runs.get(table.task): each.name for each in entrants}
        return shown

    def _rows(self, task: str, entrants: Sequence[Entrant]) -> list[StudyRun]:
        ids = {each.name: each.runs.get(task, "") for each in entrants}
        return [
            StudyRun(name, self._board.runs.get(run), self._board.cells.get(run)) for name, run in ids.items()
        ]

    def _items_of(self, run: Run | None) -> list[ScoredItem]:
        if run is None or not run.finished:
            return []
        if run not in self._items:
            self._items[run] = run.items()
        return self._items[run]

    def _column(self, measure: Measure, entrants: Sequence[Entrant]) -> StudyColumn:
        key = (measure, tuple(each.name for each in entrants))
        if key not in self._columns:
            rows = self._rows(measure.task, entrants)
            runs = [row.run for row in rows if row.run]
            name = measure.metric or (primary_metric(runs[0]).name if runs else "")
            defined = (each for run in runs for each in definitions(run) if each.name == name)
            metric = next(defined, Metric(name))
            group = self._redactor.group(runs[0], measure.group) if measure.group and runs else ""
            self._columns[key] = StudyColumn(
                measure.title or ": ".join(filter(None, (measure.task, group))),
                metric,
                group,
                rows,
                [_estimate(row.run, name, measure.group) for row in rows],
                [None, *(self._change(rows[0].run, row.run, metric, measure.group) for row in rows[1:])],
            )
        return self._columns[key]

    def _change(self, a: Run | None, b: Run | None, metric: Metric, group: str) -> Comparison | None:
        if not (a and b and a.finished and b.finished):
            return None
        first, second = (Scored.of(run, self._items_of(run), group) for run in (a, b))
        return compare_runs(metric, (a, b), first, second, with_wilcoxon=True)

    def _grid(self, column: StudyColumn, group: str, marks: Mapping[str, str]) -> list[GridRow]:
        runs = [
            [item for item in self._items_of(row.run) if not group or group in (item.group, *item.tags)]
            for row in column.rows
        ]
        scores = [item_scores(column.metric, items) for items in runs]
        questions = {item.id: item for items in runs for item in items}
        item_text = self._redactor.item_text
        return [
            GridRow(
                self._redactor.text(name) if item_text else str(number),
                f"{question_of(item)} {item.answer_start}" if item_text else "",
                [each.get(name) for each in scores],
                marks.get(name),
            )
            for number, (name, item) in enumerate(questions.items(), 1)
        ]


def _estimate(run: Run | None, metric: str, group: str) -> Estimate | None:
    if run is None or not run.finished:
        return None
    return (run.summary.groups.get(group, {}) if group else run.metrics).get(metric)
