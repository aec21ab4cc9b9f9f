import csv
import gzip
import io
import subprocess
import sys

import pytest

from harness.tables import Table, read_text

GRID = [
    ["Question", "Answer start", "Expected"],
    ["When did it end, at last?", "In", "1945"],
    ["Who wrote “Candide”; a café wit?", "It was", "None"],
    ['Which "agent"?\nName him.', "", "007"],
    ["Sodium?", "It is", "NA"],
]


def written(grid=GRID, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(grid)
    return text.getvalue()


WAYS = {
    "clean": written(),
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "space after commas": written(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "crlf": written().replace("\n", "\r\n"),
    "cr": written().replace("\n", "\r"),
    "byte-order mark": written().encode("utf-8-sig"),
    "utf-16": written(delimiter="\t").encode("utf-16"),
    "utf-16 without its mark": written().encode("utf-16-le"),
    "gzip": gzip.compress(written().encode()),
    "title": "History quiz, week 3\n\n" + written(delimiter=";"),
    "title that is a column's name": "Questions,,\n" + written(),
    "export details": "Source,Wikipedia\nSubject,History\n\n" + written(),
    "sep line": "sep=|\n" + written(delimiter="|"),
    "rows of separators": written([*GRID[:2], ["", " ", ""], *GRID[2:], ["", "", ""]]) + "\n \n",
    "trailing separators": written([GRID[0], *([*row, ""] for row in GRID[1:])]),
    "two files joined": written([*GRID[:3], GRID[0], *GRID[3:]]),
    "pasted from a Mac": written().replace("é", "e\u0301").replace("It is", "It\xa0is "),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_rows(save, way):
    rows = Table(save("q.csv", WAYS[way])).rows("question", "expected", optional=["answer_start"])
    assert [[row.text(name) for name in ("question", "answer_start", "expected")] for row in rows] == GRID[1:]
    assert [row.id for row in rows] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("gbk", word) for word in ("北京", "是", "孔子", "朱镕基", "中国的首都是哪里？北京", "GDP增长")),
        *(("cp1252", word) for word in ("Röntgen", "Ögedei", "£5 1914–18", "São Paulo ação", "Who’s")),
        ("big5", "中國的首都是哪裡？北京問題答案"),
        ("cp1251", "Столица России Москва"),
    ],
)
def test_a_few_legacy_words_late_in_a_long_file_are_never_guessed_at(save, refusal, encoding, word):
    text = "question,expected\n" + "Plain question?,plain answer\n" * 8000 + f"Who?,{word}\n"
    path = save("q.csv", text.encode(encoding))
    assert "q.csv line 8002" in refusal(read_text, path)
    assert read_text(path, encoding=encoding) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Kto był pierwszym królem Polski?,Bolesław Chrobry\nGdzie leży Wawel?,W Krakowie"),
        ("cp1254", "İstanbul'u kim fethetti?,Fatih\nCumhuriyet hangi yıl kuruldu?,1923"),
        ("cp932", "東京は日本の首都です"),
    ],
)
def test_a_code_page_is_refused_until_it_is_named(save, cli, encoding, text):
    rows = [line.partition(",") for line in text.splitlines()]
    save("q.csv", ("question,expected\n" + "".join(f"{q},{a or q}\n" for q, _, a in rows)).encode(encoding))
    save("a.csv", "output\n" + "".join(f"{a or q}\n" for q, _, a in rows))
    command = (
        "eval",
        "--task",
        "short_qa",
        "--data",
        "q.csv",
        "--model",
        "answers:a.csv",
        "-T",
        "only_scorers=squad",
    )
    refused = cli(*command)
    assert refused.status == 2
    assert all(words in refused.err for words in ("CSV UTF-8", ".xlsx", "--encoding"))
    # The answers are in UTF-8, and stay readable under the option.
    assert cli(*command, "--encoding", encoding).out.count("100.0%") >= 2


