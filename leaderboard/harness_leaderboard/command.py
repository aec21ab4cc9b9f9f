"""`harness leaderboard`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness import flags
from harness.store import DEFAULT_RUNS
from harness.terminal import print_json


def command(
    *,
    out: Path = Path("site"),
    runs: Annotated[list[Path] | None, Parameter(consume_multiple=1)] = None,
    title: str | None = None,
    base: str | None = None,
    item_text: Annotated[bool | None, Parameter(show_default=False)] = None,
    json: flags.Json = False,
) -> None:
    """Build a static site of results, which opens from disk and from any web host.

    Args:
        out: The site's folder. Files there that an earlier build did not write are left alone.
        runs: The folder of runs, ./runs by default. Give several to merge them.
        title: The site's heading.
        base: The model to set others against, where they record no base of their own.
        item_text: --no-item-text leaves out questions, answers and outputs, for a private test set.
            The folder remembers that until you give --item-text.
    """
    from harness_leaderboard.building import leaderboard

    site = leaderboard(runs or DEFAULT_RUNS, out, title=title, base=base, item_text=item_text)
    if json:
        print_json({"site": site})
