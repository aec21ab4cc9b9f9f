"""`harness correct`."""

from typing import Any, Literal

from harness import flags
from harness.reporting import report
from harness.rescoring import correct


@flags.command_for(correct, without=["right"])
def command(
    run: str,
    item: str,
    verdict: Literal["right", "wrong", "undo"],
    /,
    *,
    json: flags.Json = False,
    **options: Any,
) -> int:
    """Mark one item's answer right or wrong by hand. The correction is recorded, and survives rescoring.

    Args:
        run: A run's id, a unique prefix of it, its folder, or its model's name.
        item: The item's id.
        verdict: What the answer really is, or undo to take a correction back.
        by: Your name, stored with the correction.
        note: The reason, stored with the correction.
    """
    right = None if verdict == "undo" else verdict == "right"
    done = correct(run, item, right, **options)
    return report([done], json)
