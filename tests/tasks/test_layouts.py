"""Published layouts need no option, and a model that knows the answers scores in full on them."""

import csv
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, Table
from harness.tables import write_table
from harness_tasks.classify import classify
from harness_tasks.detection import task_for
from harness_tasks.extract import extract
from harness_tasks.multiple_choice import multiple_choice

QUIZ = [
    ("Which is a river?", ["Tay", "Skye", "Perth"], 0),
    ("Which is a town?", ["Spey", "Mull", "Oban"], 2),
    ("Which is an island?", ["Dee", "Iona", "Ayr"], 1),
]


def columns(names, choices):
    return dict(zip(names, choices, strict=True))


def labelled(choices):
    return [{"label": label, "text": text} for label, text in columns("ABC", choices).items()]


def marks(right):
    return [int(at == right) for at in range(3)]


LAYOUTS = {
    "from 0": lambda q, c, k: {"question": q, **columns(["choice0", "choice1", "choice2"], c), "label": k},
    "from 1": lambda q, c, k: {
        "question": q,
        **columns(["Option 1", "Option 2", "Option 3"], c),
        "key": k + 1,
    },
    "op": lambda q, c, k: {"question": q, **columns(["opa", "opb", "opc"], c), "cop": k + 1},
    "any series": lambda q, c, k: {"question": q, **columns(["mc_1", "mc_2", "mc_3"], c), "answer": k + 1},
    "by letter": lambda q, c, k: {"question": q, "options": columns("ABC", c), "answer": "ABC"[k]},
    "nested": lambda q, c, k: {"question": {"stem": q, "choices": labelled(c)}, "answerKey": "ABC"[k]},
    "own letters": lambda q, c, k: {
        "question": q,
        "options": [f"({label}){text}" for label, text in columns("ABC", c).items()],
        "answer": None,
        "label": ["ABC"[k]],
    },
    "letter and text": lambda q, c, k: {"question": q, "choices": c, "answer": f"{'ABC'[k]}. {c[k]}"},
    "target scores": lambda q, c, k: {"input": q, "target_scores": columns(c, marks(k))},
    "mask": lambda q, c, k: {"question": q, "choices": c, "labels": marks(k)},
    "listed text": lambda q, c, k: {"inputs": q, "multiple_choice_targets": c, "targets": [c[k]]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_every_layout_of_choices_gives_the_same_quiz(run, tmp_path, layout, suffix):
    write_table(path := tmp_path / f"quiz.{suffix}", [LAYOUTS[layout](*each) for each in QUIZ])
    result = run("multiple_choice", path, ["A", "C", "A"])
    assert result.scores("accuracy") == [1, 1, 0]
    assert "Which is a river?\nA. Tay\nB. Skye\nC. Perth\n" in result.items[0]["prompt"]


@pytest.mark.parametrize("keys", ["ABC", "012"])
def test_a_table_of_choices_needs_no_header(run, tmp_path, keys):
    quiz = [*QUIZ, ("Which is a column?", ["question", "answer", "text"], 0)]
    with (path := tmp_path / "quiz.csv").open("w", newline="") as file:
        csv.writer(file).writerows([question, *choices, keys[right]] for question, choices, right in quiz)
    assert run("multiple_choice", path, ["A", "C", "B", "B"]).scores("accuracy") == [1, 1, 1, 0]


def test_distractors_are_mixed_with_the_answer(run):
    rows = [
        {"question": f"{n}?", "correct_answer": "yes", "distractor1": "no", "distractor2": "eh"}
        for n in range(9)
    ]
    result = run("multiple_choice", rows, ["yes"] * 9, method="reply")
    assert result.metrics["accuracy"] == 1
    assert {item["expected"][0] for item in result.items} == set("ABC")


@pytest.mark.parametrize("key", [["A", "C"], "AC", "A, C", "A、C", [0, 2], ["Tay", "Spey"], [1, 0, 1]])
def test_several_right_choices_are_scored_as_a_set(run, key):
    rows = [{"question": "Which are rivers?", "choices": ["Tay", "Skye", "Spey"], "answer": key}] * 4
    assert run("multiple_choice", rows, ["A, C", "C and A", "A", "A, B, C"]).scores("accuracy") == [
        1,
        1,
        0,
        0,
    ]
    with pytest.raises(InputError, match="method=reply"):
        run("multiple_choice", rows, method="text")


def test_letters_that_are_also_a_choices_text_are_not_guessed(run):
    with pytest.raises(InputError, match=r"key=letter.*key=text"):
        run(
            "multiple_choice",
            [{"question": "Blood?", **columns("ABCD", ["A", "B", "AB", "O"]), "answer": "AB"}],
        )


@pytest.mark.parametrize(
    ("file", "task", "size"),
    [
        ("mmlu_anatomy_test.csv", "multiple_choice", 40),
        ("medmcqa_mir.csv", "multiple_choice", 40),
        ("openbookqa.jsonl", "multiple_choice", 40),
        ("agieval_lsat-ar.jsonl", "multiple_choice", 40),
        ("agieval_jec-qa-kd.jsonl", "multiple_choice", 40),
        ("inspect_theory_of_mind.jsonl", "short_qa", 40),
    ],
)
def test_published_files_run_as_they_are(run, public_data, file, task, size):
    result = run(task, path := public_data / "layouts" / file)
    assert (task_for(Table(path)), result.summary.n, result.metrics["accuracy"]) == (task, size, 1)


@pytest.mark.parametrize(
    ("row", "task"),
    [
        ({"question": "Who?", "answer": "It is the harbour master who decides that."}, "open_qa"),
        ({"turns": ["Who?", "Why?"]}, "open_qa"),
        ({"answer_start": "It was", "expected": "Maud"}, "askhist_cloze"),
        ({"text": "Fine", "label": "good"}, "classify"),
        ({"text": "Acme paid", "expected": {"firm": "Acme"}}, "extract"),
        ({"text": "A long story"}, "perplexity"),
    ],
)
def test_a_tables_task_is_told_by_its_columns(row, task):
    assert task_for(Table([row])) == task


@pytest.mark.parametrize(
    ("task", "cells", "reference"),
    [
        ("short_qa", {}, "Oban"),
        ("multiple_choice", {"A": "Ayr", "B": "Oban"}, "B"),
        ("classify", {}, "Oban"),
        ("extract", {}, '{"town": ["Oban"]}'),
        ("askhist_cloze", {"answer_start": "It is"}, "Oban"),
        ("style", {}, "Oban"),
    ],
)
def test_every_task_sends_the_whole_conversation(run, task, cells, reference):
    texts = ["Be brief.", "I sail west.", "Noted.", "Which port?", reference]
    roles = ["system", "user", "assistant", "user", "assistant"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
    row = {"messages": messages, "tools": [{"name": "chart"}], "contexts": ["Oban is west."], **cells}
    [item] = run(task, [row], **({"labels": "Ayr,Oban"} if task == "classify" else {})).items
    assert item["expected"] == [reference]
    assert all(text in item["prompt"] for text in (*texts[:4], "chart", "Oban is west."))
    assert "role" not in item["prompt"]


@pytest.mark.parametrize(("task", "data"), [("multiple_choice", None), ("classify", None)])
def test_a_local_model_can_be_made_to_write_its_choice(run, tiny_model, task, data):
    [item] = run(task, data, tiny_model(), method="reply", limit=1, max_tokens=3).items
    assert item["tokens_out"] > 0
    assert not item.get("logprobs")


KEYS = st.sampled_from(["text", "label", "labels", "choices", "stem", "A", "B", "correct"])
JUNK = st.recursive(
    st.sampled_from(["", "A", "AB", "(A)x", "(B)y", "x|y", "1", None, 0, 1, 2.5, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
HEADERS = st.sampled_from(["question", "choices", "options", "target_scores", "answer", "label", "A", "opb"])


@settings(max_examples=150)
@given(st.sampled_from(list(LAYOUTS.values())), st.dictionaries(HEADERS, JUNK, max_size=2), st.booleans())
def test_a_damaged_layout_gives_sound_items_or_an_input_error(layout, damage, everywhere):
    rows = [layout(*each) | (damage if everywhere or each is QUIZ[1] else {}) for each in QUIZ]
    for task in (multiple_choice, classify, extract):
        with suppress(InputError):
            for item in task(Table(rows)).items:
                assert item.prompt.question
                assert all(0 <= at < len(item.choices) for at in item.right)
