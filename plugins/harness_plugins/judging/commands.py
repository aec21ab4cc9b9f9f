"""`harness judge` and `harness rate`."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from harness import InputError, flags
from harness.comparison import calibrate, display_names
from harness.store import DEFAULT_RUNS, find_run
from harness.terminal import results_stream
from harness_plugins.judging import importing, server
from harness_plugins.judging.judge import judge as judge_runs
from harness_plugins.judging.printing import Names, report_judged, report_ratings
from harness_plugins.judging.run_pair import agreement, find_graded_run

log = logging.getLogger(__name__)


@flags.command_for(judge_runs)
def judge(
    a: str, b: str, /, *, judge: str, rubric: str | None = None, json: flags.Json = False, **options: Any
) -> int:
    """Have a model choose between two runs' answers, in both orders. The same command resumes."""
    judged = judge_runs(a, b, judge, rubric=rubric, **options)
    report_judged(judged, _names(a, b, options.get("runs", DEFAULT_RUNS)), json)
    return 1 if judged.opinion.failed else 0


@flags.command_for(server.rate, importing.import_ratings, without=("a", "b"))
def rate(
    *run: str,
    table: Annotated[Path | None, Parameter(name="--import")] = None,
    sides: tuple[str, str] | None = None,
    rubric: str | None = None,
    report: flags.Switch = False,
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Serve a page on which people rate answers blind. Ctrl-C stops it and prints the results.

    Args:
        run: Two runs, the baseline first, to choose the better answer. Or one run, to check its grader.
        table: Import a table with the columns id, rater, and winner or correct, and serve nothing.
        report: Print the results so far, and serve nothing. --json does so too.
    """
    serves = not (table or report or json)
    rater, runs = options.pop("rater", None), options.get("runs", DEFAULT_RUNS)
    if not table and (sides or rater):
        raise InputError("--sides and --rater describe an imported table. Add --import, or leave them out.")
    if not serves and (rubric or options.get("limit") is not None or options.get("port")):
        raise InputError("--rubric, --limit and --port apply only when the page is served. Leave them out.")
    if not table and len(run) not in (1, 2):
        raise InputError("Name the one or two runs to rate. `harness show` lists them.")
    if table:
        encoding = options.get("encoding")
        found = importing.import_ratings(
            table, *run, sides=sides or (), rater=rater, encoding=encoding, runs=runs
        )
    elif not serves:
        found = agreement(*run, runs=runs) if run[1:] else calibrate(find_graded_run(run[0], runs))
    else:
        with server.rate(*run, rubric=rubric, **options) as page:
            with suppress(KeyboardInterrupt):
                log.info("Open this address. Each rating is saved at once. Ctrl-C stops the page.")
                print(page.url, file=results_stream(), flush=True)
                page.wait()
            found = page.results()
    report_ratings(found, _names(run[0], run[1], runs) if run[1:] else None, json)


def _names(a: str, b: str, runs: str | Path) -> Names:
    return display_names(find_run(a, runs), find_run(b, runs))
