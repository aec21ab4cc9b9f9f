"""A study's report. It names runs and holds no scores, so the site shows what the runs hold today."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.files import fingerprint
from harness.scoring import Report
from harness.store.jsonfiles import read_json, write_json

FORMAT = 1
_FOLDER = "studies"


@dataclass(frozen=True)
class Entrant:
    """A contestant of a study, with its runs."""

    name: str
    runs: Mapping[str, str]
    """Its run ids, by the study's own name for each task."""
    description: str = ""


@dataclass(frozen=True)
class Measure:
    """One metric of one task."""

    task: str
    """A key of `Entrant.runs`."""
    metric: str = ""
    """By default the task's primary one."""
    group: str = ""
    """Only the items with this group or tag."""
    title: str = ""


class _Table(Struct, frozen=True, kw_only=True, tag_field="kind"):
    title: str
    entrants: Sequence[str] = ()
    """Their names, in order; by default all of the study's. The first is the baseline."""
    note: str = ""


class Scores(_Table, frozen=True, tag="scores"):
    """Entrants by measures, with intervals, and paired verdicts against the baseline."""

    measures: Sequence[Measure]
    wilcoxon: bool = False
    """Give the signed-rank test's p too."""


class Balance(_Table, frozen=True, tag="balance"):
    """What each entrant gained on the baseline in the domain, beside what it forgot outside it."""

    domain: Sequence[Measure]
    general: Sequence[Measure]


class Grid(_Table, frozen=True, tag="grid"):
    """Each question's score, with a column for each entrant, such as rounds of tuning."""

    measure: Measure
    marks: Mapping[str, str] = {}
    """By item id, the entrant whose cell is marked."""
    mark_means: str = ""
    """For the legend, such as "the round that taught the answer"."""


class Usage(_Table, frozen=True, tag="usage"):
    """Tokens, cost and time on one task."""

    task: str


class Judged(_Table, frozen=True, tag="judged"):
    """The stored judgements and ratings among the entrants' runs of one task."""

    task: str


class Reports(_Table, frozen=True, tag="reports"):
    """Tables of the study's own. They are published even where item text is left out."""

    reports: Sequence[Report]


StudyTable = Scores | Balance | Grid | Usage | Judged | Reports


@dataclass(frozen=True)
class Section:
    title: str
    prose: str = ""
    """Plain text. A blank line starts a paragraph."""
    tables: Sequence[StudyTable] = ()


@dataclass(frozen=True)
class StudyReport:
    name: str
    """A later report of the same name replaces this one."""
    title: str
    entrants: Sequence[Entrant]
    sections: Sequence[Section]
    prose: str = ""
    format: int = FORMAT


def write_study(runs: str | Path, report: StudyReport) -> None:
    write_json(Path(runs) / _FOLDER / f"{fingerprint(report.name)[:10]}.json", report)


def study_files(runs: str | Path) -> list[Path]:
    return sorted((Path(runs) / _FOLDER).glob("*.json"))


def read_study(path: Path) -> StudyReport:
    return read_json(path, StudyReport, FORMAT)
