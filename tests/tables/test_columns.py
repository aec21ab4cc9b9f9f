import json

import pytest

from harness.tables import Table


@pytest.fixture
def table(save):
    """A table of one row, in which each cell holds its own header in angle brackets."""

    def table(header, **options):
        cells = ",".join(f"<{each}>" for each in header.split(","))
        return Table(save("questions.csv", f"{header}\n{cells}\n"), **options)

    return table


@pytest.mark.parametrize(
    ("header", "name", "serving"),
    [
        ("Prompt,x", "question", "Prompt"),
        ("问题,答案", "expected", "答案"),
        ("ANSWER-START,answer", "answer_start", "ANSWER-START"),
        ("answer,Expected", "expected", "Expected"),
        ("Answer,Ground truth", "expected", "Ground truth"),
        ("Context (optional),x", "context", "Context (optional)"),
        ("ｉｄ,x", "id", "ｉｄ"),
    ],
)
def test_a_name_is_served_by_its_best_header(table, header, name, serving):
    assert table(header).rows(name)[0].text(name) == f"<{serving}>"
    assert table(header).column(name) == serving


def test_one_header_serves_one_name(table):
    (row,) = table("text,category").rows("text", "label")
    assert (row.text("label"), row.has("group")) == ("<category>", False)


def test_alpaca_rows_keep_their_input(table):
    alpaca = table("instruction,input,output")
    (row,) = alpaca.rows("question", "expected", optional=["context"], synonyms={"expected": ["output"]})
    assert [row.text(n) for n in ("question", "context", "expected")] == [
        "<instruction>",
        "<input>",
        "<output>",
    ]


def test_a_mapping_beats_names_and_can_say_there_is_no_such_column(table):
    mapped = table(
        "question,Frage,Contxt,label", columns={"question": "frage", "context": "", "group": "label"}
    )
    (row,) = mapped.rows("question", "label", optional=["context"])
    assert [row.text(n) for n in ("question", "context", "group", "label")] == [
        "<Frage>",
        "",
        "<label>",
        "<label>",
    ]


def test_a_misspelt_header_is_named_with_those_found(table, refusal):
    assert refusal(table("Question,Start,Anwser").rows, "question", "expected") == (
        "questions.csv has no expected column (found: Question, Start, Anwser). "
        'Rename "Anwser" to "expected".'
    )


@pytest.mark.parametrize(
    ("header", "columns", "words"),
    [
        ("question,Contxt", {}, '"Contxt", which looks like a misspelling'),
        ("prompt,query", {}, "2 columns that could be question: prompt, query"),
        ("Query (old),Input", {}, "Query (old), Input"),
        ("question,question", {}, "question, question (column 2)"),
        ("Frage,x", {"question": "Frgae"}, 'Did you mean "Frage"'),
        ("Frage,x", {}, "columns=question=HEADER"),
        ("Frage,x", {"Frage": "question"}, "Write question=Frage"),
        ("Frage,x", {"prompt": "Frage"}, 'Write "question"'),
        ("question,x", {"contxt": "x"}, 'Write "context"'),
    ],
)
def test_a_doubtful_column_is_not_guessed(table, refusal, header, columns, words):
    assert words in refusal(table(header, columns=columns).rows, "question", optional=["context"])


def test_other_columns_are_not_taken_for_misspellings(table):
    wide = table("question,content,question_type,context_id,stars,preference,object")
    (row,) = wide.rows("question", optional=["context", "answer_start", "expected"])
    assert not any(map(row.has, ("context", "answer_start", "expected", "group")))


def test_an_unclear_group_stops_only_those_who_read_it(table, refusal):
    (row,) = table("question,subject,topic").rows("question")
    assert "subject, topic" in refusal(row.text, "group")


def test_spellings_of_a_group_are_one_group(save):
    rows = Table(save("q.csv", "text,group\na,wars.\nb,Wars\nc,Wars\nd,Ｗａｒｓ\ne,Art\n")).rows("text")
    assert [row.text("group") for row in rows] == ["Wars"] * 4 + ["Art"]


def test_ids_are_all_there_and_distinct_or_else_positions(save, refusal):
    twice = Table(save("twice.csv", "id,text\n007,a\n007,b\n"))
    assert "row 3 repeats the id '007' of twice.csv row 2" in refusal(twice.rows)
    assert [row.id for row in twice.rows(repeated_ids=True)] == ["007", "007"]
    assert 'row 3 has nothing under "id"' in refusal(Table(save("some.csv", "id,text\n1,a\n,b\n")).rows)
    assert [row.id for row in Table(save("none.csv", "id,text\n,a\n\n,b\n")).rows()] == ["1", "2"]


