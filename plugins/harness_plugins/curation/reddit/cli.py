"""`harness curate reddit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from harness import flags
from harness.terminal import print_json, print_line, print_table
from harness_plugins.curation.reddit import Curated, NothingLeftError, curate_reddit

curate = App(help="Turn a forum's dumps into training data.", version_flags=())


@curate.command
@flags.command_for(curate_reddit, without=["subreddits"])
def reddit(
    *dump: Path,
    out: Path,
    subreddit: Annotated[Sequence[str], Parameter(consume_multiple=True, show_default=False)] = (),
    split: tuple[float, float, float] = (70, 15, 15),
    json: flags.Json = False,
    **options: Any,
) -> int:
    """Write SFT rows and DPO pairs from Pushshift or Arctic Shift dumps.

    Args:
        dump: Files of submissions and of comments, compressed or not, in any order.
        subreddit: Keep only these subreddits.
    """
    report = print_json if json else _print_curated
    try:
        curated = curate_reddit(*dump, out=out, subreddits=subreddit, split=split, **options)
    except NothingLeftError as error:
        report(error.curated)
        raise
    report(curated)
    return 1 if curated.failed else 0


def _print_curated(curated: Curated) -> None:
    for rows in ("submissions", "comments"):
        steps = [step for step in curated.steps if step.rows == rows]
        print_table(
            [rows.title(), "Removed", "Left"],
            ([step.filter, f"{step.removed:,}" if step.removed else "", f"{step.left:,}"] for step in steps),
        )
    if curated.rows:
        kinds = ("sft", "dpo", "answers")
        print_table(
            ["Split", "Threads", "SFT rows", "DPO pairs", "Answers"],
            (
                [split, f"{threads:,}", *(f"{curated.rows.get(f'{kind}/{split}', 0):,}" for kind in kinds)]
                for split, threads in curated.threads.items()
            ),
        )
        print_line(f"Written to {curated.folder}.")
    for note in curated.notes:
        print_line(note)
