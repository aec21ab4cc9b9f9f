"""What a scorer is: a function of items and stored outputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from harness.errors import one_line
from harness.metrics import Metric
from harness.requests import Failure, Output, Request, Result
from harness.tasks import Item


@dataclass(frozen=True, slots=True)
class Answer:
    """An item with the output that the scorer reads. Its prompt holds the passages really sent."""

    item: Item
    output: Output
    outputs: Mapping[str, Output]
    """All of the item's outputs, by the name of their request."""

    @property
    def text(self) -> str:
        return self.output.text

    @property
    def expected(self) -> tuple[str, ...]:
        return self.item.expected


@dataclass(frozen=True, slots=True)
class Score:
    """One scorer's findings on one item."""

    values: Mapping[str, float]
    reason: str = ""
    no_answer: bool = False
    """The reply could not be read. An empty or refused one is counted so anyway."""
    stats: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """What a formula sums, for metrics that are not the mean of `values`."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Anything else to keep with the item, as JSON, such as the label that was read."""
    metrics: Sequence[Metric] = ()
    """Where only scoring shows what the metrics are: all of them, in place of those that were named."""


@dataclass(frozen=True)
class Report:
    """A small table about a whole run, such as a confusion matrix."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float | None]]


class Ask(Protocol):
    def __call__(self, spec: str, requests: Sequence[Request], /) -> list[Result]:
        """A scorer's own model's results, in order. They are stored in the runs folder and reused."""


@dataclass(frozen=True)
class Scorer:
    """What a scorer's factory returns. The factory's options are the scorer's settings."""

    metrics: Sequence[Metric]
    score: Callable[[Sequence[Answer], Ask], Iterable[Score | Failure]]
    """One result for each answer, in order. A per-item metric's value depends on that answer alone."""
    reads: str = "answer"
    """The name of the request whose output it reads."""
    models: Mapping[str, str] = field(default_factory=dict)
    """The spec of each model that it asks, with the kind of request: {"some/model": "embed"}."""
    needs_expected: bool = False
    """Refuse data that has no expected answers, before any is generated."""
    identity: Mapping[str, Any] | None = None
    """What makes its scores comparable, where its options don't say: a file's contents, not its path."""
    reports: Callable[[Sequence[Answer], Sequence[Score]], Sequence[Report]] | None = None
    check: Callable[[Ask], None] | None = None
    """Raises `InputError` where its own models don't suit it. Called before any answer is generated."""
    for_items: Callable[[Sequence[Item]], "Scorer"] | None = None
    """Gives the scorer to use on these items, as when only some data needs a model. It may refuse them."""
    needs_passages: bool = False
    """Refuse data that has no passages, unless the model may retrieve its own."""

    @classmethod
    def each(cls, score: Callable[[Answer], Score], *metrics: Metric | str, **fields: Any) -> "Scorer":
        """A scorer that judges one answer at a time. A metric given by name is a mean from 0 to 1."""

        def alone(answer: Answer) -> Score | Failure:
            try:
                return score(answer)
            except Exception as error:
                return Failure(one_line(error))

        named = [Metric(metric) if isinstance(metric, str) else metric for metric in metrics]
        return cls(named, lambda answers, _: map(alone, answers), **fields)
