import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness import Answer, Item, Output, Prompt, Score
from harness.registry import registry

PIECES = [
    "{",
    "}",
    "[",
    "]",
    '"',
    "'",
    ":",
    ",",
    " ",
    "\n",
    ".",
    "A",
    "not",
    "yes",
    "firm",
    "北京",
    "。",
    "\\",
]
REPLIES = st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
DATA = {
    "choice": {"choices": ["yes", "no"], "right": [0], "lettered": True},
    "label": {"labels": ["yes", "no"]},
    "extraction": {"fields": {"firm": ["yes"]}},
}
PLAIN = ["match", "squad", "overlap", "tfidf", "jaccard", "style", "extraction"]
CASES = [*DATA.items(), *((name, {}) for name in PLAIN)]


def score(name, data, reply):
    answer = Answer(Item("1", Prompt("Well?"), ("yes",), data=data), Output(reply), {})
    [result] = registry().load("scorers", name)().score([answer], None)
    return result


@pytest.mark.parametrize(("name", "data"), CASES)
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
def test_an_empty_reply_scores_0(name, data):
    assert set(score(name, data, "").values.values()) == {0}
