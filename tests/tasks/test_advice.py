"""A file that reads in two ways is refused, and every option that the error offers works as it is typed."""

import json
import re
import shlex
from pathlib import Path

import pytest

from harness.tables import write_table

OPTION = re.compile(r"""-[TM] (?:"[^"]*"|'[^']*'|\S*[^\s.,])""")
ASK, REPLY = {"role": "user", "content": "Port?"}, {"role": "assistant", "content": "Oban"}
STORY = "The ferry left the pier at dawn and crossed the sound. " * 3
REVIEWS = [("Fine", "phones", "good"), ("Poor", "laptops", "bad"), ("Nice", "laptops", "good")]


def rows(header, *values):
    return [dict(zip(header.split(";"), each, strict=True)) for each in values]


# Each case gives what the items expect, or else what their prompt shows, once an offered option is added.
CASES = {
    "two answers": ("short_qa", rows("question;answer;gold", ("Q", "a", "b")), [["a"], ["b"]]),
    "longer headers": ("short_qa", rows("Ticket;Customer question;Ideal answer", ("T1", "Q", "a")), [["a"]]),
    "odd headers": (
        "short_qa",
        rows("question;Answer, 1st;answer $;target!", ("Q", "z", "a", "b")),
        [["a"], ["b"]],
    ),
    "semicolons": (
        "short_qa",
        rows("Question;Best Answer;Correct Answers", ("Q", "a", "a; b")),
        [["a"], ["a", "b"]],
    ),
    "two questions": ("short_qa", rows("prompt;query;answer", ("P1", "Q1", "a")), ["P1", "Q1"]),
    "a typo": ("short_qa", rows("question;Contxt;answer", ("Q", "Passage", "a")), ["Passage", "Q"]),
    "a long column": ("short_qa", rows("question;answer;tale", ("Q", "a", STORY)), ["ferry", "Q"]),
    "a second passage": (
        "short_qa",
        rows("question;context;answer;tale", ("Q", "Tide", "a", STORY)),
        ["ferry", "Tide"],
    ),
    "a deciding column": (
        "short_qa",
        rows(
            "question;answer;rule",
            ("May I keep a cat?", "yes", "Pets are fine"),
            ("May I keep a cat?", "no", "No pets here"),
        ),
        ["Pets are", "cat"],
    ),
    "repeated ids": ("short_qa", rows("id;question;answer", (1, "Q", "a"), (1, "R", "b")), [["a"]]),
    "a history in prose": (
        "short_qa",
        rows("history;question;answer", ("Smoker", "Q", "a")),
        ["Smoker", "Q"],
    ),
    "a chat in prose": ("short_qa", rows("conversation;answer", ("A: hello", "a")), ["A: hello"]),
    "tools in prose": ("short_qa", rows("tools;question;answer", ("saw", "Q", "a")), ["Q"]),
    "a turn and a column": ("short_qa", rows("messages;answer", ([ASK, REPLY], "Ayr")), [["Oban"], ["Ayr"]]),
    "a turn and a question": (
        "short_qa",
        rows("messages;question;answer", ([ASK], "Why?", "a")),
        ["Port?", "Why?"],
    ),
    "two labels": ("classify", rows("text;category;mood", *REVIEWS), [["phones"], ["good"]]),
    "a list for a label": (
        "classify",
        rows("question;labels;verdict", ("Q", ["a", "b"], "yes"), ("R", ["a", "c"], "no")),
        [["yes"]],
    ),
    "keys from 0 or 1": (
        "multiple_choice",
        rows("question;choices;answer", ("Q", ["x", "y", "z"], 1)),
        [["y"], ["x"]],
    ),
    "a solution for a key": (
        "multiple_choice",
        rows("question;choices;answer;label", ("Q", ["x", "y"], "Because it is so", "B")),
        [["y"]],
    ),
    "two series of choices": (
        "multiple_choice",
        rows("question;opa;opb;ending1;ending2;answer", ("Q", "w", "x", "y", "z", "B")),
        ["B. x", "B. z"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_option_that_an_error_offers_works(cli, lines, case):
    task, data, outcomes = CASES[case]
    write_table("data.jsonl", data)
    command = "eval", "--task", task, "--data", "data.jsonl", "--model", "reference", "--json"
    refused = cli(*command)
    assert (refused.status, refused.err.count("\n")) == (2, 1)
    for number, (option, outcome) in enumerate(zip(OPTION.findall(refused.err), outcomes, strict=True)):
        followed = cli(*command, "--runs", f"runs{number}", *shlex.split(option))
        assert followed.status == 0, (option, followed.err)
        item = lines(next(Path(f"runs{number}").glob("*/items.jsonl")))[0]
        assert item["expected"] == outcome if isinstance(outcome, list) else outcome in item["prompt"]


def test_advice_keeps_the_users_own_mapping_and_names_the_flag_of_the_file(cli):
    write_table("data.csv", rows("Frage;answer;gold", ("Q", "a", "b")))
    write_table("out.csv", rows("prediction;response", ("a", "b")))
    options = {"-T": "columns=question=Frage"}
    for _ in range(3):
        typed = [part for pair in options.items() for part in pair]
        result = cli("eval", "--task", "short_qa", "--data", "data.csv", "--model", "answers:out.csv", *typed)
        options |= dict(map(shlex.split, OPTION.findall(result.err)[:1]))
    assert result.status == 0
    assert options == {"-T": "columns=question=Frage,expected=answer", "-M": "columns=output=prediction"}
    assert 'question = "Frage", expected = "answer"' in result.err


@pytest.mark.parametrize(
    ("task", "row", "headers"),
    [
        ("short_qa", {"question": "Q", "Loesung": "a"}, ["Loesung"]),
        ("multiple_choice", {"question": "Q", "Wahl": ["x", "y"], "answer": "B"}, ["Wahl"]),
        ("multiple_choice", {"question": "Q", "left": "x", "other": "y", "answer": "B"}, ["left", "other"]),
    ],
)
def test_advice_for_a_missing_column_works_once_its_header_is_filled_in(cli, task, row, headers):
    write_table("data.jsonl", [row])
    command = "eval", "--task", task, "--data", "data.jsonl", "--model", "reference"
    [option] = [each for each in OPTION.findall(cli(*command).err) if each.count("HEADER") == len(headers)]
    assert cli(*command, *shlex.split(option.replace("HEADER", "{}").format(*headers))).status == 0


def test_advice_to_rename_a_column_works(cli):
    command = "eval", "--task", "short_qa", "--data", "data.csv", "--model", "reference"
    write_table("data.csv", rows("Question;Start;Anwser", ("Q", "1", "a")))
    old, new = re.search(r'Rename "(.+)" to "(.+)"', cli(*command).err).groups()
    write_table("data.csv", rows("Question;Start;Anwser".replace(old, new), ("Q", "1", "a")))
    assert cli(*command).status == 0


@pytest.mark.parametrize("header", ["explanation", "notes", "source_sentence", "quote", "Incorrect Answers"])
def test_a_long_note_on_the_answer_is_left_out_without_complaint(run, header):
    [item] = run("short_qa", [{"question": "Q", "answer": "a", header: STORY}]).items
    assert "ferry" not in json.dumps(item["prompt"])
