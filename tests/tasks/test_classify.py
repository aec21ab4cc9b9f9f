import pytest
from sklearn.metrics import confusion_matrix, f1_score

from harness import InputError

RIGHT = ["bad", "good", "good", "mixed", "bad", "good"]
ROWS = [{"text": f"Review {number}", "label": label} for number, label in enumerate(RIGHT)]


def test_macro_f1_and_the_confusion_matrix_equal_scikit_learns(run):
    result = run("classify", ROWS, ["Bad.", "It is good", "bad", "good or mixed", "no idea", "**Good**"])
    read, labels = ["bad", "good", "bad", "-", "-", "good"], ["bad", "good", "mixed"]
    assert result.metrics == pytest.approx(
        {
            "accuracy": 3 / 6,
            "no_answer": 2 / 6,
            "macro_f1": f1_score(RIGHT, read, labels=labels, average="macro"),
        }
    )
    matrix = confusion_matrix(RIGHT, read, labels=[*labels, "-"])[:3].tolist()
    assert [list(row[1:]) for row in result.report("Confusion").rows] == matrix


def test_the_labels_shown_do_not_depend_on_the_limit(run):
    assert "bad, good, mixed" in run("classify", ROWS, limit=1).items[0]["prompt"]


def test_given_labels_name_numbered_classes(run):
    result = run("classify", [{"text": "Fine", "label": 1}, {"text": "Poor", "label": 0}], labels="no,yes")
    assert [item["expected"] for item in result.items] == [["yes"], ["no"]]


def test_a_label_outside_the_given_ones_is_refused(run):
    with pytest.raises(InputError, match=r'"mixed" for .* line 4'):
        run("classify", ROWS, labels="good,bad")


def test_likelihood_picks_the_likeliest_label(run, tiny_model):
    for item in run("classify", ROWS, tiny_model(), likelihood=True).items:
        assert item["output"] == max(zip(item["logprobs"], ["bad", "good", "mixed"], strict=True))[1]
        assert item["scores"]["accuracy"] == ([item["output"]] == item["expected"])


def test_an_instruction_set_shows_both_its_instruction_and_its_input(run):
    rows = [{"instruction": "Judge the tone.", "input": f"So {word}!", "output": word} for word in RIGHT]
    prompt = run("classify", rows).items[0]["prompt"]
    assert prompt.count("So bad!") == prompt.count("Judge the tone.") == 1


def test_labels_that_differ_by_case_width_or_a_full_stop_are_one(run):
    rows = [
        {"text": "t", "label": label}
        for label in ("billing.", "Billing", "ｂｉｌｌｉｎｇ", "billing", ["sales"])
    ]
    assert [item["expected"] for item in run("classify", rows).items] == [["billing"]] * 4 + [["sales"]]


def test_numbered_classes_that_fit_from_0_and_from_1_need_a_key(run):
    rows = [{"text": "Fine", "label": 1}, {"text": "Poor", "label": 2}]
    with pytest.raises(InputError, match=r"key=index.*key=number"):
        run("classify", rows, labels="a,b,c")
    assert run("classify", rows, labels="a,b,c", key="number").items[0]["expected"] == ["a"]
    assert run("classify", rows, labels="a,b").items[0]["expected"] == ["a"]
