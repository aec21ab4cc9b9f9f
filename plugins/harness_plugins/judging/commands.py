"""`harness judge` and `harness rate`. They import their work on use, so that `--help` is quick."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import harness
from harness import InputError, flags
from harness.store import DEFAULT_RUNS
from harness.terminal import results_stream

log = logging.getLogger(__name__)

Rubric = Annotated[str | None, Parameter(help="Your own criteria: a text file, or a sentence in quotes.")]
Limit = Annotated[int | None, Parameter(help="Use only the first N items.")]


def judge(
    a: str,
    b: str,
    /,
    *,
    judge: str,
    rubric: Rubric = None,
    method: Literal["auto", "likelihood", "reply"] = "auto",
    max_tokens: int = 1024,
    limit: Limit = None,
    model_option: flags.ModelOptions = (),
    dtype: flags.Dtype = None,
    device: flags.Device = None,
    base_url: flags.BaseUrl = None,
    runs: flags.Runs = DEFAULT_RUNS,
    fresh: flags.Switch = False,
    json: flags.Json = False,
) -> int:
    """Have a model choose between two runs' answers, in both orders. The same command resumes.

    Args:
        a: The baseline: a run's id, a unique start of it, its folder, or its model's name.
        b: The run whose wins and losses are counted.
        judge: A folder or hub name, openai:NAME or vllm:NAME.
        method: Take the likeliest verdict, or read a written one. auto is likelihood where there is any.
        max_tokens: The longest written reply.
        fresh: Ignore the judge's stored outputs.
    """
    from harness_plugins.judging.printing import report_judged

    judged = harness.judge(
        a,
        b,
        judge,
        rubric=rubric,
        method=method,
        max_tokens=max_tokens,
        limit=limit,
        model_options=flags.pairs(model_option, "-M"),
        dtype=dtype,
        device=device,
        base_url=base_url,
        runs=runs,
        fresh=fresh,
    )
    report_judged(judged, json)
    return 1 if judged.opinion.failed else 0


def rate(
    *run: str,
    table: Annotated[Path | None, Parameter(name="--import")] = None,
    sides: tuple[str, str] | None = None,
    rater: str | None = None,
    report: flags.Switch = False,
    rubric: Rubric = None,
    limit: Limit = None,
    port: int = 0,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> None:
    """Serve a page for rating two runs' answers blind. Ctrl-C stops it and prints the results.

    Args:
        run: Two runs, the baseline first. --import also works with none.
        table: Import ratings from a table with the columns id, rater and winner, and serve nothing.
        sides: What the imported table calls the first and the second run.
        rater: Whose ratings are imported, if the table has no such column. By default the file's name.
        report: Print the results so far, and serve nothing. --json does so too.
        port: The page's port on 127.0.0.1. 0 is any free one.
    """
    from harness_plugins.judging.printing import report_contest

    serves = not (table or report or json)
    if not table and (sides or rater):
        raise InputError("--sides and --rater describe an imported table. Add --import, or leave them out.")
    if not serves and (rubric or limit is not None or port):
        raise InputError("--rubric, --limit and --port set up the page, which this doesn't serve. Drop them.")
    if not table and len(run) != 2:
        raise InputError("Name the two runs to rate. `harness show` lists them.")
    if table:
        contest = harness.import_ratings(table, *run, sides=sides or (), rater=rater, runs=runs)
    elif not serves:
        contest = harness.agreement(*run, runs=runs)
    else:
        with harness.rate(*run, rubric=rubric, limit=limit, port=port, runs=runs) as page:
            with suppress(KeyboardInterrupt):
                log.info("Open this address. Each rating is saved at once. Ctrl-C stops the page.")
                print(page.url, file=results_stream(), flush=True)
                page.wait()
            contest = page.results()
    report_contest(contest, json)
