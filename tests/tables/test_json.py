import json

import pytest

from harness.tables import Table

ROWS = [{"question": "A?", "answer": "x"}, {"question": "B\u2028?", "answer": "y"}]
WAYS = {
    "list": json.dumps(ROWS),
    "lines": "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "data": json.dumps({"version": 1, "authors": [{"name": "n"}], "data": ROWS}),
    "any wrapper": json.dumps({"name": "quiz", "quiz": ROWS}),
    "columns": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "pandas": json.dumps({key: {n: row[key] for n, row in enumerate(ROWS)} for key in ROWS[0]}),
    "by id": json.dumps(dict(zip("ab", ROWS, strict=True))),
    "utf-16": json.dumps(ROWS).encode("utf-16"),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_layout_gives_the_same_rows(save, way):
    rows = Table(save("q.json", WAYS[way])).rows("question", "expected")
    assert [{"question": row.text("question"), "answer": row.text("expected")} for row in rows] == ROWS


@pytest.mark.parametrize("name", ["chat.json", "chat.jsonl"])
def test_a_lone_row_that_holds_a_list_is_not_a_wrapper(save, name):
    messages = [{"role": "user", "content": "Hi"}]
    (row,) = Table(save(name, json.dumps({"messages": messages}))).rows("messages")
    assert row.value("messages") == messages


def test_numbers_keep_their_spelling_and_nan_is_blank(save):
    spellings = ["3.10", "1945", "1e3", "12345678901234567890123"]
    text = "".join(f'{{"text": "t", "answer": {each}}}\n' for each in [*spellings, "NaN"])
    rows = Table(save("q.jsonl", text)).rows(optional=["expected"])
    assert [row.text("expected") for row in rows] == [*spellings, ""]
    assert rows[0].value("expected") == 3.1


def test_half_an_emoji_does_not_make_text_that_cannot_be_stored(save):
    (row,) = Table(save("a.jsonl", r'{"output": "\ud83d\ude00 \\ud83d \ud83d"}')).rows("output")
    assert row.raw("output") == "😀 \\ud83d \ufffd"


def test_squad_files_are_flattened(save):
    answers = [{"text": "France", "answer_start": 3}]
    questions = [
        {"id": "a", "question": "Where?", "answers": answers},
        {"id": "b", "question": "Why?", "answers": [], "plausible_answers": answers, "is_impossible": True},
    ]
    squad = {
        "version": "v2.0",
        "data": [{"title": "N", "paragraphs": [{"context": "In France", "qas": questions}]}],
    }
    table = Table(save("dev.json", json.dumps(squad)))
    rows = table.rows("question", "context", "expected", may_be_blank=["expected"])
    assert table.header() == ["id", "title", "context", "question", "answers"]
    assert [(row.id, row.text("context"), row.texts("expected")) for row in rows] == [
        ("a", "In France", ("France",)),
        ("b", "In France", ()),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"text": "a"}\n{"text": "b"\n{"text": "c"}\n', "line 2 is not valid JSON"),
        ('{"text": "a"}\n{"text": "b\n', "line 2 is not valid JSON"),
        ('{"text": "a"}\n\noops\n', "line 3 is not valid JSON"),
        ('[\n{"text": "a"},\n{"text": b}\n]', "line 3 is not valid JSON"),
        ('{"text": "a", "text": "b"}', "'text' stands twice"),
        ('[{"text": "a"}, "b"]', "item 2 is not an object"),
        ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several lists (train, test)"),
        ('{"data": [{"paragraphs": [{}]}]}', "like SQuAD"),
        ("[]", "no rows"),
    ],
)
def test_faulty_json_is_refused_with_its_place(save, refusal, text, words):
    assert words in refusal(Table(save("q.json", text)).rows, "text")


def test_the_public_files_give_a_row_for_each_line(public_data):
    files = list(public_data.rglob("*.jsonl"))
    assert files
    for file in files:
        assert len(Table(file).rows()) == len(file.read_bytes().splitlines())