def test_an_unknown_encoding_is_named(save, refusal):
    assert 'Unknown encoding "ansii"' in refusal(read_text, save("q.csv", b"caf\xe9"), encoding="ansii")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("question,expected\nA?,1944\nB?,\nC?,1945\n", 'q.csv row 3 has nothing under "expected"'),
        ('Title\n\nquestion,expected\n"A\nB?",1\n\nC?,\n', "row 6 has nothing"),
        ("question,notes,expected\nA?,,1\nB?,2\n", "row 3 ('B?,2') has 2 cells"),
        ("question,expected,notes\nA?,1,\nWell, B?,2,\n", "row 3 ('Well, B?,2,') has 4 cells"),
        ('question,expected\nA?,1\n"B?,2\nC?,3\n', "row 3 has a quotation mark"),
        ("A?,1\nquestion,expected\nB?,2\n", "header in row 2"),
        ("question,expected\n,\n", "has no rows"),
        ("", "is empty"),
        (
            "question,expected\n北京,一\n".encode() + b"caf\xe9,2\n",
            "line 3 is damaged or in another encoding",
        ),
        ("question,expected\nWho?,Lech Wałęsa\n".encode("cp1250"), "--encoding"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
        (b"\0\1" * 99, "is not text"),
        (gzip.compress(b"question,expected\nA?,1\n", mtime=0)[:-9], "damaged gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xls"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(save, refusal, content, words):
    assert words in refusal(Table(save("q.csv", content)).rows, "question", "expected")


def test_a_misspelt_path_gets_the_nearest_one(save, refusal):
    path = save("data/questions.csv", written())
    for typo in (path.with_name("questons.csv"), path.parent.with_name("dta") / path.name):
        assert f'Did you mean "{path}"' in refusal(Table(typo).rows)


def test_unquoted_tsv_keeps_its_quotation_marks(save):
    (row,) = Table(save("q.tsv", 'question\texpected\n"Hamlet" is by?\tShakespeare\n')).rows("question")
    assert row.text("question") == '"Hamlet" is by?'


@pytest.mark.parametrize("header", ["question", "Question text"])
def test_commas_in_a_single_column_stay_in_their_cell(save, header):
    rows = Table(save("q.csv", f"{header}\nWell, who?\nIf so, why?\n")).rows("question")
    assert [row.text("question") for row in rows] == ["Well, who?", "If so, why?"]


def test_values_that_are_names_of_columns_are_not_taken_for_the_header(save):
    rows = Table(save("q.csv", "text,label,kind\ncontent,question,answer\n")).rows("text", "label")
    assert rows[0].text("label") == "question"


def outputs(path):
    rows = Table(path).rows("output", may_be_blank=["output"], keep_blank_rows=True)
    return [row.raw("output") for row in rows]


def test_saved_outputs_arrive_unchanged_and_blank_ones_keep_their_place(save):
    path = save("a.csv", 'output\n\n 1945.\n"a\r\nb "\n\n"\n"\n\'+\' sign\n[1,2]\n""\n\n\n')
    assert outputs(path) == ["", " 1945.", "a\r\nb ", "", "\n", "'+' sign", "[1,2]", ""]
    assert outputs(save("a.jsonl", '{"output": ""}\n\n{"output": " x"}\n{"output": ""}\n')) == ["", " x", ""]


@pytest.mark.parametrize("other", ["id", "question"])
def test_a_gap_between_labelled_outputs_is_not_an_output(save, other):
    assert outputs(save("a.csv", f"{other},output\na,x\n,\nb,\n\nc,y\n")) == ["x", "", "y"]


def test_reading_csv_and_json_imports_no_slow_library(save):
    paths = [save("q.csv", written()), save("q.jsonl", '{"question": "A?"}')]
    script = (
        "import sys; from harness.tables import Table\n"
        "for path in sys.argv[1:]: Table(path).rows('question')\n"
        "slow = {'huggingface_hub', 'jinja2', 'numpy', 'openpyxl', 'pyarrow', 'yaml'}\n"
        "print(slow & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).strip() == "set()"


def test_all_of_cmmlu_is_read(public_data):
    files = sorted((public_data / "cmmlu" / "test").glob("*.csv"))
    rows = [row for file in files for row in Table(file).rows("question", "A", "B", "C", "D", "expected")]
    assert len(rows) == 11_582
    assert {row.text("expected") for row in rows} == set("ABCD")
