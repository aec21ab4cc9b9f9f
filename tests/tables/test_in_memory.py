import datasets
import numpy as np
import pandas as pd
import pytest

from harness.tables import Table, data_path

ROWS = [
    {"question": "When?", "answer": 1945, "choices": ["a", "b"]},
    {"question": "NA", "answer": None, "choices": ["c"]},
]


@pytest.mark.parametrize("make", [list, pd.DataFrame, datasets.Dataset.from_list])
def test_python_rows_read_like_a_file(make):
    rows = Table(make(ROWS)).rows("question", "choices", optional=["expected"])
    assert [(row.id, row.text("question"), row.text("expected"), row.texts("choices")) for row in rows] == [
        ("1", "When?", "1945", ("a", "b")),
        ("2", "NA", "", ("c",)),
    ]


def test_a_frames_own_types_read_as_they_print():
    frame = pd.DataFrame(
        {
            "small": np.array([0.1, np.nan], "float32"),
            "whole": pd.array([7, None], "Int64"),
            "day": pd.to_datetime(["1945-05-08", None]),
            "listed": [np.array(["a"]), np.array([])],
        },
        index=pd.Index(["x", "y"], name="id"),
    )
    first, second = Table(frame).rows()
    assert [first.id, *map(first.text, frame)] == ["x", "0.1", "7", "1945-05-08", '["a"]']
    assert not any(map(second.has, frame))


def test_a_dataset_keeps_its_selection_and_its_class_names():
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    data = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [0, 1]}, features).select([1])
    assert [row.cells for row in Table(data).rows()] == [{"text": "b", "label": "yes"}]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (7, "of type int"),
        ({"question": ["a"]}, "of type dict"),
        (["a"], "Row 1"),
        ([{"a": len}], "row 1 holds"),
    ],
)
def test_any_other_object_is_refused(refusal, data, words):
    assert words in refusal(Table, data)


def test_a_table_is_named_without_its_folders(tmp_path):
    sources = [tmp_path / "q.csv", "hf:org/set:test", "bundled:sermons", ROWS, pd.DataFrame(ROWS)]
    assert [Table(each).name for each in sources] == ["q.csv", *sources[1:3], "data", "DataFrame"]


def test_bundled_data_is_found_by_name(refusal):
    assert len(Table("bundled:sermon_questions").rows("question")) == 60
    assert len(list(data_path("bundled:sermons").iterdir())) == 12
    assert 'Did you mean "sermons"' in refusal(Table("bundled:sermon").rows)
