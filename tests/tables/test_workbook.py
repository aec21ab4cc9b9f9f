import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from harness.tables import Table


@pytest.fixture
def workbook(tmp_path):
    def workbook(change=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            page = book.create_sheet(title)
            for row in rows:
                page.append(row)
        if change:
            change(book.worksheets[0])
        book.save(tmp_path / "q.xlsx")
        return tmp_path / "q.xlsx"

    return workbook


SHOWN = [
    (1945.0, "General", "1945"),
    (0.1 + 0.2, "General", "0.3"),
    (0.00001, "General", "0.00001"),
    (True, "General", "TRUE"),
    ("007", "General", "007"),
    (7, "000", "007"),
    (7, "@", "7"),
    (3.1, "0.00", "3.10"),
    (2.5, "0", "3"),
    (-8.9, "#.00", "-8.90"),
    (0.631, "0.#", "0.6"),
    (0.075, "0.0%", "7.5%"),
    (1234567, "#,##0", "1,234,567"),
    (12200000, '0.0,," million"', "12.2 million"),
    (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
    (5, "#,##0.00\\ [$€-407]", "5.00 €"),
    (12200000, "0.00E+00", "1.22E+07"),
    (5.25, "# ?/?", "5 1/4"),
    (date(1945, 5, 8), "mm-dd-yy", "1945-05-08"),
    (date(1945, 5, 8), "[$-409]mmmm\\ d\\,\\ yyyy;@", "May 8, 1945"),
    (date(1945, 9, 2), "d-mmm", "2-Sep"),
    (date(1949, 10, 1), 'yyyy"年"m"月"d"日"', "1949年10月1日"),
    (datetime(1969, 7, 20, 20, 17), "dd/mm/yyyy hh:mm", "20/07/1969 20:17"),
    (time(15, 4), "h:mm AM/PM", "3:04 PM"),
    (3 / 24 + 16 / 1440, "[h]:mm", "3:16"),
]


def test_cells_are_the_text_that_the_user_sees(workbook):
    def set_formats(page):
        for number, (_, code, _) in enumerate(SHOWN, 2):
            page.cell(number, 1).number_format = code

    path = workbook(set_formats, Quiz=[["Answer"], *([value] for value, _, _ in SHOWN)])
    assert [row.text("expected") for row in Table(path).rows("expected")] == [text for _, _, text in SHOWN]


def test_a_built_in_date_format_of_chinese_excel_is_a_date(workbook):
    def set_format(page):
        page["A2"].number_format = "0"
        page["A2"]._style.numFmtId = 31

    (row,) = Table(workbook(set_format, Quiz=[["答案"], [18172]])).rows("expected")
    assert row.text("expected") == "1949年10月1日"


def test_a_blank_among_years_is_named_by_its_row_on_the_sheet(workbook, refusal):
    path = workbook(Quiz=[["A title"], [], [None, "Question", "Answer"], [None, "A?", 1945], [None, "B?"]])
    assert 'q.xlsx row 5 has nothing under "Answer"' in refusal(Table(path).rows, "question", "expected")


def test_a_passage_merged_down_belongs_to_each_row(workbook):
    rows = [["context", "question"], ["P", "A?"], [None, "B?"], [None, "C?"]]
    path = workbook(lambda page: page.merge_cells("A2:A3"), Quiz=rows)
    assert [row.text("context") for row in Table(path).rows(optional=["context"])] == ["P", "P", ""]


@pytest.mark.parametrize(
    ("cell", "words"), [("#NAME?", "shows the error #NAME?"), ("=1+1", "never computed")]
)
def test_a_cell_without_a_value_matters_only_where_it_is_used(workbook, refusal, cell, words):
    table = Table(workbook(Quiz=[["question", "expected"], ["A?", cell]]))
    assert table.rows("question")[0].text("question") == "A?"
    assert words in refusal(table.rows, "expected")


def test_the_sheet_with_the_table_is_found_and_two_are_not_guessed_between(workbook, refusal):
    first, second = [["question"], ["A?"]], [["question"], ["B?"]]
    assert Table(workbook(Notes=[["Read me"]], Quiz=first)).rows("question")[0].text("question") == "A?"
    path = workbook(Week1=first, Week2=second)
    assert '"q.xlsx:Week1"' in refusal(Table(path).rows)
    assert 'Did you mean "Week2"' in refusal(Table(path, sheet="Wek2").rows)
    for table in (Table(path, sheet="week2"), Table(f"{path}:Week2")):
        assert table.rows("question")[0].text("question") == "B?"


def test_a_wrongly_stated_size_loses_no_rows(workbook, tmp_path):
    path = workbook(Quiz=[["question", "expected"], ["A?", 1], ["B?", 2]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'ref="A1:B3"', b'ref="A1"'))
    assert len(Table(tmp_path / "new.xlsx").rows("question", "expected")) == 2


def test_a_damaged_workbook_is_refused(workbook, save, refusal):
    cut = workbook(Quiz=[["question"]]).read_bytes()[:900]
    assert "not a valid .xlsx" in refusal(Table(save("cut.xlsx", cut)).rows)
