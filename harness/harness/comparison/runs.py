"""Each run against the first, paired by item, on every metric that they share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from harness.comparison.comparability import caveats, obstacle
from harness.comparison.results import ChangedItem, Comparison
from harness.errors import InputError, unknown
from harness.garbage_collection import without_full_collections
from harness.statistics.differences import interval, reach
from harness.statistics.formulas import Array
from harness.statistics.sample import Sample, sample_of, shared
from harness.statistics.significance import RESAMPLES, holm, p_values, takes_mcnemar
from harness.statistics.signs import wilcoxon
from harness.statistics.verdicts import change_of, verdict_of
from harness.store.records import ScoredItem
from harness.store.run import DEFAULT_RUNS, Run, RunName, find_run


@dataclass(frozen=True)
class _Side:
    """One run's part in a comparison on one metric."""

    run: Run
    items: Mapping[str, ScoredItem]
    sample: Sample

    def scores(self) -> Array:
        """Each item's own score: the scorer's, or else the metric over that item alone."""
        source = self.sample.metric.source
        alone = zip(self.sample.ids, self.sample.apply(self.sample.rows).tolist(), strict=True)
        return np.array([self.items[name].scores.get(source, value) for name, value in alone])


@without_full_collections()
def compare(
    *runs: RunName | Sequence[RunName], runs_dir: str | Path = DEFAULT_RUNS, metric: str | None = None
) -> list[Comparison]:
    """Each run against the first. For each, the task's primary metric, or else `metric`, comes first."""
    names = [name for each in runs for name in ([each] if isinstance(each, Run | str | Path) else each)]
    if len(names) < 2:
        raise InputError("Name at least two runs: first the baseline, then those to compare with it.")
    base, *others = (find_run(name, runs_dir) for name in names)
    for other in others:
        if reason := obstacle(base, other):
            raise InputError(reason)
    decider = metric or base.summary.primary
    items = [{item.id: item for item in run.items()} for run in (base, *others)]
    results: list[list[Comparison]] = [[] for _ in others]
    for definition in sorted(base.summary.definitions, key=lambda each: each.name != decider):
        samples = [
            sample_of(definition, list(scored.values())) if definition in run.summary.definitions else None
            for run, scored in zip((base, *others), items, strict=True)
        ]
        pairs = {
            index: (_Side(base, items[0], both[0]), _Side(other, items[index + 1], both[1]))
            for index, other in enumerate(others)
            if (both := _paired(samples[0], samples[index + 1]))
        }
        for index, comparison in zip(pairs, _family(list(pairs.values()), decider), strict=True):
            results[index].append(comparison)
    noted = (_noted(base, other, found, metric) for other, found in zip(others, results, strict=True))
    return [comparison for found in noted for comparison in found]


