import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from harness import Table
from harness_plugins.curation.contamination.matching import TrigramIndex

QUESTIONS = {
    "copied": "Which Carthaginian general crossed the Alps with elephants?",
    "edited": "Which Venetian merchant dictated an account of his travels in a Genoese prison?",
    "chinese": "国有资本经营预算应当报请哪个机关批准？",
    "alike": "What was the name of the capital of the Inca empire?",
    "short": "What is sin?",
}
TRAINING = [
    "Quiz: WHICH Carthaginian general crossed\nthe Alps, with elephants",
    "So which Venetian trader dictated an account of his travels in a Genoese prison",
    "请问国有资本经营预算应当报哪个机关批准",
    "What was the name of the capital of the Aztec state? We ask what is sin, and the answer is no.",
]


def found(result):
    assert result.status == 0, result.err
    return {match["id"]: match["match"] for match in result.json["overlaps"][0]["matches"]}


@pytest.fixture
def seek(cli, write):
    def run(task, rows, *train):
        return cli(
            "overlap", "--task", task, "--data", write("test.jsonl", rows), "--json", "--train", *train
        )

    return run


@pytest.fixture
def questions():
    return [{"id": name, "question": text, "answer": "Hannibal"} for name, text in QUESTIONS.items()]


@pytest.mark.parametrize("source", ["chats.jsonl", "table.csv", "texts"])
def test_copies_and_light_edits_are_found_and_lookalikes_are_not(seek, write, questions, source):
    write("chats.jsonl", [{"messages": [{"role": "user", "content": text}]} for text in TRAINING])
    Path("table.csv").write_text("n;prompt\n" + "".join(f'1;"{text}"\n' for text in TRAINING), "gb18030")
    Path("texts").mkdir()
    for number, text in enumerate(TRAINING):
        Path(f"texts/{number}.{'html' if number % 2 else 'txt'}").write_text(text)
    assert found(seek("short_qa", questions, source, "--encoding", "gb18030")) == {
        "copied": "exact",
        "edited": "near",
        "chinese": "near",
    }


def test_a_short_question_counts_as_a_whole_cell(seek, write, questions):
    write("train.jsonl", [{"prompt": "what is sin", "completion": "Any want of conformity."}])
    assert found(seek("short_qa", questions, "train.jsonl")) == {"short": "exact"}


@pytest.mark.parametrize(
    "row",
    [
        {"conversations": [{"from": "human", "value": "What is sin?"}, {"from": "gpt", "value": "A want."}]},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": "What is sin?"}]}]},
        {"instruction": "Go on.", "history": [["What is sin?", "A want."]]},
    ],
)
def test_a_short_question_counts_as_a_whole_message_in_any_layout(seek, write, questions, row):
    assert found(seek("short_qa", questions, write("train.jsonl", [row]))) == {"short": "exact"}


def test_a_conversation_is_found_by_its_earlier_turns_and_not_by_a_short_follow_up(seek, write):
    def chat(opening):
        texts = [opening, "Let me think.", "Who was it?", "Hannibal"]
        return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]

    rows = [{"id": name, "messages": chat(QUESTIONS[name])} for name in ("copied", "alike")]
    assert found(seek("short_qa", rows, write("train.jsonl", rows[:1]))) == {"copied": "exact"}


def test_a_datasets_own_test_split_is_not_taken_for_training_data(seek, write, questions):
    write("set/train.jsonl", questions[:1])
    write("set/test.jsonl", questions)
    assert found(seek("short_qa", questions, "set")) == {"copied": "exact"}


def test_a_stock_question_is_told_apart_by_its_choices(seek, write):
    stem = "Which of the following statements about plant cells is correct?"
    options = ["mitochondria burn sugar slowly", "vacuoles store water daily", "walls hold rigid cellulose"]
    rows = [{"id": text[:4], "question": stem, "A": text, "B": text[::-1], "answer": "A"} for text in options]
    write("train.jsonl", rows[:1])
    assert found(seek("multiple_choice", rows, "train.jsonl")) == {"mito": "exact"}


def test_a_long_text_is_found_when_cut_into_chunks_and_when_a_part_leaked(seek, write):
    chance = random.Random(0)
    texts = {name: [f"w{chance.randrange(3000)}" for _ in range(1000)] for name in ("cut", "half", "new")}
    chunks = [texts["cut"][start : start + 170] for start in range(0, 1000, 170)] + [texts["half"][:500]]
    write("train.jsonl", [{"text": " ".join(chunk)} for chunk in chunks])
    rows = [{"id": name, "text": " ".join(words)} for name, words in texts.items()]
    assert found(seek("perplexity", rows, "train.jsonl")) == {"cut": "near", "half": "partial"}


@pytest.mark.parametrize("name", ["chinese/laws", "qa/squad_history.jsonl"])
def test_every_cloze_item_is_found_in_the_text_that_it_was_made_from(cli, public_data, name):
    source = public_data / name
    cli("make-cloze", source, "--out", "a.csv", "--limit", 30)
    assert (
        len(found(cli("overlap", "--task", "askhist_cloze", "--data", "a.csv", "--train", source, "--json")))
        == 30
    )


def test_a_short_cloze_sentence_is_found_inside_a_longer_text(seek):
    Path("help.txt").write_text("Storage is limited. Each user has 5 GB in all.")
    rows = [{"id": f"{size}", "answer_start": "Each user has", "expected": f"{size} GB"} for size in (5, 9)]
    assert found(seek("askhist_cloze", rows, "help.txt")) == {"5": "exact"}


def test_a_run_is_scored_with_and_without_what_was_found(cli, write, questions):
    write("test.jsonl", questions)
    write("train.jsonl", [{"text": text} for text in TRAINING])
    write("said.jsonl", [{"output": output} for output in ["Hannibal"] * 4 + ["Scipio"]])
    run = cli("eval", "--task", "short_qa", "--data", "test.jsonl", "--model", "answers:said.jsonl", "--json")
    command = "overlap", run.json["runs"][0]["id"], "--train", "train.jsonl"
    scores = cli(*command, "--json", "--out", "found.csv").json["overlaps"][0]["scores"]
    assert {name: (each["accuracy"]["value"], each["accuracy"]["n"]) for name, each in scores.items()} == {
        "all": (0.8, 5),
        "found": (1, 3),
        "clean": (0.5, 2),
    }
    assert scores["clean"]["accuracy"]["low"] == pytest.approx(
        binomtest(1, 2).proportion_ci(method="wilson").low
    )
    assert [row.text("where") for row in Table("found.csv").rows()] == [
        f"train.jsonl line {n}" for n in (1, 2, 3)
    ]
    assert "50.0%" in cli(*command).out


def test_training_data_that_is_missing_or_empty_is_never_reported_as_clean(seek, questions):
    Path("empty").mkdir()
    Path("blank.txt").write_text("\n")
    assert [seek("short_qa", questions, each).status for each in ("empty", "blank.txt", "typo.csv")] == [
        2
    ] * 3


WORDS = st.sampled_from(["salt", "the", "of", "fish", "tar"])


@given(st.lists(st.lists(WORDS, min_size=3, max_size=12), min_size=1), st.lists(WORDS), st.lists(WORDS))
def test_exact_sightings_are_those_of_a_plain_search(pieces, before, after):
    text, index = before + pieces[0] + after, TrigramIndex(map(tuple, pieces))
    index.scan(text, "here")
    exact = {piece for piece, alignment in index.best.items() if alignment.exact}
    assert exact == {tuple(piece) for piece in pieces if f" {' '.join(piece)} " in f" {' '.join(text)} "}
