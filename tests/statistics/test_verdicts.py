"""Margins, and the cases in which a plain test would mislead."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Metric
from harness.comparison import Scored, all_pairs, compare_items, is_settled, parse_margin
from harness.statistics import estimates
from harness.store.records import Stopping

RATE = Metric("m")


def failing(items, *places):
    return [
        replace(item, error="broke", scores={}, stats={}) if at in places else item
        for at, item in enumerate(items)
    ]


def asking(items, questions, prompts=None):
    return [
        replace(item, question=question, prompt=prompt)
        for item, question, prompt in zip(items, questions, prompts or questions, strict=True)
    ]


def test_pasted_questions_add_no_evidence(scored):
    questions = [f"Question {at}?" for at in range(10)]
    pasted = [*questions * 2, *(f" {each.upper()}" for each in questions * 2)]
    a, b = [0, 0] + [1, 0] * 4, [1, 1] + [1, 0] * 4
    found = compare_items(RATE, *(Scored(asking(scored(side * 4), pasted)) for side in (a, b)))
    assert (found.p, found.verdict, found.n) == (0.5, "unclear", 40)
    once, repeated = (estimates([RATE], items)["m"] for items in (scored(b), asking(scored(b * 4), pasted)))
    assert repeated.low <= once.low < once.high <= repeated.high


def test_one_question_about_other_passages_is_no_repeat(scored):
    prompts = [f"Passage {at}\nIs it true?" for at in range(8)]
    a, b = (Scored(asking(scored([score] * 8), ["Is it true?"] * 8, prompts)) for score in (0, 1))
    assert compare_items(RATE, a, b).p == 2 / 2**8
    hidden = Scored(asking(a.items, ["Is it true?"] * 8))
    assert compare_items(RATE, hidden, b).p == compare_items(RATE, b, hidden).p == 1


@pytest.mark.parametrize(("gained", "verdict"), [(12, "better"), (6, "unclear")])
def test_a_failed_item_leaves_the_verdict_only_if_it_could_not_change_it(scored, gained, verdict):
    a, b = scored([0] * 20), failing(scored([1] * gained + [0] * (20 - gained)), 19)
    found = compare_items(RATE, Scored(a), Scored(b))
    assert (found.n, found.p < 0.05, found.verdict) == (19, True, "better")
    found = compare_items(RATE, Scored(failing(a, 19)), Scored(b))
    assert (found.verdict, "1 item failed" in found.withheld) == (verdict, verdict == "unclear")


@given(
    rows=st.lists(st.sampled_from([(0, 1), (0, 1), (0, 1), (1, 0), (1, 1)]), min_size=8, max_size=25),
    better=st.sampled_from(["higher", "lower"]),
    margin=st.sampled_from([None, 0.3]),
    hidden=st.tuples(*[st.integers(0, 1)] * 3),
)
def test_a_verdict_despite_failed_items_is_the_one_that_their_true_scores_give(
    scored, rows, better, margin, hidden
):
    metric = Metric("m", better)
    a, b = (
        scored([*extra, *side])
        for extra, side in zip((hidden[:2], (hidden[2], 1)), zip(*rows, strict=True), strict=True)
    )
    truth = compare_items(metric, Scored(a), Scored(b), margin)
    sides = Scored(failing(a, 0, 1)), Scored(failing(b, 0))
    found = compare_items(metric, *sides, margin)
    assert found.withheld or found.verdict == truth.verdict
    assert truth.passes or not found.passes
    assert all_pairs(metric, sides, margin).verdict[0][1] == found.verdict


def test_a_failed_item_withholds_the_verdict_on_an_unbounded_metric_but_not_on_f1(scored):
    a, b = scored(np.linspace(-9, -5, 40)), failing(scored(np.linspace(-4, -1, 40)), 0)
    found = compare_items(Metric("m", bounds=(None, 0)), Scored(a), Scored(b))
    assert (found.verdict, found.change, found.passes) == ("unclear", "unclear", False)
    a, b = scored([[1, 0, 0], [0, 1, 1]] * 20), failing(scored([[1, 0, 0]] * 39 + [[0, 1, 1]]), 0)
    assert compare_items(Metric("m", formula="f1"), Scored(a), Scored(b)).verdict == "better"


@pytest.mark.parametrize(
    ("output", "default_budget", "verdict"),
    [
        ("Let me first explain what the question is about, and then", True, "unclear"),
        ("Let me first explain what the question is about, and then", False, "worse"),
        ("It is " + "the war of " * 20, True, "worse"),
    ],
)
def test_our_default_budget_decides_no_verdict_or_rank(scored, output, default_budget, verdict):
    cut = [replace(item, finish="length", output=output) for item in scored([0, 1] * 10)]
    a, b = Scored(scored([1] * 20)), Scored(cut, default_budget=default_budget)
    found = compare_items(RATE, a, b)
    assert (found.verdict, "cut 10 replies" in found.sentence) == (verdict, verdict == "unclear")
    assert all_pairs(RATE, [a, b]).verdict[0][1] == verdict
    assert not found.passes


@pytest.mark.parametrize(
    ("score", "fields", "withheld"),
    [
        (0, {}, True),
        (0, {"answer_start": "The war began in"}, False),
        (0.2, {}, False),
        (0.2, {"expected": ["A reference that is a good deal longer than the reply had room for."]}, True),
    ],
)
def test_plain_text_that_ran_on_past_its_answer_is_scored_as_it_stands(scored, score, fields, withheld):
    output = "It is said that the matter was settled by a"
    cut = [replace(item, finish="length", output=output, **fields) for item in scored([score] * 20)]
    cut = asking(cut, [f"Question {at}" for at in range(20)])
    assert bool(compare_items(RATE, Scored(cut, raw=True), Scored(scored([1] * 20))).withheld) == withheld


def test_a_model_that_wins_in_spite_of_cut_replies_gets_its_verdict(scored):
    cut = [replace(item, finish="length") for item in scored([0, 1] * 10)]
    assert compare_items(RATE, Scored(scored([0] * 20)), Scored(cut)).verdict == "better"


def test_a_grader_that_failed_its_controls_gives_no_verdict(scored):
    metric = Metric("m", unreliable="It can't read this data. Name another with --grader.")
    a, b = (Scored(scored([score] * 50), Stopping(99, 1, 1, 1 / 99, {"": 99})) for score in (0, 1))
    found = compare_items(metric, a, b, "5%")
    assert (found.verdict, found.passes, is_settled(metric, a, b)) == ("unclear", False, False)
    assert found.sentence.endswith(metric.unreliable)


@pytest.mark.parametrize(
    ("gained", "lost", "n", "verdict", "passes"),
    [
        (0, 0, 1000, "equivalent", True),
        (0, 8, 1000, "equivalent", True),
        (0, 0, 50, "unclear", False),
        (0, 5, 10, "unclear", False),
        (0, 20, 1000, "worse", False),
        (30, 20, 1000, "unclear", True),
        (40, 0, 1000, "better", True),
    ],
)
@pytest.mark.parametrize("better", ["higher", "lower"])
def test_with_a_margin_only_a_run_shown_to_be_no_worse_passes(
    scored, gained, lost, n, verdict, passes, better
):
    sides = np.array(
        [[0] * gained + [1] * (n - gained), [1] * gained + [0] * lost + [1] * (n - gained - lost)]
    )
    a, b = (Scored(scored(side)) for side in (sides if better == "higher" else 1 - sides))
    found = compare_items(Metric("m", better), a, b, "2%")
    assert (found.verdict, found.passes, found.margin) == (verdict, passes, 0.02)


def test_one_tiny_change_among_ten_items_does_not_show_equivalence(scored):
    a, b = scored([0.5] * 10), scored([0.5] * 9 + [0.501])
    assert compare_items(RATE, Scored(a), Scored(b), 0.02).verdict == "unclear"


@pytest.mark.parametrize(
    ("margin", "metric", "said"),
    [
        ("2", RATE, "write 2%"),
        ("0", RATE, "above 0"),
        ("-2%", RATE, "above 0"),
        ("nan", RATE, "above 0"),
        ("0,02", RATE, "such as 0.02"),
        ("2%", Metric("bits", bounds=(0, None)), "own unit"),
    ],
)
def test_a_margin_that_cannot_be_meant_is_refused(margin, metric, said):
    with pytest.raises(InputError, match=said):
        parse_margin(margin, metric)
