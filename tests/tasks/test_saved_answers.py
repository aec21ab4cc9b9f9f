import pytest

import harness
from harness import InputError

CAPITALS = [
    ("Australia", "Sydney", "Canberra"),
    ("Turkey", "Istanbul", "Ankara"),
    ("France", "Paris", "Paris"),
]
QUESTION = {"question": "Port?", "expected": "Oban"}


def test_the_column_being_scored_is_never_the_reference(table, tmp_path):
    def accuracy(names, **options):
        path = table(dict(zip(names, each, strict=False)) for each in CAPITALS)
        model = {"model_options": {"columns": {"output": names[1]}}, "runs": tmp_path / "runs"}
        [made] = harness.evaluate("short_qa", f"answers:{path}", data=path, task_options=options, **model)
        return made.summary.metrics["accuracy"].value

    assert accuracy(["question", "answer", "gold"]) == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="holds the answers being scored"):
        accuracy(["question", "answer", "gold"], columns={"expected": "answer"})
    with pytest.raises(InputError, match="holds the answers being scored"):
        accuracy(["question", "output"])


def test_an_answer_is_scored_whole(run):
    reply = "First a quotation.\nText: it was fine.\nSo the label is good"
    rows = [{"text": "Fine", "label": "good"}, {"text": "Poor", "label": "bad"}]
    item = run("classify", rows, [reply, "bad"]).items[0]
    assert (item["output"], item["scores"]["accuracy"]) == (reply, 1)


@pytest.mark.parametrize("as_message", [False, True])
def test_reasoning_tool_calls_and_passages_are_carried(run, table, as_message):
    parts = {
        "reasoning_content": "West.",
        "tool_calls": [{"function": {"name": "map", "arguments": '{"x": 1}'}}],
    }
    saved = (
        {"output": {"role": "assistant", "content": "Oban", **parts}}
        if as_message
        else {"output": "Oban", **parts}
    )
    saved["contexts"] = ["One.", {"page_content": "Two.", "metadata": {"source": "b.md"}}]
    [item] = run("short_qa", [QUESTION], f"answers:{table([saved])}").items
    assert (item["output"], item["reasoning"]) == ("Oban", "West.")
    assert [(call["name"], call["arguments"]) for call in item["tool_calls"]] == [("map", {"x": 1})]
    assert [(each["source"], each["text"]) for each in item["passages"]] == [("", "One."), ("b.md", "Two.")]


@pytest.mark.parametrize("saved", [["Mull", "Oban"], "Oban"])
def test_a_reply_may_be_saved_for_each_turn_or_for_the_last(run, saved):
    [item] = run("short_qa", [{"turns": ["Island?", "Port?"], "expected": "Oban"}], [saved]).items
    assert (item["output"], "Mull" in item["prompt"]) == ("Oban", "Mull" in saved)


def test_answers_matched_by_order_line_up_with_a_sample(run):
    rows = [{"question": f"What is {n}?", "expected": str(n), "group": "ab"[n // 10]} for n in range(20)]
    result = run("short_qa", rows, [str(n) for n in range(20)], limit=4)
    assert (result.metrics["accuracy"], {item["group"] for item in result.items}) == (1, {"a", "b"})
    with pytest.raises(InputError, match="--first 4"):
        run("short_qa", rows, list("0123"), limit=4)


def test_the_reference_model_is_right_on_choices_that_are_letters_themselves(run):
    rows = [{"question": "Which vitamin?", "choices": ["B", "A"], "answer": 0}]
    assert run("multiple_choice", rows).metrics["accuracy"] == 1
