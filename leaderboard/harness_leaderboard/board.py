"""All results: competitors by columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness import Run
from harness_leaderboard.competitors import Competitor
from harness_leaderboard.lineage import Family
from harness_leaderboard.standings import Result, Standing


@dataclass(frozen=True)
class Board:
    standings: Sequence[Standing]
    family: Family
    runs: Mapping[str, Run]
    """By id, with the reruns that are not shown."""

    @cached_property
    def widest(self) -> Standing:
        return max(self.standings, key=lambda each: len(each.paired))

    @cached_property
    def competitors(self) -> list[Competitor]:
        """In their order on the task that most of them ran. No average is taken over tasks."""
        return list(dict.fromkeys(each for one in (self.widest, *self.standings) for each in one.results))

    @cached_property
    def results(self) -> dict[str, Result]:
        """By run id."""
        return {each.run.id: each for standing in self.standings for each in standing.results.values()}
