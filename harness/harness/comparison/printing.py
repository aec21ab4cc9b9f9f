"""Comparisons in the terminal."""

from collections.abc import Sequence

from harness.comparison.results import FIGURES, ChangedItem, Comparison, by_pair, shortened
from harness.terminal import format_p, print_line, print_table

_MOST_SENTENCES = 3
_TESTS = {"mcnemar": "McNemar", "prediction_powered": "prediction-powered"}


def print_comparisons(comparisons: Sequence[Comparison], lost: int = 0) -> None:
    """One screen: the verdicts in words, then a table. A single pair also shows `lost` of its lost items."""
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


def _headlines(firsts: Sequence[Comparison]) -> Sequence[Comparison]:
    """The pairs that get a sentence: all of a few, or else the clearest gain and the clearest loss."""
    if len(firsts) <= _MOST_SENTENCES:
        return firsts
    by_p = sorted(firsts, key=lambda each: (each.p, -abs(each.difference)))
    clearest = (next((each for each in by_p if each.verdict == word), None) for word in ("better", "worse"))
    return [each for each in clearest if each] or by_p[:1]


def print_details(comparisons: Sequence[Comparison], items: int) -> None:
    """For each pair, every metric with its test, and so many of the items gained and of those lost."""
    for pair in by_pair(comparisons):
        first = pair[0]
        print_line(f"{first.sentence}\nRuns {first.a} and {first.b}.\n")
        _print_metrics(pair, tests=True)
        _print_items(first, "Gained", first.changed[: len(first.gained)], items, 300)
        _print_items(first, "Lost", first.lost_items(), items, 300)
        for note in first.notes:
            print_line(f"Note: {note}")
        print_line()


def _print_metrics(pair: Sequence[Comparison], *, tests: bool) -> None:
    first = pair[0]
    rows = [
        [each.metric, *each.figures(), *([_test(each)] if tests else [])]
        for each in pair
        # That both runs answered every item is no news.
        if each is first or each.metric != "no_answer" or each.value_a or each.value_b
    ]
    print_table(["Metric", first.name_a, first.name_b, *FIGURES, *(["Test"] if tests else [])], rows)


def _test(each: Comparison) -> str:
    lines = [f"{_TESTS.get(each.test, each.test)}, {each.n:,} items"]
    if each.p_holm != each.p:
        lines.append(f"after Holm's correction p = {format_p(each.p_holm)}")
    if each.wilcoxon_p is not None:
        lines.append(f"Wilcoxon p = {each.wilcoxon_p:.3g}")
    return "\n".join(lines)


def _print_items(each: Comparison, word: str, items: Sequence[ChangedItem], most: int, width: int) -> None:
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
