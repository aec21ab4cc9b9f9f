"""The one rule that turns two sets of scored items into a verdict.

The terminal, the site, studies and `--until-verdict` all come through here, and a pair's result depends on
those two runs alone.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from harness.comparison.comparability import caveats, display_names, is_copy
from harness.comparison.results import ChangedItem, Comparison
from harness.comparison.scored import MetricScores, Scored
from harness.errors import InputError
from harness.metrics import Metric
from harness.statistics.formulas import Array
from harness.statistics.paired import (
    PairedTest,
    Verdict,
    corrected_test,
    fixed_tests,
    power_analysis,
    sequential_test,
    wilcoxon,
)
from harness.statistics.prediction_powered import LEAST_LABELS, takes_labels
from harness.statistics.sample import Sample, sample_of
from harness.store.records import ScoredItem
from harness.terminal import format_value

Margin = float | str | None

_OPPOSITE: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}


def compare_items(
    metric: Metric, a: Scored, b: Scored, margin: Margin = None, *, with_wilcoxon: bool = True
) -> Comparison | None:
    """b against a on one metric. None if no item has it on both sides, or no test covers it."""
    limit = parse_margin(margin, metric)
    outcome = _outcome(metric, a, b, limit)
    return _comparison(outcome, with_wilcoxon) if outcome else None


def is_settled(metric: Metric, a: Scored, b: Scored, margin: Margin = None) -> bool:
    """Whether `--until-verdict` may stop evaluating b. With a margin, a loss must be shown to exceed it."""
    limit = parse_margin(margin, metric)
    outcome = _outcome(metric, a, b, limit)
    if outcome is None or outcome.withheld:
        return False
    if limit is None or outcome.verdict in ("better", "equivalent"):
        return outcome.verdict != "unclear" or outcome.test.change != "unclear"
    low, high = outcome.test.losses()
    return low > limit or (metric.better == "neither" and high < -limit)


@dataclass(frozen=True)
class Pairs:
    """Square tables, in which [a][b] is run b against run a."""

    difference: list[list[float | None]]
    """None where `compare_items` gives None."""
    verdict: list[list[Verdict]]


def all_pairs(metric: Metric, sides: Sequence[Scored], margin: Margin = None) -> Pairs:
    """The verdict of `compare_items` for every two sides, found fast enough for a leaderboard."""
    table = Pairs([[None] * len(sides) for _ in sides], [["unclear"] * len(sides) for _ in sides])
    measured = {at: found for at, side in enumerate(sides) if (found := MetricScores.of(side, metric))}
    for at in measured:
        table.difference[at][at] = 0.0
    places = list(combinations(measured, 2))
    pairs = [(measured[a], measured[b]) for a, b in places]
    outcomes = _outcomes(pairs, parse_margin(margin, metric), verdict_only=True)
    for (a, b), outcome in zip(places, outcomes, strict=True):
        if outcome:
            gap, verdict = outcome.test.difference, outcome.verdict
            table.difference[a][b], table.difference[b][a] = gap, 0.0 - gap
            table.verdict[a][b], table.verdict[b][a] = verdict, _OPPOSITE.get(verdict, verdict)
    return table


def item_scores(metric: Metric, items: Sequence[ScoredItem]) -> dict[str, float]:
    """By id, the score that says whether an item was gained or lost."""
    if (sample := sample_of(metric, items)) is None:
        return {}
    scores = _own_scores(sample, {item.id: item for item in items})
    return dict(zip(sample.ids, scores.tolist(), strict=True))


def parse_margin(margin: Margin, metric: Metric) -> float | None:
    """A margin in the metric's own unit, from a number or from text such as "0.02" or "2%"."""
    if margin is None:
        return None
    text = str(margin).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f'--margin is "{text}". Give a number above 0, such as 0.02, or 2% for a rate.')
    if text.endswith("%"):
        if not metric.is_rate:
            raise InputError(
                f"--margin is {text}, but {metric.name} is not a rate. Give a number in its own unit."
            )
        number /= 100
    low, high = metric.bounds
    if low is not None and high is not None and number >= high - low:
        points = f" For {number:g} points, write {number:g}%." if metric.is_rate and "%" not in text else ""
        raise InputError(f"--margin is {text}, which spans all of {metric.name}. Give a smaller one.{points}")
    return number


