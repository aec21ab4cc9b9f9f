"""Everything about a column that takes its items: ranks, paired verdicts, and changes from each base."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from harness import Comparison, Estimate, Run
from harness.statistics import Pairs, all_pairs
from harness.store import ScoredItem
from harness_leaderboard.changes import Narrowed, changes
from harness_leaderboard.columns import Column, has_items
from harness_leaderboard.competitors import Competitor
from harness_leaderboard.lineage import Family

FUZZY, STRICT = "accuracy", "substring"
State = Literal["complete", "imported", "incomplete", "unfinished"]
Items = Mapping[Competitor, Sequence[ScoredItem]]


@dataclass(frozen=True, eq=False)
class Result:
    """A cell of the leaderboard."""

    competitor: Competitor
    column: Column
    rank: int | None = None
    """One more than the number of runs that are clearly better."""
    tied: bool = False
    base: Competitor | None = None
    change: Comparison | None = None
    only_fuzzy: int = 0
    only_strict: int = 0
    """Items that one kind of matching accepts and the other does not."""

    @property
    def run(self) -> Run:
        return self.competitor.runs[self.column]

    @cached_property
    def estimate(self) -> Estimate | None:
        return self.run.metrics.get(self.column.metric.name) if self.run.finished else None

    @cached_property
    def state(self) -> State:
        if not has_items(self.run):
            return "imported" if self.run.finished else "unfinished"
        return "complete" if self.run.complete else "incomplete"


@dataclass(frozen=True, eq=False)
class Standing:
    column: Column
    results: Mapping[Competitor, Result]
    """The best first, and those that can't be paired last."""
    paired: Sequence[Result]
    pairs: Pairs
    """In the order of `paired`."""

    @cached_property
    def with_items(self) -> list[Result]:
        return [each for each in self.results.values() if each.state in ("complete", "incomplete")]


def standing(column: Column, items: Items, family: Family) -> Standing:
    metric = column.metric
    results = sorted((_result(each, column, items, family) for each in items), key=_order)
    paired = [each for each in results if each.state == "complete" and each.estimate]
    pairs = all_pairs(metric, [items[each.competitor] for each in paired])
    if metric.better != "neither":
        ranks = [1 + verdicts.count("better") for verdicts in pairs.verdict]
        sharing = Counter(ranks)
        paired = [
            replace(each, rank=rank, tied=sharing[rank] > 1) for each, rank in zip(paired, ranks, strict=True)
        ]
    by_competitor = {each.competitor: each for each in (*results, *paired)}
    return Standing(column, by_competitor, paired, pairs)


def _result(competitor: Competitor, column: Column, items: Items, family: Family) -> Result:
    change = None
    if base := family.base(competitor, column):
        before, after = (
            Narrowed.of(each.runs[column], column.metric.name, items[each]) for each in (base, competitor)
        )
        change = changes(before, [after]).get(after)
    verdicts = Counter((item.scores.get(FUZZY), item.scores.get(STRICT)) for item in items[competitor])
    return Result(
        competitor, column, base=base, change=change, only_fuzzy=verdicts[1, 0], only_strict=verdicts[0, 1]
    )


def _order(result: Result) -> tuple[object, ...]:
    sign = 1 if result.column.metric.better == "lower" else -1
    value = sign * result.estimate.value if result.estimate else 0
    return (
        result.estimate is None,
        result.state != "complete",
        result.state,
        value,
        str(result.competitor.name),
    )