@pytest.fixture
def cell(save):
    return lambda value: Table(save("q.jsonl", json.dumps({"id": "a", "x": value}))).rows()[0]


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        ("WW2 | World War II|", ("WW2", "World War II")),
        ("北京｜北平", ("北京", "北平")),
        (r"a\|b", ("a|b",)),
        ("|x|", ("|x|",)),
        *((text, (text,)) for text in ("NA", "None", "null", "007")),
        ("A table:\na | b", ("A table:\na | b",)),
        (["a|b", 7, " "], ("a|b", "7")),
        ('["a", 3.10]', ("a", "3.10")),
        ("['a', \"b's\"]", ("a", "b's")),
        ("['a' 'b'\n 'c']", ("a", "b", "c")),
        ("[2, 5]", ("[2, 5]",)),
        ([2, 5], ("2", "5")),
        ("[citation needed]", ("[citation needed]",)),
        ({"text": ["a", "b"], "answer_start": [1, 2]}, ("a", "b")),
        ([{"text": "a", "answer_start": 1}], ("a",)),
        ({"value": "a", "aliases": ["b", "a"]}, ("a", "b")),
        ({"text": [], "answer_start": []}, ()),
        ("[]", ()),
        (0, ("0",)),
        (None, ()),
    ],
)
def test_alternatives_are_read_however_they_are_written(cell, value, texts):
    assert cell(value).texts("x") == texts
    assert cell(value).has("x") == bool(texts)


def test_values_flags_and_numbers_are_parsed(cell):
    assert cell("{'name': ['Li'], 'ok': True}").value("x") == {"name": ["Li"], "ok": True}
    assert cell(" 007\n").value("x") == " 007\n"
    assert [cell(each).flag("x") for each in (True, "FALSE", "yes", 0, "是")] == [
        True,
        False,
        True,
        False,
        True,
    ]
    assert [cell(each).number("x") for each in (" 3.5", -2, "1e3")] == [3.5, -2, 1000]


@pytest.mark.parametrize(
    ("reader", "value"),
    [("flag", "maybe"), ("number", "1,234"), ("number", "nan"), ("texts", '["a", "b"'), ("texts", {"a": 1})],
)
def test_a_bad_value_names_its_row(cell, refusal, reader, value):
    assert refusal(getattr(cell(value), reader), "x").startswith("q.jsonl line 1: ")


@pytest.mark.parametrize(
    "text",
    [
        "ls | wc -l",
        "cat notes.txt | head",
        "P(A|B)",
        "a || b",
        "ln|x| + C",
        "int | None",
        "Use the | character to pipe output.",
        "Separate the fields with | and save the file",
        "Columns in the export that our accounts team sends each month end in | and a space",
        "使用|分隔多个命令。",
    ],
)
def test_a_bar_never_splits_prose_or_code(cell, text):
    assert cell(text).texts("x") == (text,)


@pytest.mark.parametrize(
    "names",
    [
        ("Washington", "Washington, D.C."),
        ("$5", "five dollars"),
        ("C++", "CPP"),
        ("E=mc2", "E = mc^2"),
        ("The Strange Case of Dr Jekyll and Mr Hyde", "Jekyll and Hyde"),
        ("国务院国有资产监督管理委员会", "国资委"),
    ],
)
@pytest.mark.parametrize("bar", ["|", " | "])
def test_a_bar_separates_short_aliases(cell, names, bar):
    assert cell(bar.join(names)).texts("x") == names


def test_a_mapping_can_name_a_nested_field(refusal):
    rows = [{"q": {"stem": "Who?"}, "gold": [{"name": "Ann"}, {"name": "Anne"}]}]
    mapping = {"question": "q.stem", "expected": "gold.name", "source": "gold.1.name"}
    [row] = Table(rows, mapping).rows("question", "expected", "source")
    assert (row.text("question"), row.texts("expected"), row.text("source")) == (
        "Who?",
        ("Ann", "Anne"),
        "Anne",
    )
    assert 'Did you mean "q.stem"' in refusal(Table(rows, {"question": "q.stme"}).rows, "question")


def test_an_empty_column_yields_to_a_filled_one_and_equal_columns_are_no_doubt():
    rows = [{"expected": None, "answer": "a", "target": "a"}]
    assert Table(rows).rows("expected")[0].text("expected") == "a"


@pytest.mark.parametrize(
    ("header", "values", "columns", "grouped"),
    [
        ("subject", "abcd", {}, False),
        ("subject", "abAB", {}, True),
        ("subject", "abcd", {"group": "subject"}, True),
        ("group", "abcd", {}, True),
        ("group", "abcdefghijklmnopqrstuvwxyza", {}, False),
    ],
)
def test_a_column_of_nearly_all_distinct_values_is_no_group(header, values, columns, grouped):
    rows = Table([{"text": "t", header: each} for each in values], columns).rows("text")
    assert rows[0].has("group") == grouped


def test_the_roles_of_the_columns_are_told(table):
    read = table("Prompt,Answer,notes")
    read.rows("question", "expected")
    assert read.column_roles() == (
        'Columns of questions.csv: question = "Prompt", expected = "Answer". Not used: notes.'
    )