@dataclass(frozen=True)
class _Outcome:
    a: MetricScores
    b: MetricScores
    margin: float | None
    test: PairedTest
    """On the scores that there are."""
    extremes: Sequence[PairedTest | None]
    """With failed items and cut replies scored least and most in b's favour; None if that has no limit."""

    @property
    def unreliable(self) -> str:
        """People's labels correct even a grader that failed its controls."""
        return "" if self.test.name == "prediction_powered" else self.a.unreliable or self.b.unreliable

    @property
    def failed(self) -> int:
        return self._paired(self.a.failed | self.b.failed)

    @property
    def withheld(self) -> str:
        found = self._finding(self.test)
        if self.unreliable or all(each and self._finding(each) == found for each in self.extremes):
            return self.unreliable
        reasons = []
        if failed := self.failed:
            reasons.append(
                f"{failed:,} {'item' if failed == 1 else 'items'} failed, and the verdict depends on how "
                f"{'it' if failed == 1 else 'they'} would score. The same eval command retries them."
            )
        if cut := self._paired(self.a.cut) + self._paired(self.b.cut):
            reasons.append(
                f"The default max_tokens cut {cut:,} {'reply' if cut == 1 else 'replies'} short, which could "
                "decide the verdict. Evaluate again with -T max_tokens=N, the most that a reply may take."
            )
        return " ".join(reasons)

    @property
    def verdict(self) -> Verdict:
        return "unclear" if self.withheld else self.test.verdict(self.margin)

    @property
    def passes(self) -> bool:
        tests = [self.test, *self.extremes]
        if self.unreliable or self.a.sample.metric.better == "neither":
            return False
        if self.margin is None:
            return all(each and each.verdict() != "worse" for each in tests)
        return all(each and each.losses()[1] < self.margin for each in tests)

    def _paired(self, ids: frozenset[str]) -> int:
        """How many of these items both runs were asked. One may have stopped before the other."""
        return len(ids & self.a.side.by_id.keys() & self.b.side.by_id.keys())

    def _finding(self, test: PairedTest) -> tuple[str, str]:
        verdict = test.verdict(self.margin)
        return verdict, test.change if verdict == "unclear" else ""


def _outcome(metric: Metric, a: Scored, b: Scored, margin: float | None) -> _Outcome | None:
    first, second = MetricScores.of(a, metric), MetricScores.of(b, metric)
    return _outcomes([(first, second)], margin)[0] if first and second else None


def _outcomes(
    pairs: Sequence[tuple[MetricScores, MetricScores]], margin: float | None, *, verdict_only: bool = False
) -> list[_Outcome | None]:
    """Each pair is tested on its scores, and at both extremes of those that are not known."""
    cases: dict[tuple[int, int], tuple[Sample, Sample]] = {}
    for index, (a, b) in enumerate(pairs):
        cases[index, 0] = a.sample, b.sample
        for case, (first, second) in enumerate(_extremes(a, b), 1):
            if first and second:
                cases[index, case] = first, second
    tests: dict[tuple[int, int], PairedTest | None] = {}
    for key, (first, second) in cases.items():
        one, other = (each.side for each in pairs[key[0]])
        labels = one.labels_for(first.metric), other.labels_for(first.metric)
        early = one.stopped_early or other.stopped_early
        records = [side.stopping for side in (one, other) if side.stopping]
        if all(labels) and not early and (corrected := corrected_test(first, second, *labels)):
            tests[key] = corrected
        elif records:
            stopping = max(records, key=lambda record: record.comparisons)
            tests[key] = sequential_test(first, second, stopping, exhausted=not early)
    fixed = [key for key in cases if key not in tests]
    tests.update(
        zip(fixed, fixed_tests([cases[key] for key in fixed], verdict_only=verdict_only), strict=True)
    )
    outcomes: list[_Outcome | None] = []
    for index, (a, b) in enumerate(pairs):
        extremes = [tests.get((index, case)) for case, _ in enumerate(_extremes(a, b), 1)]
        if (test := tests[index, 0]) and margin is not None and _is_known_equal(a, b, test):
            test, extremes = replace(test, find_interval=lambda: (0.0, 0.0)), []
        outcomes.append(_Outcome(a, b, margin, test, extremes) if test else None)
    return outcomes


def _is_known_equal(a: MetricScores, b: MetricScores, test: PairedTest) -> bool:
    """A copy of a model needs no more items to be equivalent to it."""
    first, second = a.side.run, b.side.run
    is_same_model = first is not None and second is not None and is_copy(first, second)
    if not is_same_model or a.failed or b.failed or test.difference:
        return False
    # Gains and losses that cancel out show that something differed, such as the device's rounding.
    return np.array_equal(test.a.rows, test.b.rows)


def _extremes(a: MetricScores, b: MetricScores) -> list[tuple[Sample | None, Sample | None]]:
    return [(a.best, b.worst), (a.worst, b.best)] if a.failed or a.cut or b.failed or b.cut else []


