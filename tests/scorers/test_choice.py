import pytest

from harness import Answer, Item, Output
from harness.scorers.choice import choice


def score(output, right, **options):
    item = Item("1", "Which?", "A", choices=[f"word{n}" for n in range(10)], right=right, lettered=True)
    [result] = choice(**options).score([Answer(item, output, {})], None)
    return result


@pytest.mark.parametrize(
    ("text", "likeliest", "picked"),
    [("I think the answer is A.", 8, "A"), ("A is tempting, but the answer is C.", 0, "C"), ("I.", 8, "I")],
)
def test_top_logprobs_count_only_where_the_first_token_is_the_answer(text, likeliest, picked):
    logprobs = tuple(-0.1 if n == likeliest else -5.0 for n in range(10))
    assert score(Output(text, logprobs=logprobs, method="top_logprobs"), (0,)).details["output"] == picked


@pytest.mark.parametrize(("text", "right"), [("C and A", True), ("A", False), ("A, B, C", False)])
def test_several_right_choices_must_all_be_named_and_no_other(text, right):
    assert score(Output(text), (0, 2), several=True).values["accuracy"] == right
