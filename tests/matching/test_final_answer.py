import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.matching import final_answer, is_prose, match


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("2 + 2 = 4, and twice that.\n#### 8", "8"),
        (r"So $x = \boxed{\frac{1}{2}}$, not 3.", r"\frac{1}{2}"),
        (r"The roots are \boxed{1} and \boxed{4}.", "1, 4"),
        ("<answer>Oslo</answer> Bergen is smaller.", "Oslo"),
        ('{"why": "Bergen is smaller", "answer": "Oslo"}', "Oslo"),
        ("The answer is Dr. J. K. Lund. She wrote it in 1990.", "Dr. J. K. Lund"),
        ("Final answer: Oslo\n\nFor Sweden the answer is Stockholm.", "Oslo"),
        ("The answer is Bergen. Sorry, I meant Oslo.", "Oslo."),
        ("The answer is Oslo. A tempting answer is Bergen.", "Oslo."),
        ("### Answer\n**Oslo**", "**Oslo**"),
        ("甲不对，故选乙。", "乙"),
        ("#### Background\nOslo grew quickly.", "#### Background\nOslo grew quickly."),
        ("The answer is found by halving ten.", "The answer is found by halving ten."),
    ],
)
def test_the_final_answer_is_what_a_text_states(text, answer):
    assert final_answer(text).rstrip(".") == answer.rstrip(".")


STATEMENTS = ["The answer is {}.", "#### {}", r"\boxed{{{}}}", "<answer>{}</answer>", "答案是{}。", "**{}**"]


@given(
    st.integers(-999, 999), st.integers(-999, 999), st.sampled_from(STATEMENTS), st.sampled_from(STATEMENTS)
)
def test_only_the_final_number_counts_in_a_reply_and_in_a_reference(right, other, reply, reference):
    def worked(step, final, form):
        return f"At first sight the total here comes to {step} of them.\n{form.format(final)}"

    expected = [worked(other, right, reference.replace("**{}**", "#### {}"))]
    assert match(worked(other, right, reply), expected).correct
    assert match(worked(right, other, reply), expected).correct == (right == other)


def test_working_that_ran_out_of_tokens_has_no_answer():
    working = "We go through the words one at a time and compare their letters. " * 8
    question = "Sort these words: oak elm fir"
    assert match(f"{working}That gives elm fir oak.", ["elm fir oak"], question=question).correct
    assert not match(
        f"{working}So far elm fir oak, but we must now", ["elm fir oak"], question=question
    ).correct


@pytest.mark.parametrize(
    ("reference", "prose"),
    [
        ("Refunds take five days to arrive.", True),
        ("It is not covered", True),
        ("because the tenant gave no notice before leaving the flat", True),
        ("该条款无效，因为双方都没有在合同上签字。", True),
        ("She sells 3 of the 9 eggs, which leaves 6.\n#### 6", False),
        ("The Man Who Would Be King and Other Stories", False),
        ("nausea, headache, dizziness, rash, fatigue, dry mouth and cough", False),
        ("git log --oneline --graph --all --decorate", False),
        ("alder birch cedar down elm fir hazel larch oak pine", False),
        ("acute myeloid leukemia", False),
        ("国务院国有资产监督管理委员会", False),
    ],
)
def test_a_sentence_is_prose_and_a_title_list_or_worked_answer_is_not(reference, prose):
    assert is_prose(reference) == prose


@pytest.mark.parametrize(
    ("output", "expected", "correct", "unsure"),
    [
        ("heart attack", "myocardial infarction", False, True),
        ("John Quincy Adams", "John Adams", True, True),
        ("Vancouver, Canada", "Vancouver, British Columbia", False, True),
        ("60 Hz", "50 Hz", False, False),
        ("Not Rome", "Rome", False, False),
        ("Rome", "Rome", True, False),
    ],
)
def test_the_rules_say_when_they_are_unsure(output, expected, correct, unsure):
    verdict = match(output, [expected], question="Who, what or where?")
    assert (verdict.correct, verdict.unsure) == (correct, unsure)
