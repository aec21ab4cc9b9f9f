"""What a run stores of its scores: a record for each item, and the summary."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from harness.metrics import NO_ANSWER, Metric
from harness.requests import Output, total_tokens
from harness.runner import Results
from harness.scoring import Report, Score
from harness.store.records import Input, Manifest, ScoredItem, Seconds, Stopping, Summary, turn_name
from harness.tasks import Item

_METHODS = {"generate": "reply", "logprobs": "likelihood"}


def scored_item(
    item: Item, asked: Input, outputs: Mapping[str, Output], scores: Sequence[Score], error: str | None
) -> ScoredItem:
    name, kind = next(iter(asked.kinds.items()))
    shown = outputs.get(name)
    found: dict[str, Any] = {"scores": {}}
    if error is None and shown is not None:
        values = {name: _number(value) for score in scores for name, value in score.values.items()}
        silent = kind == "generate" and not (shown.logprobs or shown.tool_calls or shown.text.strip())
        no_answer = silent or shown.finish == "refusal" or any(score.no_answer for score in scores)
        if kind == "generate":
            values[NO_ANSWER.name] = int(no_answer)
        cut = item.turns and any(outputs[turn_name(n)].finish == "length" for n in range(len(item.turns)))
        found = {
            "scores": values,
            "reason": next((score.reason for score in scores if score.reason), ""),
            "no_answer": no_answer,
            "finish": "length" if cut else shown.finish,
            "logprobs": shown.logprobs,
            "stats": {name: stats for score in scores for name, stats in score.stats.items()},
            "details": {name: detail for score in scores for name, detail in score.details.items()},
            "tokens_in": total_tokens([output.tokens_in for output in outputs.values()]),
            "tokens_out": total_tokens([output.tokens_out for output in outputs.values()]),
            "reasoning": shown.reasoning,
            "tool_calls": shown.tool_calls,
            "shots_dropped": shown.shots_dropped,
        }
    return ScoredItem(
        id=item.id,
        prompt=shown.prompt if shown else item.prompt.as_text(),
        # A choice made by likelihood has no text, so the scorer says what it came to.
        output=None if shown is None else shown.text or found.get("details", {}).get("output", ""),
        expected=item.expected,
        error=error,
        question=item.prompt.question,
        answer_start=item.prompt.answer_start,
        group=item.group,
        tags=item.tags,
        cluster=item.cluster,
        passages=item.prompt.passages,
        system=item.prompt.system,
        history=item.prompt.history,
        tool_turns=item.prompt.tool_turns,
        expected_calls=item.expected_calls,
        **found,
    )


def _number(value: float) -> float:
    """A plain number, whatever a scorer's library calls it."""
    return int(value) if isinstance(value, int) else float(value)


def summarise(
    manifest: Manifest,
    inputs: Sequence[Input],
    results: Results,
    items: Sequence[ScoredItem],
    metrics: Sequence[Metric],
    reports: Sequence[Report],
    stopping: Stopping | None = None,
) -> Summary:
    from harness.statistics.intervals import estimates

    metrics = sorted([*metrics, NO_ANSWER], key=lambda metric: metric.name != manifest.task.primary)
    scored = [item for item in items if item.error is None]
    stopped = stopping if stopping and len(items) < stopping.total else None
    overall = estimates(metrics, scored, stopped)
    groups = defaultdict(list)
    for item in scored:
        for name in dict.fromkeys(filter(None, (item.group, *item.tags))):
            groups[name].append(item)

    shown = [
        (next(iter(each.kinds.values())), results.outputs[key].output)
        for each in inputs
        if (key := next(iter(each.keys.values()))) in results.outputs
    ]
    outputs = [stored.output for stored in results.outputs.values()]
    tokens_in = total_tokens(output.tokens_in for output in outputs)
    tokens_out = total_tokens(output.tokens_out for output in outputs)
    prices = manifest.model.profile.prices
    priced = prices is not None and tokens_in is not None and tokens_out is not None
    return Summary(
        n=len(items),
        failed=len(items) - len(scored),
        primary=manifest.task.primary,
        metrics=overall,
        definitions=[metric for metric in metrics if metric.name in overall],
        groups={name: estimates(metrics, members, stopped) for name, members in groups.items()},
        reports=reports,
        method="+".join(sorted({output.method or _METHODS.get(kind, kind) for kind, output in shown})),
        style="+".join(sorted({output.style for _, output in shown if output.style})),
        no_answer=sum(item.no_answer for item in scored),
        cut_short=sum(item.finish == "length" for item in scored),
        shots_dropped=sum(item.shots_dropped for item in scored),
        passages_dropped=sum(output.passages_dropped for _, output in shown),
        corrected=sum(item.corrected for item in scored),
        reused=results.reused,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        cost=prices.cost(tokens_in or 0, tokens_out or 0) if prices and priced else None,
        seconds=Seconds(
            results.load_seconds,
            results.model_seconds,
            sum(stored.seconds for stored in results.outputs.values()),
        ),
        stopping=stopping,
        served_model=next((output.served_model for output in outputs if output.served_model), ""),
        system_fingerprints=sorted({output.system_fingerprint for output in outputs} - {""}),
        notes=sorted({note for output in outputs for note in output.notes}),
    )
