import csv

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.tables import Table, write_table

AWKWARD = [
    "=1+1",
    "+",
    "-5",
    "@a",
    "'=",
    "'",
    '"',
    ",",
    ";",
    "\t",
    "\r",
    "\n",
    " ",
    "007",
    "#N/A",
    "_x000D_",
    "\x1b",
]
TEXTS = st.lists(st.sampled_from([*AWKWARD, "question", "answer"]) | st.text(max_size=4), max_size=4).map(
    "".join
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx"])
@given(pairs=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=8))
@example(pairs=[("", "\rquestion"), (",", "")])
def test_what_is_written_reads_back_the_same(tmp_path_factory, suffix, pairs):
    path = tmp_path_factory.mktemp("written") / f"t{suffix}"
    rows = [{"n": f"r{n}", "left": left, "=right": right} for n, (left, right) in enumerate(pairs)]
    write_table(path, rows)
    assert [dict(row.cells) for row in Table(path).rows()] == rows


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx"])
def test_numbers_and_lists_read_back(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    write_table(
        path, [{"a": -0.1 - 0.2, "b": 10**18 + 1, "c": ["x|y", "北京"], "d": None, "e": True, "f": -3}]
    )
    (row,) = Table(path).rows()
    assert (row.number("a"), row.text("b"), row.texts("c")) == (
        -0.1 - 0.2,
        "1000000000000000001",
        ("x|y", "北京"),
    )
    assert (row.has("d"), row.flag("e"), row.text("f")) == (False, True, "-3")


def test_a_spreadsheet_sees_text_where_a_formula_could_be(tmp_path):
    row = {"a": "=1+1", "b": " @x", "c": "北京", "d": -2}
    write_table(tmp_path / "t.csv", [row])
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        assert file.read(1) == "\ufeff"
        assert list(csv.reader(file))[1] == ["'=1+1", "' @x", "北京", "-2"]
    write_table(tmp_path / "t.xlsx", [row])
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        ("=1+1", "s"),
        (" @x", "s"),
        ("北京", "s"),
        (-2, "n"),
    ]


def test_a_failed_write_leaves_the_earlier_file(save, refusal, tmp_path):
    path = save("t.xlsx", "earlier")
    assert "32,767 characters" in refusal(write_table, path, [{"text": "x" * 40_000}])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    assert ".jsonl" in refusal(write_table, tmp_path / "t.docx", [])
