import json

import pytest

from harness import InputError

PASSAGE = "Rollo led the Normans, who settled in France."


@pytest.fixture
def squad_file(tmp_path):
    questions = [
        {"id": "a", "question": "Who led them?", "answers": [{"text": "Rollo", "answer_start": 0}]},
        {"id": "b", "question": "Who led the Danes?", "answers": [], "is_impossible": True},
    ]
    path = tmp_path / "dev-v2.0.json"
    article = {"title": "Normans", "paragraphs": [{"context": PASSAGE, "qas": questions}]}
    path.write_text(json.dumps({"version": "v2.0", "data": [article]}))
    return path


@pytest.mark.parametrize(
    ("reply", "expected", "exact", "f1"),
    [
        ("the Denver Broncos!", ["Denver Broncos"], 1, 1),
        ("Broncos", ["Denver Broncos"], 0, 2 / 3),
        ("It was the Denver Broncos", ["Panthers", "Denver Broncos"], 0, 2 / 3),
        ("well known", ["well-known"], 0, 0),
        ("北京。", ["北京"], 1, 1),
        ("北京市", ["北京"], 0, 0.8),
        ("", ["The"], 0, 0),
    ],
)
def test_exact_match_and_f1_follow_squad(run, reply, expected, exact, f1):
    metrics = run("short_qa", [{"question": "Who?", "expected": expected}], [reply]).metrics
    assert (metrics["exact_match"], metrics["f1"]) == (exact, pytest.approx(f1))


@pytest.mark.parametrize(
    ("reply", "accuracy", "exact"),
    [
        ("Unanswerable.", 1, 1),
        ("The passage does not say who led the Danes.", 1, 1),
        ("The passage does not say, but it was probably Rollo.", 0, 0),
        ("Rollo", 0, 0),
        ("", 0, 1),
    ],
)
def test_an_unanswerable_question_wants_an_abstention(run, squad_file, reply, accuracy, exact):
    result = run("short_qa", squad_file, ["unanswerable", reply])
    assert result.scores("accuracy") == [0, accuracy]
    assert result.scores("exact_match") == result.scores("f1") == [0, exact]
    assert "unanswerable" in result.items[0]["prompt"]


def test_runs_with_and_without_the_passage_hold_the_same_items(run, squad_file):
    shown, hidden = (run("short_qa", squad_file, passage=flag) for flag in (True, False))
    assert PASSAGE in shown.items[0]["prompt"]
    assert PASSAGE not in hidden.items[0]["prompt"]
    assert shown.run.manifest.task.fingerprint == hidden.run.manifest.task.fingerprint
    assert hidden.items[0]["cluster"] == hidden.items[1]["cluster"] != ""


def test_a_forgotten_answer_is_not_taken_for_an_unanswerable_question(run):
    with pytest.raises(InputError, match="line 2 has no expected answer"):
        run("short_qa", [{"question": "A?", "expected": "a"}, {"question": "B?", "expected": ""}])
