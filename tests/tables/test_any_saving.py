"""A table of any texts, saved by other programs in any of their ways, reads as the same table."""

import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.tables import Table

NAMES = ("question", "expected", "context")
HEADERS = st.tuples(
    st.sampled_from(["question", "Question", "QUESTION ", "Prompt"]),
    st.sampled_from(["expected", "Answer", "Correct answer"]),
    st.sampled_from(["context", "Passage"]),
)
PLAIN = """
    007 1945 3.10 1e5 NA None null nan TRUE 2024-01-02 50% , ; " "" ' | \\ # - { [ ] sep= word Rome
""".split()  # noqa: SIM905
# What each encoding's users write.
WORDS = {
    "cp1252": [" Röntgen ", " Bolívar ", " “café” ", " £5 ", " 1914–18 ", " São Paulo "],
    "gbk": [" 北京 ", " 秦始皇 ", " 中国的首都是哪里？ ", " 国有企业 "],
}
UNICODE = [*WORDS["cp1252"], *WORDS["gbk"], "Łódź", "Москва", "😀", "a\u2028b", "a\x85b"]


def tables(words):
    pieces = st.lists(st.sampled_from([*PLAIN, *words, " ", "\t", "\n"]), min_size=1, max_size=4)
    cells = pieces.map("".join).map(str.strip).filter(lambda text: text not in ("", "[]"))
    return st.lists(st.tuples(cells, cells, cells | st.just("")), min_size=1, max_size=6)


def read(folder, name, content, packed=False, encoding=None):
    path = folder / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(content) if packed else content)
    rows = Table(path, encoding=encoding).rows("question", "expected", optional=["context"])
    return [tuple(map(row.text, NAMES)) for row in rows]


@st.composite
def sheets(draw, rows):
    """The rows as people lay them out: columns in any order, a title above, gaps, an empty margin."""
    order = draw(st.permutations(range(3)))
    grid = [[row[i] for i in order] for row in (draw(HEADERS), *rows)]
    for place in draw(st.lists(st.integers(1, len(grid)), max_size=2)):
        grid.insert(place, ["", "", ""])
    grid = draw(st.sampled_from([[], [["History quiz", "", ""]], [["Week 3", "", ""], ["", "", ""]]])) + grid
    left, right = draw(st.integers(0, 1)), draw(st.integers(0, 2))
    return [[""] * left + row + [""] * right for row in grid]


@settings(max_examples=200)
@given(
    st.data(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "gbk"]),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_separated_text_survives(tmp_path_factory, data, encoding, separator, quoting, line_end, packed):
    rows = data.draw(tables(WORDS.get(encoding, UNICODE)))
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows(data.draw(sheets(rows)))
    saved = text.getvalue() if data.draw(st.booleans()) else text.getvalue().removesuffix(line_end)
    named = encoding if encoding in WORDS else None
    assert read(tmp_path_factory.getbasetemp(), "t.csv", saved.encode(encoding), packed, named) == rows


@given(st.data(), tables(UNICODE))
def test_a_workbook_survives(tmp_path_factory, data, rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in data.draw(sheets(rows)):
        book.active.append([1945 if cell == "1945" else cell or None for cell in row])
    book.save(file)
    assert read(tmp_path_factory.getbasetemp(), "t.xlsx", file.getvalue()) == rows


@settings(max_examples=100)
@given(
    tables(UNICODE),
    HEADERS,
    st.sampled_from(["lines", "list", "wrapped", "columns", "pandas", "parquet"]),
    st.sampled_from([None, 2]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_json_and_parquet_survive(tmp_path_factory, rows, header, layout, indent, encoding, escaped):
    objects = [{key: cell or None for key, cell in zip(header, row, strict=True)} for row in rows]
    columns = {key: [each[key] for each in objects] for key in header}
    values = {
        "list": [objects],
        "wrapped": [{"version": 1, "data": objects}],
        "columns": [columns],
        "pandas": [{key: dict(enumerate(column)) for key, column in columns.items()}],
    }.get(layout, objects)
    content = "\n".join(json.dumps(each, indent=indent, ensure_ascii=escaped) for each in values)
    name, saved = "t.jsonl" if layout == "lines" else "t.json", content.encode(encoding)
    if layout == "parquet":
        pq.write_table(pa.table(columns), file := io.BytesIO())
        name, saved = "t.parquet", file.getvalue()
    assert read(tmp_path_factory.getbasetemp(), name, saved) == rows
