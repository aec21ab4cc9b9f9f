"""One side of a comparison: a run's scored items, and what is not known about them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from harness.metrics import NO_ANSWER, Metric
from harness.statistics.sample import Sample, Samples, sample_of
from harness.store.ratings import human_labels
from harness.store.records import ScoredItem, Stopping
from harness.store.run import Run


@dataclass(frozen=True, eq=False)
class Scored:
    """Scored items, with what a verdict on them must allow for."""

    items: Sequence[ScoredItem]
    stopping: Stopping | None = None
    """Set if `--until-verdict` chose how many items to use."""
    default_budget: bool = True
    """Whether `max_tokens` was our default, which must not decide a verdict, and not the user's choice."""
    raw: bool = False
    """Whether the model continued plain text, which has no end, and did not reply in a chat."""
    labels: Mapping[str, float] = field(default_factory=dict)
    """By item id, the share of people who marked the answer right."""
    run: Run | None = None
    """Where the items come from. It gives the names, and the notes on how two runs differ."""

    @classmethod
    def of(cls, run: Run, items: Sequence[ScoredItem] | None = None, group: str = "") -> "Scored":
        """A finished run's `items`, which are read if not given, or only those in a group or with a tag."""
        items = run.items() if items is None else items
        if group:
            items = [item for item in items if group in (item.group, *item.tags)]
        task = run.manifest.task
        chosen = task.max_tokens_chosen or "max_tokens" in task.options
        return cls(
            items, run.summary.stopping, not chosen, run.summary.style == "raw", human_labels(run, items), run
        )

    @cached_property
    def by_id(self) -> Mapping[str, ScoredItem]:
        return {item.id: item for item in self.items}

    @cached_property
    def samples(self) -> Samples:
        return Samples(self.items)

    @property
    def stopped_early(self) -> bool:
        if self.run:
            return self.run.stopped_early
        return self.stopping is not None and len(self.items) < self.stopping.total

    def definition(self, metric: Metric) -> Metric | None:
        """The run's own record of the metric; None if it measures something else under that name."""
        if self.run is None:
            return metric
        own = (each for each in self.run.summary.definitions if _meaning(each) == _meaning(metric))
        return next(own, None)

    def labels_for(self, metric: Metric) -> Mapping[str, float]:
        """People judge whether an answer is right, so their labels correct the primary metric alone."""
        return self.labels if self.run is None or self.run.summary.primary == metric.name else {}


@dataclass(frozen=True, eq=False)
class MetricScores:
    """One side on one metric: the scores it has, and the best and worst that its unknown ones could be."""

    side: Scored
    sample: Sample
    unreliable: str
    """Why the metric's grader can't be trusted on this data, if it can't."""

    @classmethod
    def of(cls, side: Scored, metric: Metric) -> "MetricScores | None":
        own = side.definition(metric)
        sample = own and side.samples.of(own)
        return cls(side, sample, own.unreliable) if own and sample else None

    @cached_property
    def failed(self) -> frozenset[str]:
        return frozenset(item.id for item in self.side.items if item.error is not None)

    @cached_property
    def cut(self) -> frozenset[str]:
        """The items whose reply our default budget ended, and which might have scored better with more."""
        metric = self.sample.metric
        rewards_an_answer = metric.better == "higher" or metric == NO_ANSWER
        if not (self.side.default_budget and rewards_an_answer and self._bounded):
            return frozenset()
        cut = {item.id for item in self.side.items if item.finish == "length"}.intersection(self.sample.ids)
        return frozenset(name for name in cut if self._needs_more_tokens(self.side.by_id[name]))

    @cached_property
    def best(self) -> Sample | None:
        """None where failed items could score anything, since the metric has no bounds."""
        return self._filled(self.failed | self.cut, high=self.sample.metric.better != "lower")

    @cached_property
    def worst(self) -> Sample | None:
        return self._filled(self.failed, high=self.sample.metric.better == "lower")

    @property
    def _bounded(self) -> bool:
        return math.isfinite(self.sample.bounds[1] - self.sample.bounds[0])

    def _needs_more_tokens(self, item: ScoredItem) -> bool:
        sample, metric = self.sample, self.sample.metric
        # A choice read from log-probabilities is made by the first token.
        if item.logprobs or is_looping(item.reasoning + (item.output or "")):
            return False
        if sample.is_mean and item.scores[metric.source] == metric.bounds[metric.better != "lower"]:
            return False
        if not self.side.raw or not item.output:
            return True
        # Plain text runs on after its answer. A cloze's answer comes first, and prose has had room for one
        # by twice the reference's length. Only a short answer may still follow an explanation.
        prose = sample.is_mean and not sample.right_or_wrong
        had_room = len(item.output) >= 2 * max(map(len, item.expected), default=0)
        return not (item.answer_start or (had_room and (prose or metric.formula == "bleu")))

    def _filled(self, unknown: frozenset[str], *, high: bool) -> Sample | None:
        sample = self.sample
        if not unknown:
            return sample
        if not self._bounded:
            return None
        source = sample.metric.source
        if sample.is_mean:
            scores, stats = {source: sample.bounds[high]}, {}
        else:
            # A corpus-level metric has no best item score, so the item that moves it furthest stands in.
            moved = sample.apply(sample.totals.sum(axis=0) + sample.rows)
            extreme = self.side.by_id[sample.ids[np.nanargmax(moved if high else -moved)]]
            scores, stats = dict(extreme.scores), dict(extreme.stats)
        items = [
            replace(item, scores=scores, stats=stats, error=None) if item.id in unknown else item
            for item in self.side.items
        ]
        return sample_of(sample.metric, items)


def _meaning(metric: Metric) -> tuple[object, ...]:
    return metric.name, metric.source, metric.formula, metric.better, metric.over_groups, metric.per_item


def is_looping(text: str) -> bool:
    """Whether a reply ends by repeating itself or by counting on, so that more tokens would add nothing."""
    text = re.sub(r"(?:\d+[, ]+){8,}\d*$", lambda counted: re.sub(r"\d+", "0", counted[0]), text[-4000:])
    return len(text) >= 16 and text.count(text[-min(len(text) // 4, 40) :]) >= 3
