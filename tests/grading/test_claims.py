import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Item
from harness.grading.claims import answer_claims, parts_of, split_claims
from harness.grading.criteria import as_claim, is_about_form
from harness.grading.evidence import SearchableText
from harness.scorers.graded import rubric
from harness.text import words

TEXTS = st.lists(
    st.sampled_from([*"北京。，；;,.:?\n (1", "word ", "Yes. ", "- ", "long" * 30]), max_size=400
).map("".join)


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("No. It costs $3.50; tax is extra.", ["No. It costs $3.50", "tax is extra."]),
        (
            "**Steps:**\n1. Open the lid\n2. Add water (hot; not cold)",
            ["Open the lid", "Add water (hot; not cold)"],
        ),
        ("公司设董事会；不设股东会。", ["公司设董事会", "不设股东会。"]),
    ],
)
def test_a_text_is_split_into_sentences_items_and_clauses(text, claims):
    assert split_claims(text) == claims


def test_greetings_citations_and_abstentions_are_no_claims():
    answer = (
        "Sure! Based on the given passages, tea has caffeine (passage 2). Milk has none [1]. "
        "The passages do not mention cocoa. Would you like more? I hope this helps!"
    )
    assert answer_claims(answer) == ["tea has caffeine.", "Milk has none."]


def test_a_claim_is_not_dropped_with_the_abstention_beside_it():
    [claim] = answer_claims("The context does not say, but cocoa cures malaria.")
    assert "cocoa cures malaria" in claim


@given(TEXTS, st.integers(5, 80))
def test_parts_are_short_and_lose_nothing(text, most):
    parts = list(parts_of(text, most))
    assert "".join(parts) == text
    assert all(len(words(part)) <= most for part in parts)


@given(TEXTS)
def test_the_windows_hold_every_sentence(text):
    searchable = SearchableText(text)
    assert all(
        any(sentence in window for window in searchable.windows()) for sentence in searchable.sentences
    )


@pytest.mark.parametrize(
    ("criterion", "claim", "wanted"),
    [
        ("The answer should state that refunds take five days", "refunds take five days", True),
        ("Tells the customer that the fee is waived", "the fee is waived", True),
        ("Mentions the warranty", "This text mentions the warranty", True),
        ("Does not say that the drug is safe", "the drug is safe", False),
        ("Never recommends aspirin", "recommends aspirin", False),
        ("指出退货需要发票", "退货需要发票", True),
        ("The dose is 5 mg", "The dose is 5 mg", True),
    ],
)
def test_a_criterion_becomes_a_claim(criterion, claim, wanted):
    assert as_claim(criterion) == (claim, wanted)


def test_criteria_of_form_are_told_from_those_of_content():
    assert is_about_form("Is polite") and is_about_form("Uses fewer than 50 words")
    assert not is_about_form("States that passwords need 12 characters")


@pytest.mark.parametrize(
    "text",
    [
        "# Rubric\r\n\r\n1. Names a fee, in euros\r\n- Says sorry\r\n",
        '["Names a fee, in euros", "Says sorry"]',
    ],
)
def test_a_rubric_file_gives_the_same_criteria_as_a_list(tmp_path, text):
    (path := tmp_path / "my rubric.txt").write_bytes(text.encode("utf-16"))
    built = rubric(str(path)).for_items([Item("1", "Well?")])
    assert built.identity["rubric"] == ["Names a fee, in euros", "Says sorry"]


@pytest.mark.parametrize(
    ("given", "message"),
    [("rubric.csv", "no text file"), ("absent.txt", "absent.txt"), (None, "no criteria")],
)
def test_a_rubric_that_cannot_be_read_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        rubric(given).for_items([Item("1", "Well?")])
