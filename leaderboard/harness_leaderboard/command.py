"""`harness leaderboard`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from harness import flags
from harness.terminal import print_json
from harness_leaderboard.build import leaderboard


@flags.command_for(leaderboard)
def command(
    *,
    out: Path = Path("site"),
    runs: Annotated[list[Path] | None, Parameter(consume_multiple=1)] = None,
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Build a static site of results. An option that is left out keeps its value from the last build."""
    site = leaderboard(runs, out, **options)
    if json:
        print_json({"site": site})
