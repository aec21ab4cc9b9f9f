"""`harness compare`, and the summary file and exit status that `eval` shares with it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness import flags
from harness.errors import InputError
from harness.files import replacing
from harness.store.run import DEFAULT_RUNS
from harness.terminal import print_json

if TYPE_CHECKING:
    from harness.comparison import Comparison

log = logging.getLogger(__name__)


@flags.command_for()
def command(
    *run: str,
    metric: str | None = None,
    margin: str | None = None,
    fail_if_worse: flags.Switch = False,
    summary: flags.Summary = None,
    details: flags.Switch = False,
    items: int | None = None,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> int:
    """Test each run against the first, item by item. The verdict is better, worse, equivalent or unclear.

    Args:
        run: A run's id, a unique prefix of it, or its folder. The first is the baseline.
            A model's name stands for its run of each task.
        metric: The metric that decides, in place of the task's primary one.
        margin: A difference within this is `equivalent`. In the metric's unit: 0.02, or 2% for a rate.
        fail_if_worse: Exit with 3 if a run is worse than the first. With --margin, exit with 3 unless any
            loss is shown to be smaller than the margin.
        details: Show every metric and its test for each pair, with items gained and lost.
        items: Like --details, with this many items gained and lost. --json lists them all.
    """
    from harness.comparison import compare, print_comparisons, print_details, regressions

    if items is not None and items < 0:
        raise InputError(f"--items is {items}. Give a number from 0 up.")
    comparisons = compare(*run, runs_dir=runs, metric=metric, margin=margin, every_task=fail_if_worse)
    if fail_if_worse:
        regressions(comparisons)  # A check that can't fail is refused before anything is printed.
    if json:
        print_json({"comparisons": comparisons})
    elif details or items is not None:
        print_details(comparisons, 10 if items is None else items)
    else:
        print_comparisons(comparisons, lost=2)
    return finish(comparisons, fail_if_worse, summary)


def finish(
    comparisons: Sequence["Comparison"], fail_if_worse: bool = False, summary: Path | None = None
) -> int:
    """Write the Markdown summary, and give the exit status of `--fail-if-worse`."""
    from harness.comparison import markdown_summary, regressions

    if summary:
        with replacing(summary) as file:
            file.write(markdown_summary(comparisons).encode())
    failing = regressions(comparisons) if fail_if_worse else []
    for each in failing:
        if each.verdict == "worse":
            finding = "is worse than"
        elif each.margin is None:
            finding = "has no verdict against"
        else:
            finding = "is not shown to be within the margin of"
        log.warning(
            "Failed: %s %s %s on %s (%s).", each.name_b, finding, each.name_a, each.title, each.metric
        )
    if any(each.verdict == "worse" or each.margin is not None for each in failing):
        return 3
    return 2 if failing else 0
