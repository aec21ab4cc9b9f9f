"""Runs, as the terminal shows them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from harness.store.run import Run
from harness.terminal import format_interval, format_value, print_json, print_line, print_table

log = logging.getLogger(__name__)

_ERRORS_SHOWN = 3


def report(runs: Sequence[Run], json: bool, comparisons: Sequence[Any] = ()) -> int:
    """Print finished runs, and give the exit status."""
    if json:
        print_json({"runs": [run.as_json() for run in runs], "comparisons": comparisons})
    else:
        # A comparison's own table has the other metrics.
        print_runs(runs, primary_only=bool(comparisons))
        if len(runs) == 1:
            print_breakdown(runs[0])
        for run in runs:
            print_notes(run)
        if comparisons:
            from harness.comparison import print_comparisons

            print_line()
            print_comparisons(comparisons)
    for run in runs:
        if run.summary.failed:
            log.warning("%s", failure_line(run))
    return int(any(run.summary.failed for run in runs))


def print_runs(runs: Sequence[Run], *, primary_only: bool = False) -> None:
    rows: list[Sequence[object]] = []
    for run in runs:
        lead = [run.id[:10], run.task, run.model]
        if not run.finished or not run.metrics:
            rows.append([*lead, "all failed" if run.finished else "not finished"])
            continue
        if run.summary.primary not in run.metrics:
            rows.append([*lead, run.summary.primary, "no item has a score"])
            lead = ["", "", ""]
        for metric in run.summary.definitions[: 1 if primary_only else None]:
            estimate = run.metrics[metric.name]
            if metric.name != "no_answer" or estimate.value:
                count = _count(run, estimate.n)
                rows.append(
                    [
                        *lead,
                        metric.name,
                        format_value(estimate.value, metric),
                        format_interval(estimate, metric),
                        count,
                    ]
                )
                lead = ["", "", ""]
    print_table(["Run", "Task", "Model", "Metric", "Value", "95% confidence interval", "Items"], rows)


def _count(run: Run, scored: int) -> str:
    if run.complete:
        return str(scored)
    return f"{scored} of {run.manifest.task.n}, {'incomplete' if run.summary.failed else 'stopped early'}"


def print_breakdown(run: Run) -> None:
    """The results by group, and the scorers' own tables."""
    metrics = [metric for metric in run.summary.definitions if metric.name != "no_answer"][:3]
    if run.summary.groups and metrics:
        rows = [
            [
                group,
                max((estimate.n for estimate in found.values()), default=0),
                *(
                    f"{format_value(found[m.name].value, m)} ({format_interval(found[m.name], m)})"
                    if m.name in found
                    else ""
                    for m in metrics
                ),
            ]
            for group, found in run.summary.groups.items()
        ]
        print_table(["Group", "Items", *(metric.name for metric in metrics)], rows)
    for report in run.summary.reports:
        print_table(report.columns, report.rows, report.title)


def print_notes(run: Run) -> None:
    if notes := list(_notes(run)):
        print_line(f"{run.id[:10]}: {' '.join(notes)}")


def failure_line(run: Run) -> str:
    """The commonest errors. Those that differ only in their numbers are of one kind."""
    kinds = defaultdict(list)
    for item in run.items(failed=True):
        kinds[re.sub(r"\d+", "", item.error or "")].append(item)
    lines = [f"{run.summary.failed} of {run.summary.n} items failed in run {run.id}, so it is incomplete."]
    for first, *others in sorted(kinds.values(), key=len, reverse=True)[:_ERRORS_SHOWN]:
        lines.append(f"  Item {first.id}{f' and {len(others)} more' if others else ''}: {first.error}")
    lines.append(f"`harness show {run.id[:10]} --failed` lists them, and `harness eval` tries them again.")
    return "\n".join(lines)


def _notes(run: Run) -> Iterator[str]:
    summary = run.summary
    if summary.tokens_in and summary.tokens_out is not None:
        cost = "unknown" if summary.cost is None else f"{summary.cost:.4f}"
        yield f"{summary.tokens_in:,} tokens in, {summary.tokens_out:,} out, cost {cost}."
    if summary.seconds.model >= 0.05:
        yield f"{summary.seconds.model:.1f} s in the model."
    counts = {
        "Stored outputs reused": summary.reused,
        "Items with no answer": summary.no_answer,
        "Answers that reached max_tokens": summary.cut_short,
        "Shots dropped to fit the context length": summary.shots_dropped,
        "Passages dropped to fit the context length": summary.passages_dropped,
        "Verdicts corrected by a person": summary.corrected,
    }
    yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
    if revision := run.manifest.model.profile.revision:
        yield f"Hub revision {revision}."
    if summary.served_model:
        yield f'The server answered as "{summary.served_model}".'
    yield from summary.notes
    yield from dict.fromkeys(metric.unreliable for metric in summary.definitions if metric.unreliable)
