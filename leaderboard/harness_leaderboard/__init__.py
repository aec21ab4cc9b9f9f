"""The leaderboard site. Every command imports this module, so the site's own code is imported on use."""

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
        from harness_leaderboard.publish import check_site

        # A folder that can't take the site is refused before any model loads.
        if self.site:
            check_site(Path(self.site))
        return contestants

    def finished(self, runs: Sequence["Run"], folder: Path) -> None:
        from harness_leaderboard.build import update_site

        if self.site:
            update_site(folder, self.site)


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {"leaderboard": Command("harness_leaderboard.command:command", "Build a static site from runs.")}


@hookimpl
def harness_functions() -> dict[str, str]:
    return {"leaderboard": "harness_leaderboard.build:leaderboard"}


@hookimpl
def harness_eval_options() -> dict[str, type[EvalOptions]]:
    return {"site": SiteOptions}
