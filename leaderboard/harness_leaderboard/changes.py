"""`harness.compare` on one metric, and on items that are in memory already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness import Comparison, InputError, Run, compare
from harness.comparison import obstacle
from harness.store import ScoredItem, Summary


@dataclass(frozen=True, eq=False)
class Narrowed(Run):
    """A run as if it had only this metric and these items."""

    whole: Run
    metric: str
    kept: Sequence[ScoredItem]

    @classmethod
    def of(cls, run: Run, metric: str, kept: Sequence[ScoredItem]) -> "Narrowed":
        return cls(run.folder, run, metric, kept)

    @cached_property
    def finished(self) -> bool:
        return self.whole.finished

    @cached_property
    def summary(self) -> Summary:
        whole = self.whole.summary
        return replace(whole, definitions=[each for each in whole.definitions if each.name == self.metric])

    def items(self, *, wrong: bool = False, failed: bool = False) -> list[ScoredItem]:
        return list(self.kept)


def changes(base: Narrowed, others: Sequence[Narrowed]) -> dict[Narrowed, Comparison]:
    """Each run against the base, corrected together. One that can't be compared is left out."""
    usable = [each for each in others if base.kept and each.kept and not obstacle(base, each)]
    try:
        found = compare(base, *usable, metric=base.metric) if usable else []
    except InputError:
        # Some run lacks the metric, or counts other tokens. The rest still get their verdicts.
        rest = [each for each in usable if len(usable) > 1 and changes(base, [each])]
        return changes(base, rest)
    return {run: replace(each, changed=()) for run, each in zip(usable, found, strict=True)}
