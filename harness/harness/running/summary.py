"""Sums a run up from its scored items."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.metrics import Metric
from harness.running.answering import Answers
from harness.scoring import Report
from harness.store.records import Input, Manifest, ScoredItem, Seconds, Summary

NO_ANSWER = Metric("no_answer", better="lower")
_METHODS = {"generate": "reply", "logprobs": "likelihood"}


def total(counts: Iterable[int | None]) -> int | None:
    """A sum that is unknown if any part is."""
    found = 0
    for count in counts:
        if count is None:
            return None
        found += count
    return found


def summarise(
    manifest: Manifest,
    inputs: Sequence[Input],
    answers: Answers,
    items: Sequence[ScoredItem],
    metrics: Sequence[Metric],
    reports: Sequence[Report],
    seconds: Seconds,
    reused: int,
) -> Summary:
    from harness.statistics.intervals import estimates

    metrics = sorted([*metrics, NO_ANSWER], key=lambda metric: metric.name != manifest.task.primary)
    scored = [item for item in items if item.error is None]
    overall = estimates(metrics, scored)
    groups = defaultdict(list)
    for item in scored:
        for name in dict.fromkeys(filter(None, (item.group, *item.tags))):
            groups[name].append(item)

    shown = [
        (next(iter(each.kinds.values())), answers.outputs[key].output)
        for each in inputs
        if (key := next(iter(each.keys.values()))) in answers.outputs
    ]
    outputs = [stored.output for stored in answers.outputs.values()]
    tokens_in = total(output.tokens_in for output in outputs)
    tokens_out = total(output.tokens_out for output in outputs)
    prices = manifest.model.profile.prices
    priced = prices is not None and tokens_in is not None and tokens_out is not None
    return Summary(
        n=len(items),
        failed=len(items) - len(scored),
        primary=manifest.task.primary,
        metrics=overall,
        definitions=[metric for metric in metrics if metric.name in overall],
        groups={name: estimates(metrics, members) for name, members in groups.items()},
        reports=reports,
        method="+".join(sorted({output.method or _METHODS.get(kind, kind) for kind, output in shown})),
        style="+".join(sorted({output.style for _, output in shown if output.style})),
        no_answer=sum(item.no_answer for item in scored),
        cut_short=sum(item.finish == "length" for item in scored),
        shots_dropped=sum(item.shots_dropped for item in scored),
        passages_dropped=sum(output.passages_dropped for _, output in shown),
        corrected=sum(item.corrected for item in scored),
        reused=reused,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        cost=prices.cost(tokens_in or 0, tokens_out or 0) if prices and priced else None,
        seconds=replace(seconds, model_total=sum(stored.seconds for stored in answers.outputs.values())),
        notes=sorted({note for output in outputs for note in output.notes}),
    )
