"""What a comparison returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.metrics import Metric
from harness.statistics.verdicts import Change, Verdict


@dataclass(frozen=True, slots=True)
class ChangedItem:
    """An item that the two runs score differently."""

    id: str
    question: str
    expected: Sequence[str]
    output_a: str | None
    output_b: str | None
    score_a: float
    score_b: float


@dataclass(frozen=True)
class Comparison:
    """Run b against run a on one metric, over the `n` items that have it in both."""

    a: str
    b: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    """The 95% interval leaves out 0 exactly when `p` is below 0.05. It is None where none can be had."""
    p: float
    """After Holm's correction for the number of runs set against a."""
    test: str
    verdict: Verdict
    change: Change
    """The verdict without its judgement, which is all there is to say where neither side is better."""
    p_unadjusted: float
    task: str
    model_a: str
    model_b: str
    value_a: float
    value_b: float
    n: int
    definition: Metric
    decides: bool
    """Whether it is the task's primary metric, or the one that was asked for in its place."""
    wilcoxon_statistic: float | None
    wilcoxon_p: float | None
    """Only for continuous scores that differ somewhere. It is not adjusted and gives no verdict."""
    detectable: float | None
    """Where the change is unclear: the smallest true difference that would show four times in five."""
    items_needed: int | None
    """Where the change is unclear: about how many more items would make `needed_for` detectable."""
    needed_for: float | None
    gained: Sequence[str]
    lost: Sequence[str]
    """The ids of items that got better and worse (or rose and fell), the largest change first."""
    changed: Sequence[ChangedItem]
    """Those items with both outputs, for the metric that decides."""
    notes: Sequence[str] = ()
    """What else differs between the runs, and should be known when reading the verdict."""

    @property
    def too_few(self) -> bool:
        """Whether even the largest difference that there can be might not have shown."""
        low, high = self.definition.bounds
        return low is not None and high is not None and (self.detectable or 0) >= high - low
