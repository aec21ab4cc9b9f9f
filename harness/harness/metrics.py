"""A metric is data, stored with each run, so that one piece of code gives every interval and test."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Metric:
    """A function of per-item statistics. Items that lack them are left out of it."""

    name: str
    better: Literal["higher", "lower", "neither"] = "higher"
    formula: str = "mean"
    """The registered formula that turns the items' summed statistics into the value."""
    of: str = ""
    """The score or statistics that it reads, if not those of its own name."""
    over_groups: bool = False
    """Take the unweighted mean of each group's value, in place of pooling the items."""
    bounds: tuple[float | None, float | None] = (0.0, 1.0)
    """The values it can take."""
    per_item: bool = True
    """False where items only repeat a value found for all of them, which allows no interval or test."""
    percent: bool = field(default=True, compare=False)
    """False for a value from 0 to 1 that is no share of anything, such as a distance."""
    pass_mark: float | None = field(default=None, compare=False)
    """An item that scores less counts as wrong."""
    unreliable: str = field(default="", compare=False)
    """Why no verdict may rest on it in this run, as when its grader failed the controls."""

    @property
    def is_rate(self) -> bool:
        """Whether it is shown in percent, and its differences in points."""
        return self.percent and self.bounds == (0, 1)

    def is_wrong(self, score: float | None) -> bool:
        """Whether an item with this score counts as wrong."""
        if score is None:
            return False
        return score < self.pass_mark if self.pass_mark is not None else score == (self.better == "lower")

    @property
    def source(self) -> str:
        return self.of or self.name


NO_ANSWER = Metric("no_answer", better="lower")


@dataclass(frozen=True)
class Estimate:
    """A metric's value over `n` items, with its 95% confidence interval if it has one."""

    value: float
    low: float | None
    high: float | None
    n: int
