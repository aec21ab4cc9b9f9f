"""The leaderboard site. Every command imports this module, so it only registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness import Command, Contestant, EvalOptions, hookimpl

if TYPE_CHECKING:
    from harness import Run


@dataclass(frozen=True)
class SiteOptions(EvalOptions):
    site: Path | None = None
    """Build the leaderboard of the whole runs folder here, once the runs are done."""

    def contestants(self, contestants: Sequence[Contestant]) -> Sequence[Contestant]:
        from harness_leaderboard.publishing import check_folder

        # A folder that can't take the site is refused before any model loads.
        if self.site:
            check_folder(Path(self.site))
        return contestants

    def finished(self, runs: Sequence["Run"], folder: Path) -> None:
        from harness_leaderboard.building import leaderboard

        if self.site:
            leaderboard(folder, self.site)


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {"leaderboard": Command("harness_leaderboard.command:command", "Build a static site from runs.")}


@hookimpl
def harness_functions() -> dict[str, str]:
    return {"leaderboard": "harness_leaderboard.building:leaderboard"}


@hookimpl
def harness_eval_options() -> dict[str, type[EvalOptions]]:
    return {"site": SiteOptions}
