"""`harness study`."""

import logging
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from harness import Comparison, Run, flags
from harness.reporting import failure_line
from harness.terminal import format_interval, format_p, format_value, print_json, print_line, print_table
from harness_plugins.studies import api

log = logging.getLogger(__name__)


@flags.command_for(api.study)
def study(
    file: Annotated[Path, Parameter(help="The study's YAML file.")],
    /,
    *,
    variables: Annotated[
        Sequence[str],
        Parameter(name="--set", show_default=False, help="name=value for one of its variables."),
    ] = (),
    json: flags.Json = False,
    **options: Any,
) -> int:
    """Make a study's data, train its stages, evaluate and judge its contestants, and build its report.

    The same command skips what is done, and goes on after a kill.
    """
    studied = api.study(file, variables=flags.pairs(variables, "--set"), **options)
    made = [run for each in studied.runs.values() for run in each.values()]
    if json:
        comparisons = [*_against_the_first(made).values()]
        print_json(vars(studied) | {"runs": [run.as_json() for run in made], "comparisons": comparisons})
    elif options.get("dry_run"):
        _print_plan(studied)
    else:
        _print_results(studied, made)
    for run in made:
        if not run.complete:
            log.warning("%s", failure_line(run))
    if studied.failed:
        log.warning("Failed sources, items and pairs: %d. The same command tries them again.", studied.failed)
    return int(bool(studied.failed))


def _print_plan(studied: api.StudyResult) -> None:
    print_line(studied.title)
    for part, steps in groupby(studied.plan, lambda each: each.part):
        print_line(f"\n{part}:")
        for each in steps:
            print_line(f"  {each.name}{f' ({each.size})' if each.size else ''}: {each.does}")
    print_line()
    if studied.unset:
        print_line(f"To run, it needs: {' '.join(f'--set {name}=...' for name in studied.unset)}")
    print_line("The file is in order. Nothing was run, and no model was opened.")


def _print_results(studied: api.StudyResult, runs: Sequence[Run]) -> None:
    changes, rows = _against_the_first(runs), []
    for task in dict.fromkeys(run.task for run in runs):
        for run in (each for each in runs if each.task == task):
            row = [task, run.model, run.summary.primary, "incomplete", ""]
            metric = next(
                (each for each in run.summary.definitions if each.name == run.summary.primary), None
            )
            if run.complete and metric and (estimate := run.metrics.get(metric.name)):
                row[2:] = [
                    metric.name,
                    format_value(estimate.value, metric),
                    format_interval(estimate, metric),
                ]
            if change := changes.get(run.id):
                row += [format_p(change.p), change.change if change.verdict == "unclear" else change.verdict]
            rows.append(row)
    columns = ["Task", "Contestant", "Metric", "Value", "95% confidence interval", "p", "Against the first"]
    print_table(columns, rows, studied.title)
    for each in studied.judgements:
        opinion = each.opinion
        counts = f"{opinion.wins} wins, {opinion.ties} ties, {opinion.losses} losses"
        print_line(f"{each.task}, {each.b} against {each.a}: {counts}; {opinion.verdict}.")
    print_line(f"Report: {studied.report}")


def _against_the_first(runs: Sequence[Run]) -> dict[str, Comparison]:
    """By run, the comparison with its task's first run on the primary metric."""
    from harness.comparison import against_baseline

    return {each.b: each for each in against_baseline(runs) if each.decides}