def regressions(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Those in which a run is worse on the metric that decides. A check that can't fail is refused."""
    deciding = [each for each in comparisons if each.decides and each.definition.better != "neither"]
    for each in comparisons:
        if not any(other.b == each.b for other in deciding):
            usable = [
                one.metric for one in comparisons if one.b == each.b and one.definition.better != "neither"
            ]
            advice = (
                f"Name one with --metric: {', '.join(usable)}." if usable else "They share none that can."
            )
            raise InputError(
                f"Runs {each.a} and {each.b} have no deciding metric that can get worse. {advice}"
            )
    return [each for each in deciding if each.verdict == "worse"]


def _noted(a: Run, b: Run, found: Sequence[Comparison], asked: str | None) -> list[Comparison]:
    """Two runs' comparisons, with what else should be known about them."""
    compared = [each.metric for each in found]
    skipped = [name for name in a.metrics if name in b.metrics and name not in compared]
    notes = caveats(a, b)
    if not asked and a.summary.primary not in compared:
        notes.append(f"The runs don't share a's primary metric, {a.summary.primary}.")
    if skipped:
        whole = any(each.name in skipped and not each.per_item for each in a.summary.definitions)
        how = "only as a whole, not item by item" if whole else "on different tokens or items"
        notes.append(f"Not compared, as the runs measure them {how}: {', '.join(skipped)}.")
    if not found or asked in skipped:
        advice = notes[-1] if skipped else "Give both the same scorers with `harness rescore`."
        raise InputError(f"Runs {a.id} and {b.id} can't be compared on {asked or 'any metric'}. {advice}")
    if asked and asked not in compared:
        raise unknown("metric", asked, compared, f"runs {a.id} and {b.id}")
    return [replace(each, notes=tuple(notes)) for each in found]


def _paired(a: Sample | None, b: Sample | None) -> list[Sample]:
    """The two samples over the items that they share, or nothing if they can't be set side by side."""
    if a is None or b is None or not (both := shared([a, b])):
        return []
    # Perplexity per token measures the tokenizer too, unless both runs count the same tokens.
    if a.metric.formula == "perplexity" and not np.array_equal(both[0].rows[:, 1], both[1].rows[:, 1]):
        return []
    return both if math.isfinite(both[1].value - both[0].value) else []


def _family(pairs: Sequence[tuple[_Side, _Side]], decider: str) -> Iterator[Comparison]:
    """The comparisons on one metric, which are corrected together."""
    # The smallest p that resampling can give must survive the correction.
    resamples = max(RESAMPLES, 100 * len(pairs))
    raw = [
        float(p_values([a.sample, b.sample], np.array([0]), np.array([1]), resamples)[0]) for a, b in pairs
    ]
    for (a, b), unadjusted, p in zip(pairs, raw, holm(raw), strict=True):
        metric, n = a.sample.metric, len(a.sample.ids)
        difference = b.sample.value - a.sample.value
        change = change_of(difference, p)
        ends = interval(a.sample, b.sample, p)
        power = reach(a.sample, b.sample, ends, len(pairs)) if ends and change == "unclear" else None
        before, after = a.scores(), b.scores()
        ranks = wilcoxon(before, after, a.sample.clusters)
        gained, lost = _moved(before, after) if metric.better != "lower" else _moved(after, before)
        ids = a.sample.ids
        yield Comparison(
            a=a.run.id,
            b=b.run.id,
            metric=metric.name,
            difference=difference,
            low=ends[0] if ends else None,
            high=ends[1] if ends else None,
            p=p,
            test="mcnemar" if takes_mcnemar(a.sample) and takes_mcnemar(b.sample) else "permutation",
            verdict=verdict_of(metric, change),
            change=change,
            p_unadjusted=unadjusted,
            task=a.run.task,
            model_a=a.run.model,
            model_b=b.run.model,
            value_a=a.sample.value,
            value_b=b.sample.value,
            n=n,
            definition=metric,
            decides=metric.name == decider,
            wilcoxon_statistic=ranks[0] if ranks else None,
            wilcoxon_p=ranks[1] if ranks else None,
            detectable=power.detectable if power else None,
            items_needed=power.items_needed if power else None,
            needed_for=power.target if power else None,
            gained=tuple(ids[at] for at in gained),
            lost=tuple(ids[at] for at in lost),
            changed=tuple(
                _changed(a.items[ids[at]], b.items[ids[at]], float(before[at]), float(after[at]))
                for at in (gained + lost if metric.name == decider else ())
            ),
        )


def _moved(before: Array, after: Array) -> tuple[list[int], list[int]]:
    """The places of the scores that rose and of those that fell, the largest change first."""
    with np.errstate(invalid="ignore"):
        steps = after - before
    order = np.argsort(-np.abs(steps), kind="stable")
    return order[steps[order] > 0].tolist(), order[steps[order] < 0].tolist()


def _changed(a: ScoredItem, b: ScoredItem, before: float, after: float) -> ChangedItem:
    question = f"{a.question} {a.answer_start}".strip() or a.prompt
    return ChangedItem(a.id, question, a.expected, a.output, b.output, before, after)
