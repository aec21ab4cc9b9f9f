"""What a comparison returns, and how it reads in words and in a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from harness.metrics import Metric
from harness.statistics.paired import Change, Verdict
from harness.terminal import format_difference, format_p, format_value, printable

FIGURES = ("Difference", "95% confidence interval", "p", "Verdict")
"""The headings of `Comparison.figures`, after the two values."""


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


@dataclass(frozen=True, repr=False)
class Comparison:
    """Run b against run a on one metric, over the `n` items that have it in both."""

    a: str
    b: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    """The 95% confidence interval leaves out 0 exactly when `p` is below 0.05. None if there is none."""
    p: float
    """Two-sided. It depends on these two runs alone."""
    test: str
    verdict: Verdict
    change: Change
    """The direction, which is all there is to say on a metric for which neither direction is better."""
    withheld: str
    """Why the verdict is "unclear" whatever `p` says, and what to do about it; otherwise empty."""
    margin: float | None
    passes: bool
    """What `--fail-if-worse` asks: b is not shown to be worse or, with a margin, is shown to be no worse."""
    p_unadjusted: float
    p_holm: float
    """`p` before and after Holm's correction for the number of runs that were set against a."""
    task: str
    data: str
    """The name of the user's data; empty for the task's own."""
    model_a: str
    model_b: str
    name_a: str
    name_b: str
    """The models' names, told apart where one model is compared with itself."""
    value_a: float
    value_b: float
    n: int
    total: int
    """The whole task's items if `--until-verdict` stopped early, and otherwise `n`."""
    definition: Metric
    decides: bool
    """Whether it is the task's primary metric, or the one that was asked for in its place."""
    wilcoxon_statistic: float | None
    wilcoxon_p: float | None
    """Only for continuous scores that differ somewhere. It gives no verdict."""
    detectable: float | None
    """When unclear: the minimum detectable difference at 80% power."""
    items_needed: int | None
    """When unclear: about how many more items would make `needed_for` detectable."""
    needed_for: float | None
    gained: Sequence[str]
    lost: Sequence[str]
    """The ids of items that got better and worse (or rose and fell), the largest change first."""
    changed: Sequence[ChangedItem]
    """Those items with both outputs, for the metric that decides."""
    notes: Sequence[str] = ()
    """What else should be known when reading the verdict."""
    sentence: str = field(init=False)
    """The result in plain words: the models, the difference, its confidence interval and what to do next."""

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "sentence", f"{self._finding()}: {self._evidence()}. {self._advice()}".strip()
        )

    def __repr__(self) -> str:
        return f"<Comparison: {printable(self._finding())}: {self._evidence()}>"

    def _repr_html_(self) -> str:
        rows = {
            "th": ["Metric", self.name_a, self.name_b, *FIGURES],
            "td": [self.metric, *self.figures()],
        }
        table = "".join(
            f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
            for tag, cells in rows.items()
        )
        notes = "".join(f"<p>Note: {escape(note)}</p>" for note in self.notes)
        # The classes keep Jupyter from reading dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self.sentence)}</p>'
            f"<table>{table}</table>{notes}</div>"
        )

    @property
    def title(self) -> str:
        """The task with its data, since one task may have run on several files."""
        return f"{self.task} ({self.data})" if self.data else self.task

    @property
    def word(self) -> str:
        """The verdict as tables show it."""
        if self.withheld:
            return "withheld"
        return self.change if self.verdict == "unclear" else self.verdict

    @property
    def too_few(self) -> bool:
        """Whether even the largest possible difference might have gone undetected."""
        low, high = self.definition.bounds
        return low is not None and high is not None and (self.detectable or 0) >= high - low

    def figures(self) -> list[str]:
        """The cells of a table's row: both values, then `FIGURES`."""
        metric = self.definition
        ends = [format_difference(end, metric) for end in (self.low, self.high) if end is not None]
        return [
            format_value(self.value_a, metric),
            format_value(self.value_b, metric),
            format_difference(self.difference, metric),
            " to ".join(ends) or "too few items",
            format_p(self.p),
            self.word,
        ]

    def lost_items(self) -> list[ChangedItem]:
        return list(self.changed[len(self.gained) :])

    def _finding(self) -> str:
        a, b = self.name_a, self.name_b
        # Where the names hold the tasks, the comparison is between them.
        task = f" on {self.title}" if self.task and not b.endswith(f"({self.task})") else ""
        if self.withheld:
            return f"No verdict on {b} against {a}{task}"
        if self.verdict == "equivalent":
            return f"{b} is equivalent to {a}{task}, within {self._size(self.margin or 0)}"
        if self.word == "unclear":
            return f"The difference between {b} and {a}{task} is unclear"
        return f"{b} {'scores' if self.verdict == 'unclear' else 'is'} {self.word} than {a}{task}"

    def _evidence(self) -> str:
        before, after, difference, interval, p, _ = self.figures()
        if self.definition.is_rate:
            difference, interval = difference.replace("%", " points"), interval.replace("%", "")
        interval = "no confidence interval" if self.low is None else f"95% confidence interval {interval}"
        items = f"{self.n:,} {'item' if self.n == 1 else 'items'}"
        if self.n < self.total:
            items = f"stopped early, after {self.n:,} of {self.total:,} items"
        return f"{self.metric} {after} against {before}, {difference} ({interval}; p = {p}; {items})"

    def _advice(self) -> str:
        if self.withheld:
            return self.withheld
        if self.verdict == "better":
            return f"Prefer {self.name_b} for this task."
        if self.verdict == "equivalent":
            return "Either will do for this task."
        if self.verdict == "worse":
            return f"Keep {self.name_a} for this task, and read the items that were lost."
        if self.word != "unclear":
            return "Neither direction is better on this metric, so read the items that changed."
        if self.margin is not None and self.passes:
            return f"Any loss is under {self._size(self.margin)}, so {self.name_b} will do for this task."
        if self.test == "prediction_powered":
            return "Label more answers of both runs to narrow the confidence interval."
        if self.n < self.total:
            return "The eval command without --until-verdict uses the remaining items."
        if self.detectable is None or self.needed_for is None:
            return "The items are too few to show any difference. Add more."
        if self.too_few:
            return "The items are too few to show any difference reliably. Add more."
        goal = f"a difference of {self._size(self.needed_for)}"
        if self.margin is not None and abs(self.difference) < self.margin / 2:
            goal = f"that it lies within {self._size(self.margin)}"
        return f"Showing {goal} would take about {self.items_needed:,} more items."

    def _size(self, size: float) -> str:
        if not self.definition.is_rate:
            return format_value(size, self.definition)
        points = f"{100 * size:.3g}"
        return f"{points} {'point' if points == '1' else 'points'}"


def by_pair(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    """Each two runs' comparisons. The first of each is on the metric that decides, if they share it."""
    pairs: dict[tuple[str, str], list[Comparison]] = {}
    for each in comparisons:
        pairs.setdefault((each.a, each.b), []).append(each)
    return list(pairs.values())


def shortened(text: str, most: int) -> str:
    """Text on one line of limited length."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[:most]}…"
