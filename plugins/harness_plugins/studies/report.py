"""The report that a study stores. The site computes its figures from the runs that it names."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from harness import Report, Run, Table
from harness.store import Lineage
from harness.store.studies import Entrant, Grid, Reports, Section, StudyReport, StudyTable
from harness_leaderboard.privacy import public_spec
from harness_plugins.corpus.sources import meant_by
from harness_plugins.studies.data_steps import sources_by_name
from harness_plugins.studies.reading import PlannedSection, Study

_TRAINING = ("Stage", "Method", "From", "Rows", "Tokens learnt an epoch", "Steps", "First loss", "Last loss")


def report_of(
    study: Study, runs: Mapping[str, Mapping[str, Run]], lineages: Mapping[str, Lineage]
) -> StudyReport:
    entrants = [
        Entrant(
            name,
            {task: run.id for task, run in runs[name].items()},
            study.descriptions[name] or public_spec(each.spec),
        )
        for name, each in study.contestants.items()
    ]
    sections = [Section(each.table.title, each.text, [_table(each, study)]) for each in study.comparisons]
    if lineages:
        sections.append(Section("Training", "", [Reports(title="", reports=[_training(study, lineages)])]))
    return StudyReport(study.name, study.title, entrants, sections, study.text)


def _table(comparison: PlannedSection, study: Study) -> StudyTable:
    table = comparison.table
    if not (isinstance(table, Grid) and comparison.taught_by):
        return table
    marks = _teachers(study, table.measure.task, comparison.taught_by)
    return replace(table, marks=marks, mark_means="the round that taught the question's source")


def _teachers(study: Study, task: str, rounds: Sequence[str]) -> dict[str, str]:
    """By item, the first round that trained on the document in its column `source`."""
    marks: dict[str, str] = {}
    items = study.tasks[task].build().task.items
    for name in rounds:
        stage = study.rounds[name]
        tables = [Table(each) for each in stage.tables["data"] if isinstance(each, str)]
        rows = [row for table in tables for row in table.rows(optional=["source", "title"])]
        known = sources_by_name({row.text("source"): row.text("title") for row in rows})
        for item in items:
            if meant_by(item.source, known):
                marks.setdefault(item.id, name)
    return marks


def _training(study: Study, lineages: Mapping[str, Lineage]) -> Report:
    rows: list[list[str | int | float | None]] = []
    for stage in study.stages:
        lineage = lineages[stage.name]
        parent = public_spec(stage.model)
        sizes = [lineage.counts.get("rows"), lineage.counts.get("tokens"), lineage.steps]
        rows.append([stage.name, stage.method, parent, *sizes, *lineage.losses[:1], *lineage.losses[-1:]])
    return Report("Stages", _TRAINING, rows)
