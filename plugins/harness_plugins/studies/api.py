"""`harness.study`. Each part that it calls skips what is done and resumes, so a study does too."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import harness
from harness import Contestant, InputError, Run
from harness.devices import choose_device, choose_dtype
from harness.errors import require_extra
from harness.statistics import Opinion
from harness.store import DEFAULT_RUNS, Lineage, locked
from harness.store.studies import Judged, write_study
from harness_leaderboard.build import update_site
from harness_leaderboard.publish import check_site
from harness_plugins.studies.data_steps import make_data
from harness_plugins.studies.dry_run import Step, outline
from harness_plugins.studies.reading import Study, read_study
from harness_plugins.studies.report import report_of
from harness_plugins.studies.schema import at
from harness_plugins.studies.stages import training_data
from harness_plugins.studies.validation import check_files, check_models

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JudgedPair:
    """A judge's opinion of contestant b against contestant a."""

    task: str
    a: str
    b: str
    opinion: Opinion


@dataclass(frozen=True)
class StudyResult:
    """After a dry run it has only the title, the plan and the variables that are still needed."""

    title: str
    plan: Sequence[Step]
    unset: Sequence[str] = ()
    report: Path | None = None
    """Its page in the site."""
    models: Mapping[str, Path] = field(default_factory=dict)
    """By stage."""
    runs: Mapping[str, Mapping[str, Run]] = field(default_factory=dict)
    """By contestant, then by task."""
    judgements: Sequence[JudgedPair] = ()
    failed: int = 0
    """Sources, items and judged pairs that failed. The same call tries them again."""


def study(
    file: str | Path,
    *,
    variables: Mapping[str, Any] = {},
    out: str | Path | None = None,
    runs: str | Path = DEFAULT_RUNS,
    site: str | Path = "site",
    dry_run: bool = False,
    overwrite: bool = False,
    encoding: str | None = None,
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
) -> StudyResult:
    """Run a study, doing only what is not done. The options are the command's, with `variables` for --set.

    Args:
        out: The folder for its data and models. By default studies/NAME.
        site: The folder of the site that gets its report.
        dry_run: Check the file and print the plan.
        overwrite: Replace data and models that were made with other settings.
    """
    file, runs, site = (Path(each).expanduser() for each in (file, runs, site))
    read = read_study(file, variables, None if out is None else Path(out), encoding)
    shared = {"dtype": dtype or read.dtype, "device": device, "base_url": base_url, "encoding": encoding}
    check_site(site)
    if runs.is_file():
        raise InputError(f"{runs} is a file. Give --runs a folder.")
    with at(file.name):
        choose_dtype(shared["dtype"], "cpu")
        later = ["hf:", *(str(step.out) for step in read.data), *(f"<{name}>" for name in read.unset)]
        found = StudyResult(read.title, outline(read, check_files(read, later)), read.unset)
        if dry_run:
            return found
        if read.unset:
            raise InputError(f"It needs your data. Add {' '.join(f'--set {n}=...' for n in read.unset)}")
        choose_device(device)
        if read.stages:
            require_extra("train", "trl", "peft", "datasets")
        with locked(read.folder / ".lock", f"the study in {read.folder}"):
            found = _run(read, found, shared, runs, overwrite)
    return replace(found, report=update_site(runs, site).studies[read.name])


def _run(read: Study, found: StudyResult, shared: dict[str, Any], runs: Path, overwrite: bool) -> StudyResult:
    failed = 0
    for step in read.data:
        log.info("Data: %s", step.name)
        with at(f"data: {step.name}"):
            failed += make_data(step, {**shared, "runs": runs}, overwrite)
    check_files(read, later=())
    check_models(read, shared, runs)
    lineages = dict(_train(read, shared, overwrite))
    done = _evaluate(read, shared, runs)
    verdicts = list(_judge(read, done, shared, runs))
    write_study(runs, report_of(read, done, lineages))
    failed += sum(run.summary.failed for each in done.values() for run in each.values())
    failed += sum(each.opinion.failed for each in verdicts)
    models = {stage.name: stage.out for stage in read.stages}
    return replace(found, models=models, runs=done, judgements=verdicts, failed=failed)


def _train(read: Study, shared: Mapping[str, Any], overwrite: bool) -> Iterator[tuple[str, Lineage]]:
    for number, stage in enumerate(read.stages, 1):
        log.info("Stage %d of %d: %s", number, len(read.stages), stage.name)
        with at(f"stages: {stage.name}"):
            trained = harness.train(
                stage.method,
                stage.model,
                out=stage.out,
                overwrite=overwrite,
                device=shared["device"],
                model_options=stage.model_options,
                **{"dtype": shared["dtype"], **stage.options, **training_data(stage, read.tasks)},
            )
        if trained.reused:
            log.info("It is trained already.")
        yield stage.name, trained.lineage


def _evaluate(read: Study, shared: Mapping[str, Any], runs: Path) -> dict[str, dict[str, Run]]:
    """Contestants with the same tasks go together, so that LoRAs share their base."""
    alike: dict[tuple[str, ...], list[Contestant]] = defaultdict(list)
    for name, each in read.contestants.items():
        alike[read.tasks_of[name]].append(each)
    done: dict[str, dict[str, Run]] = {name: {} for name in read.contestants}
    for tasks, contestants in alike.items():
        if tasks:
            log.info("Evaluating %s", ", ".join(each.name for each in contestants))
            made = harness.evaluate(
                [read.tasks[name].entry for name in tasks], contestants, runs=runs, **shared
            )
            for (name, task), run in zip(
                ((c.name, t) for c in contestants for t in tasks), made, strict=True
            ):
                done[name][task] = run
    return done


def _judge(
    read: Study, done: Mapping[str, Mapping[str, Run]], shared: Mapping[str, Any], runs: Path
) -> Iterator[JudgedPair]:
    for each in read.comparisons:
        if not isinstance(each.table, Judged):
            continue
        task, (first, *others) = each.table.task, each.table.entrants
        for name in others:
            a, b = done[first][task], done[name][task]
            if not (a.complete and b.complete):
                log.warning(
                    "%s against %s is not judged, since a run of %s is incomplete.", name, first, task
                )
                continue
            log.info("Judging %s against %s", name, first)
            with at(f"comparisons: {each.table.title}"):
                judged = harness.judge(a, b, runs=runs, **{**shared, **each.judge})
            yield JudgedPair(task, first, name, judged.opinion)
