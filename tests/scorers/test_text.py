import pytest

from harness.scorers.readability import count_ideas
from harness.text import sentences


@pytest.mark.parametrize(
    ("sentence", "ideas", "words"),
    [
        ("The old gray mare has a very large nose.", 5, 9),  # old, gray, has, very, large
        ("She has been singing.", 1, 4),
        ("He is tall.", 1, 3),
        ("They didn't want to go.", 3, 5),  # not, want, go
    ],
)
def test_ideas_are_counted_by_cpidrs_rules(sentence, ideas, words):
    assert count_ideas([sentence]) == (ideas, words)


def test_a_lists_numbers_and_wrapped_lines_make_no_sentences():
    text = "Dr. Lee gave two\nreasons:\n1. Trade grew\n2. Wars ended. Then it rained."
    assert sentences(text) == ["Dr. Lee gave two\nreasons:", "Trade grew", "Wars ended.", "Then it rained."]
