"""Files that were once misread without a word: each is read rightly, or refused with its cause."""

import csv
import json
import re

import pytest

from harness import InputError, Table
from harness.tables import read_examples, read_text, write_table
from harness_tasks.classify import classify
from harness_tasks.multiple_choice import multiple_choice
from harness_tasks.open_qa import open_qa
from harness_tasks.short_qa import short_qa

STORY = "The ferry left the pier at dawn and crossed the sound. " * 5
QUIZ = [("Which one is a river?", ["Tay", "Skye", "Perth"], 0), ("Name a town.", ["Spey", "Mull", "Oban"], 2)]


def asked(header, *cells):
    return [{"question": f"Where is pier {at}?", "answer": "Oban", header: c} for at, c in enumerate(cells)]


def sheet(path, rows, encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize(
    ("rows", "header"),
    [
        *(
            (asked(name, STORY), name)
            for name in (
                "source_text",
                "evidence",
                "resourceText",
                "customer_feedback",
                "ward notes",
                "source",
            )
        ),
        (asked("document", {"title": "Tides", "text": STORY}), "document"),
        (asked("meta", {"year": 1, "page": STORY}), "meta.page"),
        (asked("contract", None, None, "", STORY), "contract"),
        (asked("table", [["ferry", 1200, 7.5]] * 12), "table"),
        (asked("code", "ferry(x);" * 20), "code"),
        (asked("page", f"Where is pier 0? {STORY}"), "page"),
    ],
)
def test_a_long_column_is_not_left_out_whatever_its_name_or_shape(rows, header):
    with pytest.raises(InputError, match=f"columns=context={header}"):
        short_qa(Table(rows))
    assert "ferry" in short_qa(Table(rows, {"context": header})).items[-1].prompt.context


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("text", f"{STORY}### Instruction: Where is pier 0? ### Response: Oban</s>"),
        ("other", {"solution": STORY}),
        ("modelAnswer2", STORY),
        ("page", "https://example.org/" + "ferry/" * 40),
    ],
)
def test_a_copy_of_the_example_a_link_and_other_answers_stay_out(header, cell):
    assert not short_qa(Table(asked(header, cell))).items[0].prompt.context


@pytest.mark.parametrize("task", [short_qa, open_qa])
@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["Tay", "Ayr"], "answer": "B"},
        {"choices": {"label": ["A", "B"], "text": ["Tay", "Ayr"]}, "answer": "B"},
        {"options": ["Tay", "Ayr"], "answer": 0},
        {"A": "Tay", "B": "Ayr", "answer": "(b)"},
    ],
)
def test_keys_to_unseen_choices_are_sent_to_multiple_choice(task, row):
    rows = [{"question": "Which?", **row}]
    with pytest.raises(InputError, match=r"--task multiple_choice.*columns=choices="):
        task(Table(rows))
    assert multiple_choice(Table(rows)).items[0].choices == ("Tay", "Ayr")
    assert task(Table(rows, {"choices": ""})).items


def test_an_answer_that_is_a_choices_text_may_be_asked_freely():
    rows = [{"question": "2 + 2?", "choices": ["3", "4"], "answer": "4"}]
    assert short_qa(Table(rows)).items[0].expected == ("4",)


def test_a_leading_index_is_not_the_question(tmp_path):
    path = sheet(tmp_path / "q.csv", [[at, q, *c, "ABC"[k]] for at, (q, c, k) in enumerate(QUIZ)])
    items = multiple_choice(Table(path)).items
    assert [(item.query, list(item.choices), *item.right) for item in items] == QUIZ


@pytest.mark.parametrize("lead", ["q7", "high school geography of Scotland"])
def test_any_other_leading_column_needs_a_header(tmp_path, lead):
    path = sheet(tmp_path / "q.csv", [[lead, q, *c, "ABC"[k]] for q, c, k in QUIZ])
    with pytest.raises(InputError, match="Add a header row"):
        multiple_choice(Table(path))


@pytest.mark.parametrize(
    "layout",
    [
        lambda q, c, k: {
            "question_stem": q,
            "choices": {"text": c, "label": [*"ABC"]},
            "answerKey": "ABC"[k],
        },
        lambda q, c, k: {
            "question": q,
            "mc1_targets": {"choices": c, "labels": [int(at == k) for at in range(3)]},
            "mc2_targets": {"choices": [STORY, STORY], "labels": [1, 0]},
        },
        lambda q, c, k: {
            "question": q,
            **{f"choice_{letter}": text for letter, text in zip("abc", c, strict=True)},
            "answer": f"choice_{'abc'[k]}",
        },
    ],
)
def test_hub_layouts_of_choices_need_no_mapping(layout):
    items = multiple_choice(Table([layout(*each) for each in QUIZ])).items
    assert [(item.query, list(item.choices), *item.right) for item in items] == QUIZ


def test_a_needed_column_is_never_advised_away():
    with pytest.raises(InputError, match=r'Rename "questoin" to "question"\.$'):
        short_qa(Table([{"questoin": "Q", "answer": "a"}]))


THOUGHT = "<think>Is it a|b? No.</think>\nOslo"


