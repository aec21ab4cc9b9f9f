"""`harness correct`."""

from typing import Literal

from harness import flags
from harness.reporting import report
from harness.rescoring import correct
from harness.store.run import DEFAULT_RUNS


def command(
    run: str,
    item: str,
    verdict: Literal["right", "wrong", "undo"],
    /,
    *,
    by: str = "",
    note: str = "",
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> int:
    """Overrule the verdict on one item. The correction is marked, and survives rescoring.

    Args:
        run: A run's id, a unique start of it, its folder, or its model's name.
        item: The item's id.
        verdict: What the answer really is, or undo to take a correction back.
        by: Your name.
        note: Why.
    """
    right = None if verdict == "undo" else verdict == "right"
    done = correct(run, item, right, by=by, note=note, runs=runs)
    return report([done], json)
