import math

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness import Answer, Item, Output, Prompt, Score
from harness.registry import registry

PIECES = [
    *"{}[]\"':, \n.\\|*(-0",
    *"A B. (C) I or not but yes no Yess firm null 1e999 ``` 北京 。 ： “ ｛ 不是 答案是 e\u0301".split(),  # noqa: SIM905
    *("The answer is ", '{"firm": ', '"type": "firm"', "firm: ", "\\u12", "\0", "\u2028", "\u200b", "😀"),
]
PHRASES = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
REPLIES = st.text() | PHRASES
DATA = {
    "choice": {"choices": ["yes", "no"], "right": [0], "lettered": True},
    "label": {"labels": ["yes", "no"]},
    "extraction": {"fields": {"firm": ["yes"]}},
    "match": {"unanswerable": True},
}
PLAIN = ["match", "squad", "overlap", "tfidf", "jaccard", "style", "extraction"]
CASES = [*DATA.items(), *((name, {}) for name in PLAIN)]


def score(name, data, reply):
    answer = Answer(Item("1", Prompt("Well?"), ("yes",), **data), Output(reply), {})
    [result] = registry().load("scorers", name)().score([answer], None)
    return result


@pytest.mark.parametrize(("name", "data"), CASES)
@settings(max_examples=100)
@given(reply=REPLIES)
@example(reply='{"firm":' * 3000)
@example(reply="[" * 900 + "]" * 900)
@example(reply='{"firm": ' + "9" * 5000 + "}")
@example(reply="“" * 20_000)
def test_any_reply_gets_finite_scores(name, data, reply):
    result = score(name, data, reply)
    assert isinstance(result, Score), result
    assert all(map(math.isfinite, result.values.values()))


@pytest.mark.parametrize(("name", "data"), CASES)
@settings(max_examples=12)
@given(start=PHRASES, loop=st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join))
def test_a_model_stuck_in_a_long_loop_gets_finite_scores(name, data, start, loop):
    result = score(name, data, start + loop * (20_000 // len(loop)) + "x")
    assert isinstance(result, Score), result
    assert all(map(math.isfinite, result.values.values()))


@pytest.mark.parametrize(("name", "data"), CASES)
def test_an_empty_reply_scores_0(name, data):
    assert set(score(name, data, "").values.values()) == {0}
