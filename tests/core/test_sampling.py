"""What --limit keeps, and which examples --shots shows."""

from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.planning.sampling import stratified_sample


def sorted_sheet():
    labels = ["billing"] * 70 + ["delivery"] * 100 + ["refund"] * 30
    Path("q.csv").write_text(
        "text,label\n" + "".join(f"Ticket {n},{each}\n" for n, each in enumerate(labels))
    )


def labels_of(**options):
    sorted_sheet()
    [run] = harness.evaluate("classify", "reference", data="q.csv", **options)
    return Counter(item.expected[0] for item in run.items())


def test_a_limit_on_a_sorted_sheet_keeps_each_labels_share(cli):
    assert labels_of(limit=20) == {"billing": 7, "delivery": 10, "refund": 3}
    assert labels_of(first=20) == {"billing": 20}


def test_examples_cover_the_labels(cli):
    sorted_sheet()
    [preview] = harness.preview("classify", "reference", data="q.csv", shots=3, first=1)
    examples = preview.prompts[0].prompt.partition("Ticket")[2]
    assert [examples.count(label) for label in ("billing", "delivery", "refund")] == [1, 1, 1]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy")), min_size=2, max_size=60), st.data())
def test_a_larger_sample_contains_a_smaller_one_whatever_the_order_of_the_rows(rows, data):
    items = [harness.Item(str(n), "?", label, group) for n, (group, label) in enumerate(rows)]
    count = data.draw(st.integers(1, len(items) - 1))
    small = {item.id for item in stratified_sample(items, count)}
    assert len(small) == count
    assert small < {item.id for item in stratified_sample(items[::-1], count + 1)}
    for group, size in Counter(item.group for item in items).items():
        kept = sum(item.group == group and item.id in small for item in items)
        assert abs(kept - count * size / len(items)) < 2
