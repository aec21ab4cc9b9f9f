"""`harness compare`."""

import logging
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from harness import flags
from harness.errors import InputError
from harness.metrics import Metric
from harness.store.run import DEFAULT_RUNS
from harness.terminal import format_difference, format_p, format_value, print_json, print_line, print_table

if TYPE_CHECKING:
    from harness.comparison import Comparison

log = logging.getLogger(__name__)

_SHOWN_CHARACTERS = 300


def command(
    *run: str,
    metric: str | None = None,
    fail_if_worse: flags.Switch = False,
    items: int = 10,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> int:
    """Compare each run with the first, item by item, and say whether it is better, worse or unclear.

    Args:
        run: A run's id, a unique start of it, its folder, or its model's name. The first is the baseline.
        metric: The metric that decides, in place of the task's primary one.
        fail_if_worse: Exit with 3 if a run is worse on the metric that decides.
        items: How many of the items gained, and of those lost, to show. --json lists them all.
    """
    from harness.comparison import compare, regressions

    if items < 0:
        raise InputError(f"--items is {items}. Give a number from 0 up.")
    comparisons = compare(*run, runs_dir=runs, metric=metric)
    worse = regressions(comparisons) if fail_if_worse else []
    if json:
        print_json({"comparisons": comparisons})
    else:
        print_comparisons(comparisons, items)
    for each in worse:
        log.warning("Run %s is worse than run %s on %s.", each.b, each.a, each.metric)
    return 3 if worse else 0


def print_comparisons(comparisons: Sequence["Comparison"], items: int = 3) -> None:
    """For each two runs: a table of metrics, so many of the items gained and lost, and the verdict.

    Several verdicts lie screens apart, so a table repeats them at the end.
    """
    pairs = [list(group) for _, group in groupby(comparisons, lambda each: (each.a, each.b))]
    for first, *others in pairs:
        # That both runs answered every item is no news.
        rows = [
            first,
            *(each for each in others if each.metric != "no_answer" or each.value_a or each.value_b),
        ]
        print_line(f"{first.task}: b against a")
        print_line(f"  a  {first.model_a}  (run {first.a})\n  b  {first.model_b}  (run {first.b})\n")
        columns = ["Metric", "a", "b", "Difference", "95% interval", "p", "Test", "Verdict"]
        print_table(columns, map(_row, rows))
        _print_items(first, items)
        print_line(_conclusion(first))
        for note in first.notes:
            print_line(f"Note: {note}")
        print_line()
    if len(pairs) > 1:
        columns = ["Task", "Model", "Against", "Metric", "Difference", "p", "Verdict"]
        print_table(columns, (_summary(first) for first, *_ in pairs))


def _summary(each: "Comparison") -> list[str]:
    difference = format_difference(each.difference, each.definition)
    return [each.task, each.model_b, each.model_a, each.metric, difference, format_p(each.p), _word(each)]


def _row(each: "Comparison") -> list[str]:
    metric = each.definition
    tests = [f"{'McNemar' if each.test == 'mcnemar' else each.test}, {each.n:,} items"]
    if each.p != each.p_unadjusted:
        tests.append(f"before Holm's correction p = {each.p_unadjusted:.2g}")
    if each.wilcoxon_p is not None:
        tests.append(f"Wilcoxon p = {each.wilcoxon_p:.3g}")
    return [
        each.metric,
        format_value(each.value_a, metric),
        format_value(each.value_b, metric),
        format_difference(each.difference, metric),
        "too few items"
        if each.low is None or each.high is None
        else f"{format_difference(each.low, metric)} to {format_difference(each.high, metric)}",
        format_p(each.p),
        "\n".join(tests),
        _word(each),
    ]


def _print_items(each: "Comparison", most: int) -> None:
    changed = {item.id: item for item in each.changed}
    words = ("Rose", "Fell") if each.definition.better == "neither" else ("Gained", "Lost")
    for word, ids in zip(words, (each.gained, each.lost), strict=True):
        if not (ids and changed):
            continue
        rest = f" ({most} shown; `harness compare --items N` shows more)" if len(ids) > most else ""
        print_line(f"{word} on {each.metric}: {len(ids):,} of {each.n:,} items{rest}")
        for item in (changed[name] for name in ids[:most]):
            print_line(f"  {item.id}  {_line(item.question)}")
            if item.expected:
                print_line(f"    expected: {_line(' | '.join(item.expected))}")
            for side, score, output in (
                ("a", item.score_a, item.output_a),
                ("b", item.score_b, item.output_b),
            ):
                print_line(f"    {side} ({score:.4g}): {_line(output or '') or '(empty)'}")
        print_line()


def _conclusion(each: "Comparison") -> str:
    metric = each.definition
    if each.change != "unclear":
        by = _size(abs(each.difference), metric)
        return f"Verdict: b is {_word(each)} than a on {each.metric}, by {by} (p = {format_p(each.p)})."
    text = f"Verdict: unclear on {each.metric} (p = {format_p(each.p)})."
    if each.detectable is None or each.needed_for is None:
        return f"{text} The items are too few to show any difference."
    reach = f"would reliably show a difference of {_size(each.detectable, metric)} or more"
    if each.too_few:
        reach = "are too few to show any difference reliably"
    return (
        f"{text} These {each.n:,} items {reach}. "
        f"Showing one of {_size(each.needed_for, metric)} takes about {each.items_needed:,} more items."
    )


def _word(each: "Comparison") -> str:
    return each.change if each.definition.better == "neither" else each.verdict


def _size(size: float, metric: Metric) -> str:
    return f"{100 * size:.3g} points" if metric.is_rate else format_value(size, metric)


def _line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else f"{line[:_SHOWN_CHARACTERS]}…"