def _comparison(outcome: _Outcome, with_wilcoxon: bool) -> Comparison:
    test, a, b = outcome.test, outcome.a.side, outcome.b.side
    # A function scorer's bounds are dropped in a run whose scores leave them.
    metric = max(test.a.metric, test.b.metric, key=lambda each: each.bounds.count(None))
    ids = test.a.ids
    before, after = _own_scores(test.a, a.by_id), _own_scores(test.b, b.by_id)
    gained, lost = _moved(before, after) if metric.better != "lower" else _moved(after, before)
    ranks = wilcoxon(before, after, test.a.clusters) if with_wilcoxon and test.name != "sequential" else None
    undecided = not outcome.withheld and outcome.verdict == test.change == "unclear"
    power = power_analysis(test, outcome.margin) if undecided and test.name != "prediction_powered" else None
    name_a, name_b = display_names(a.run, b.run) if a.run and b.run else ("a", "b")
    stopping = a.stopping or b.stopping
    return Comparison(
        a=a.run.id if a.run else "a",
        b=b.run.id if b.run else "b",
        metric=metric.name,
        difference=test.difference,
        low=test.interval[0] if test.interval else None,
        high=test.interval[1] if test.interval else None,
        p=test.p,
        test=test.name,
        verdict=outcome.verdict,
        change="unclear" if outcome.withheld else test.change,
        withheld=outcome.withheld,
        margin=outcome.margin,
        passes=outcome.passes,
        p_unadjusted=test.p,
        p_holm=test.p,
        task=b.run.task if b.run else "",
        data=b.run.manifest.task.data if b.run else "",
        model_a=a.run.model if a.run else name_a,
        model_b=b.run.model if b.run else name_b,
        name_a=name_a,
        name_b=name_b,
        value_a=test.value_a,
        value_b=test.value_b,
        n=len(ids),
        total=stopping.total if stopping and (a.stopped_early or b.stopped_early) else len(ids),
        definition=metric,
        decides=True,
        wilcoxon_statistic=ranks[0] if ranks else None,
        wilcoxon_p=ranks[1] if ranks else None,
        detectable=power.detectable if power else None,
        items_needed=power.items_needed if power else None,
        needed_for=power.target if power else None,
        gained=tuple(ids[at] for at in gained),
        lost=tuple(ids[at] for at in lost),
        changed=tuple(
            _changed(a.by_id[ids[at]], b.by_id[ids[at]], float(before[at]), float(after[at]))
            for at in gained + lost
        ),
        notes=(*_notes(outcome), *(caveats(a.run, b.run) if a.run and b.run else ())),
    )


def _notes(outcome: _Outcome) -> Iterator[str]:
    test, metric = outcome.test, outcome.test.a.metric
    if (failed := outcome.failed) and not outcome.withheld:
        yield f"Failed items, which are left out: {failed:,}. The verdict holds however they would score."
    labels = [len(each.side.labels_for(metric)) for each in (outcome.a, outcome.b)]
    if test.name == "prediction_powered":
        yield (
            f"Scores and verdict are corrected by {labels[0]:,} and {labels[1]:,} human labels. Uncorrected, "
            f"the scores are {format_value(test.a.value, metric)} and {format_value(test.b.value, metric)}."
        )
    elif any(labels) and takes_labels(metric):
        yield (
            f"Human labels ({labels[0]:,} and {labels[1]:,}) correct the verdict once both runs are complete "
            f"and have {LEAST_LABELS}. Add them with: harness rate RUN"
        )
    if test.name == "sequential" and not (outcome.a.side.stopped_early or outcome.b.side.stopped_early):
        yield "--until-verdict used every item. p and the confidence interval allow for its repeated tests."


def _own_scores(sample: Sample, items: Mapping[str, ScoredItem]) -> Array:
    """Each item's own score: the scorer's, or else the metric over that item alone."""
    source = sample.metric.source
    alone = zip(sample.ids, sample.apply(sample.rows).tolist(), strict=True)
    return np.array([items[name].scores.get(source, value) for name, value in alone])


def _moved(before: Array, after: Array) -> tuple[list[int], list[int]]:
    """The places of the scores that rose and of those that fell, the largest change first."""
    with np.errstate(invalid="ignore"):
        steps = after - before
    order = np.argsort(-np.abs(steps), kind="stable")
    return order[steps[order] > 0].tolist(), order[steps[order] < 0].tolist()


def _changed(a: ScoredItem, b: ScoredItem, before: float, after: float) -> ChangedItem:
    question = f"{a.question} {a.answer_start}".strip() or a.prompt
    return ChangedItem(a.id, question, a.expected, a.output, b.output, before, after)