@pytest.mark.parametrize(
    "row",
    [
        {"question": "Q", "answer": THOUGHT},
        {"question": "Q", "answer": [THOUGHT]},
        {"instruction": "Q", "output": THOUGHT},
        {"messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": THOUGHT}]},
    ],
)
def test_reasoning_is_learnt_but_is_no_part_of_a_reference(row):
    [item] = short_qa(Table([row])).items
    assert item.expected == ("Oslo",)
    assert read_examples(Table([row]))[0].reply.content == THOUGHT == item.shot_answer


def test_reasoning_is_no_part_of_a_label():
    rows = [{"text": "a", "label": THOUGHT}, {"text": "b", "label": "Bergen"}]
    assert classify(Table(rows)).items[0].labels == ("Bergen", "Oslo")


@pytest.mark.parametrize(
    "cells", [("x, y", "x", "y"), ("x|y", "X", "z"), ("甲、乙", "甲", "乙"), ("x;y", "y;z", "z;x")]
)
def test_several_labels_in_a_cell_are_not_one_label(cli, cells):
    write_table("data.csv", [{"text": f"t{at}", "label": cell} for at, cell in enumerate(cells)])
    command = "eval", "--task", "classify", "--data", "data.csv", "--model", "reference"
    assert "row 2 has a list" in cli(*command).err
    assert cli(*command, "-T", f"labels={json.dumps(cells)}").status == 0


def test_a_label_may_hold_a_comma():
    rows = [{"text": "a", "label": "Food, drink"}, {"text": "b", "label": "Food, other"}]
    assert len(classify(Table(rows)).items[0].labels) == 2


@pytest.mark.parametrize(
    ("text", "saved", "named"),
    [
        ("北京", "gbk", "gbk"),
        ("東京", "iso2022_jp", "iso2022_jp"),
        ("Zürich", "utf-8", "cp1252"),
        ("北京", "utf-8", "gb18030"),
        ("Oban.", "utf-8", "utf-16"),
        ("лл", "utf-8-sig", "gbk"),
        ('{"output": "лл"}', "utf-8", "gbk"),
    ],
)
def test_one_encoding_option_reads_its_own_files_and_unicode_ones(tmp_path, text, saved, named):
    (path := tmp_path / "a").write_text(f"{text}\n", encoding=saved)
    assert read_text(path, encoding=named) == f"{text}\n"


@pytest.mark.parametrize(
    ("text", "saved"),
    [
        ("Röntgen", "utf-8"),
        ("2 π", "utf-8"),
        ("Москва", "utf-8"),
        ("λογος", "utf-8"),
        ("女", "gbk"),
        ("谢谢", "gbk"),
    ],
)
def test_a_file_that_is_as_likely_in_either_encoding_is_refused(tmp_path, text, saved):
    (path := tmp_path / "a").write_text(text, encoding=saved)
    with pytest.raises(InputError, match=r"in UTF-8 and as .* in gbk"):
        read_text(path, encoding="gbk")


def expected(answer):
    return short_qa(Table([{"question": "Q", "answer": answer}])).items[0].expected


@pytest.mark.parametrize(
    "text", ["Use the menu File | Save", "cat food|kibble", "make all | tee log", "The path is Edit | Copy"]
)
def test_a_bar_that_reads_in_two_ways_is_refused_with_both_spellings(text):
    with pytest.raises(InputError, match="one answer or several") as refusal:
        expected(text)
    one, several = str(refusal.value).split("Write ")[1].removesuffix(" for several.").split(" for one, or ")
    assert (expected(one), len(expected(several))) == ((text,), 2)


@pytest.mark.parametrize("read", [short_qa, read_examples])
@pytest.mark.parametrize("title", ["Home | About us", "Settings | Account | Security"])
def test_a_spaced_bar_in_a_sheet_without_aliases_is_refused_until_it_is_settled(read, title):
    def table(*answers):
        answers = [*answers, *["Oban"] * 20]
        return Table([{"question": f"Q{at}", "answer": each} for at, each in enumerate(answers)])

    with pytest.raises(InputError, match=r"row 1: .* one answer or several") as refusal:
        read(table(title))
    one, several = re.findall(r"\[.*?\]", str(refusal.value))
    parts = tuple(title.split(" | "))
    settled = {(one,): (title,), (several,): parts, ("|".join(parts),): parts, (title,) * 3: parts}
    for answers, meant in settled.items():
        assert short_qa(table(*answers)).items[0].expected == meant


def test_a_spaced_bar_in_an_answer_key_is_settled_by_the_choices():
    keys = ["A | C", *"B" * 20]
    rows = [{"question": f"Q{at}", "choices": ["x", "y", "z"], "answer": key} for at, key in enumerate(keys)]
    assert multiple_choice(Table(rows)).items[0].right == (0, 2)


def test_pipes_stay_whole_and_plain_aliases_split():
    assert expected("echo hi|tee log") == ("echo hi|tee log",)
    for text in (
        "Maud Tregear|the Commodore",
        "USA | United States",
        "cat|feline",
        "head|tail",
        "fewer|less",
    ):
        assert expected(text) == tuple(map(str.strip, text.split("|")))
