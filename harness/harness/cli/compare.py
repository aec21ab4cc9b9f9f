"""`harness compare`, and the verdicts that other commands end with."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness import flags
from harness.errors import InputError
from harness.files import replacing
from harness.store.run import DEFAULT_RUNS
from harness.terminal import format_p, print_json, print_line, print_table

if TYPE_CHECKING:
    from harness.comparison import ChangedItem, Comparison

log = logging.getLogger(__name__)

_MOST_SENTENCES = 3
_TESTS = {"mcnemar": "McNemar", "prediction_powered": "prediction-powered"}


def command(
    *run: str,
    metric: str | None = None,
    margin: str | None = None,
    fail_if_worse: flags.Switch = False,
    summary: Path | None = None,
    details: flags.Switch = False,
    items: int | None = None,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> int:
    """Say whether each run is better than the first, worse, equivalent or unclear, item by item.

    Args:
        run: A run's id, a unique start of it, or its folder. The first is the baseline.
            A model's name stands for its run of each task.
        metric: The metric that decides, in place of the task's primary one.
        margin: A difference within this is `equivalent`. In the metric's unit: 0.02, or 2% for a rate.
        fail_if_worse: Exit with 3 if a run is worse or, with --margin, is not shown to be no worse than that.
        summary: Write the verdicts to this Markdown file, for a pull request.
        details: Show every metric and its test for each pair, with items gained and lost.
        items: How many of the items gained, and of those lost, to show. --json lists them all.
    """
    from harness.comparison import compare, regressions

    if items is not None and items < 0:
        raise InputError(f"--items is {items}. Give a number from 0 up.")
    check_summary_path(summary)
    comparisons = compare(*run, runs_dir=runs, metric=metric, margin=margin)
    if fail_if_worse:
        regressions(comparisons)  # A check that can't fail is refused before anything is printed.
    if json:
        print_json({"comparisons": comparisons})
    elif details or items is not None:
        _print_details(comparisons, 10 if items is None else items)
    else:
        print_comparisons(comparisons, lost=2)
    return finish(comparisons, fail_if_worse, summary)


def check_summary_path(summary: Path | None) -> None:
    """The file is replaced, so a slip such as naming the data file must not get that far."""
    if summary is None:
        return
    if summary.is_dir() or (summary.suffix.lower() not in ("", ".md", ".markdown") and summary.exists()):
        raise InputError(f"--summary would replace {summary}. Name a Markdown file, such as summary.md.")


def finish(
    comparisons: Sequence["Comparison"], fail_if_worse: bool = False, summary: Path | None = None
) -> int:
    """Write the Markdown summary, and give the exit status of `--fail-if-worse`."""
    from harness.comparison import markdown_summary, regressions

    if summary:
        with replacing(summary) as file:
            file.write(markdown_summary(comparisons).encode())
    failing = regressions(comparisons) if fail_if_worse else []
    for each in failing:
        if each.verdict == "worse":
            finding = "is worse than"
        elif each.margin is None:
            finding = "has no verdict against"
        else:
            finding = "is not shown to be within the margin of"
        log.warning(
            "Failed: %s %s %s on %s (%s).", each.name_b, finding, each.name_a, each.title, each.metric
        )
    if any(each.verdict == "worse" or each.margin is not None for each in failing):
        return 3
    return 2 if failing else 0


def print_comparisons(comparisons: Sequence["Comparison"], lost: int = 0) -> None:
    """One screen: the verdicts in words, then a table. A single pair also shows `lost` of its lost items."""
    from harness.comparison.results import FIGURES, by_pair

    pairs = by_pair(comparisons)
    firsts = [first for first, *_ in pairs]
    headlines = _headlines(firsts)
    for each in headlines:
        print_line(each.sentence)
    print_line()
    if len(pairs) == 1:
        _print_metrics(pairs[0], tests=False)
        _print_items(firsts[0], "Lost", firsts[0].lost_items(), lost, 100)
    else:
        rows = ([each.title, each.name_b, each.name_a, each.metric, *each.figures()[2:]] for each in firsts)
        print_table(["Task", "Model", "Against", "Metric", *FIGURES], rows)
    notes = [each.withheld for each in firsts if each not in headlines]
    for note in filter(None, dict.fromkeys([*notes, *(note for each in firsts for note in each.notes)])):
        print_line(f"Note: {note}")
    runs = [firsts[0].a, *(each.b for each in firsts if each.a == firsts[0].a)]
    print_line(
        f"More, with items gained and lost: harness compare {' '.join(run[:10] for run in runs)} --details"
    )


def _headlines(firsts: Sequence["Comparison"]) -> Sequence["Comparison"]:
    """The pairs that get a sentence: all of a few, or else the clearest gain and the clearest loss."""
    if len(firsts) <= _MOST_SENTENCES:
        return firsts
    by_p = sorted(firsts, key=lambda each: (each.p, -abs(each.difference)))
    clearest = (next((each for each in by_p if each.verdict == word), None) for word in ("better", "worse"))
    return [each for each in clearest if each] or by_p[:1]


def _print_details(comparisons: Sequence["Comparison"], items: int) -> None:
    from harness.comparison.results import by_pair

    for pair in by_pair(comparisons):
        first = pair[0]
        print_line(f"{first.sentence}\nRuns {first.a} and {first.b}.\n")
        _print_metrics(pair, tests=True)
        _print_items(first, "Gained", first.changed[: len(first.gained)], items, 300)
        _print_items(first, "Lost", first.lost_items(), items, 300)
        for note in first.notes:
            print_line(f"Note: {note}")
        print_line()


def _print_metrics(pair: Sequence["Comparison"], *, tests: bool) -> None:
    from harness.comparison.results import FIGURES

    first = pair[0]
    rows = [
        [each.metric, *each.figures(), *([_test(each)] if tests else [])]
        for each in pair
        # That both runs answered every item is no news.
        if each is first or each.metric != "no_answer" or each.value_a or each.value_b
    ]
    print_table(["Metric", first.name_a, first.name_b, *FIGURES, *(["Test"] if tests else [])], rows)


def _test(each: "Comparison") -> str:
    lines = [f"{_TESTS.get(each.test, each.test)}, {each.n:,} items"]
    if each.p_holm != each.p:
        lines.append(f"after Holm's correction p = {format_p(each.p_holm)}")
    if each.wilcoxon_p is not None:
        lines.append(f"Wilcoxon p = {each.wilcoxon_p:.3g}")
    return "\n".join(lines)


def _print_items(
    each: "Comparison", word: str, items: Sequence["ChangedItem"], most: int, width: int
) -> None:
    from harness.comparison.results import shortened

    if not (items and most):
        return
    if each.definition.better == "neither":
        word = "Rose" if word == "Gained" else "Fell"
    print_line(f"{word} on {each.metric}: {len(items):,} of {each.n:,} items")
    for item in items[:most]:
        print_line(f"  {item.id}  {shortened(item.question, width)}")
        if item.expected:
            print_line(f"    expected: {shortened(' | '.join(item.expected), width)}")
        for name, score, output in (
            (each.name_a, item.score_a, item.output_a),
            (each.name_b, item.score_b, item.output_b),
        ):
            print_line(f"    {name} ({score:.4g}): {shortened(output or '', width) or '(empty)'}")
    print_line()
