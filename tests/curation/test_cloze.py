from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Table
from harness_plugins.curation.cloze import facts_in
from harness_plugins.curation.cloze.chinese import chinese_facts
from harness_plugins.curation.cloze.english import english_facts
from harness_plugins.curation.sentences import read_source

TREATY = "The Treaty of Versailles was signed in 1919."


@pytest.mark.parametrize(
    ("sentence", "answers"),
    [
        (TREATY, {"1919"}),
        (
            "On 14 October 1066, King Harold Godwinson fell at Hastings.",
            {"14 October 1066"},
        ),
        ("In 1755 Louis sent six regiments under Baron Dieskau.", {"1755", "Dieskau"}),
        ("Dieskau besieged Fort Edward for six days.", {"six days"}),
        ("Dieskau besieged Fort Edward for about six days.", set()),
        ("Louis sent about 3,000 men under Dieskau that autumn.", set()),
        ("He signed the Treaty of Versailles in 1919.", set()),
        ("I think the Treaty of Versailles was signed in 1919.", set()),
        ("This led Bismarck to resign in 1890.", set()),
        ("Did Bismarck resign his office in 1890?", set()),
        ("The Mongols sacked Bukhara and Samarkand in 1220.", {"1220"}),
        ("Thirdly, the crowd followed Wesley to Bristol in 1739.", {"1739"}),
        ("Canada also gave women the vote in 1920.", set()),
        ("Ephraim abounded, as Ezra recorded in 1 Chron.", set()),
        ("Rollo raided towns such as Rouen in 876 AD.", set()),
    ],
)
def test_only_what_the_rest_of_an_english_sentence_settles_is_masked(sentence, answers):
    assert {fact.answer for fact in english_facts(sentence, "")} == answers


@pytest.mark.parametrize(
    ("sentence", "answers"),
    [
        ("本法自2009年5月1日起施行。", {"2009年5月1日"}),
        ("公司应当自作出决议之日起十日内通知债权人。", {"十", "十日内"}),
        ("职工代表的比例不得低于三分之一。", {"三分之一"}),
        ("1405年，郑成功的先辈尚未出生。", {"1405年", "郑成功"}),
        ("前款规定的期限不得超过三十日。", set()),
        ("第一次会议由一名董事负责召集。", set()),
    ],
)
def test_chinese_dates_numbers_and_names_are_masked_whole(sentence, answers):
    assert {fact.answer for fact in chinese_facts(sentence, "公司法")} == answers


@given(st.lists(st.sampled_from([*TREATY.split(), "(", "de", "St.", ",", "O'Neill", "三十日", "《", "。"])))
def test_any_jumble_is_cut_without_loss(pieces):
    sentence = " ".join(pieces)
    for fact in [*english_facts(sentence, "War"), *chinese_facts(sentence, "战争")]:
        assert fact.answer and fact.sentence == sentence


@pytest.mark.parametrize(("source", "out"), [("qa/squad_history.jsonl", "a.xlsx"), ("chinese/laws", "a.csv")])
def test_answers_stand_in_their_source_and_not_in_the_prompt_that_eval_sends(
    cli, public_data, write, read, source, out
):
    assert cli("make-cloze", public_data / source, "--out", out, "--limit", 40).status == 0
    place = public_data / source
    text = "".join(f.read_text() for f in place.iterdir()) if place.is_dir() else None
    text = text or "".join(row["context"] for row in read(place))
    rows = Table(out).rows("expected", "source_sentence")
    assert len(rows) == 40
    assert all(row.text("expected") in row.text("source_sentence") in text for row in rows)
    write("answers.jsonl", [{"id": row.id, "output": row.text("expected")} for row in rows])
    result = cli(
        "eval", "--task", "askhist_cloze", "--data", out, "--model", "answers:answers.jsonl", "--json"
    )
    [run] = result.json["runs"]
    assert run["metrics"]["accuracy"]["value"] == 1
    for item in read(run["items"]):
        assert item["expected"][0].lower() not in f"{item['question']} {item['answer_start']}".lower()


def test_curated_threads_give_items_from_training_answers_and_not_from_quotes_or_the_title(cli, write):
    text = f"> Bismarck resigned in 1895.\n\nThe **[Treaty](http://x.example/a_(b))** {TREATY[11:]}"
    write("out/answers/train.jsonl", [{"id": "a", "title": "What was agreed at Versailles?", "text": text}])
    write("out/answers/test.jsonl", [{"id": "b", "text": "The Ottomans took Constantinople in 1453."}])
    [item] = cli("make-cloze", "out", "--out", "a.csv", "--json").json["items"]
    assert (item["answer_start"], item["expected"]) == (
        "The Treaty of Versailles was signed in the year",
        "1919",
    )


def prompts(result):
    return {(item["question"], item["answer_start"], item["expected"]) for item in result.json["items"]}


def test_an_opening_date_or_a_time_limit_is_moved_to_the_end_and_no_other_inner_answer_is_asked(cli, write):
    texts = ["In 1534, the Spaniards founded old Quito and Lima.", "出租人应当自退租之日起七日内退还押金。"]
    texts.append("The flood of 1540 destroyed Quito.")
    write("notes.jsonl", [{"title": "Notes", "text": text} for text in texts])
    assert prompts(cli("make-cloze", "notes.jsonl", "--out", "a.csv", "--json")) == {
        ("Topic: Notes.", "The Spaniards founded old Quito and Lima in the year", "1534"),
        ("主题：Notes。", "出租人退还押金的期限是自退租之日起", "七日内"),
    }


def test_a_help_page_gives_its_quantities_under_their_headings(cli):
    Path("help.md").write_text(
        "# Tarn Swim\n\n## What does it cost?\nA **day pass** costs £6.50 per adult. "
        "It is valid for one hour.\n\n"
        "Lessons\n\nYou can cancel a lesson within 48 hours of booking. Classes take about 40 minutes.\n\n"
        "```\n# A lane is 25 metres.\n\nA lane is 25 metres.\n```\n\nWe write 3 days before the class.",
        encoding="cp1252",
    )
    assert "--encoding" in cli("make-cloze", "help.md", "--out", "a.csv").err
    assert prompts(cli("make-cloze", "help.md", "--out", "a.csv", "--encoding", "cp1252", "--json")) == {
        ("Topic: Tarn Swim > What does it cost?", "A day pass costs", "£6.50"),
        ("Topic: Tarn Swim > Lessons.", "You can cancel a lesson within", "48 hours"),
    }


def test_a_reviewed_table_and_the_source_are_never_overwritten_unasked(cli, write):
    write("notes.jsonl", [{"text": TREATY}])
    Path("a.csv").write_text("reviewed")
    assert "--overwrite" in cli("make-cloze", "notes.jsonl", "--out", "a.csv").err
    assert cli("make-cloze", "notes.jsonl", "--out", "notes.jsonl", "--overwrite").status == 2
    assert Path("a.csv").read_text() == "reviewed"
    assert TREATY in Path("notes.jsonl").read_text()


def test_a_rephrasing_is_kept_only_if_it_ends_with_the_answer_and_hides_it(cli, write, scripted, read):
    replies = {
        "1901": "Question: When was Quito founded?\nAnswer: Quito was founded in the year 1901.",
        "1902": "Question: Was Quito founded in 1902?\nAnswer: Quito was founded in 1902.",
        "1903": "Question: When was Quito founded?\nAnswer: Quito was founded in 11903.",
        "1904": "Question: When did the canal open?\nAnswer: The Suez Canal opened in 1904.",
        "1905": "Sorry.",
        "1906": None,
    }
    write("notes.jsonl", [{"title": "Quito", "text": f"Old Quito was founded in {y}."} for y in replies])
    command = "make-cloze", "notes.jsonl", "--out", "a.csv", "--model", scripted(replies), "--json"
    result = cli(*command)
    assert result.status == 1
    assert [(i["answer_start"], i["expected"]) for i in result.json["items"]] == [
        ("Quito was founded in the year", "1901")
    ]
    assert list(result.json["dropped"].values()) == [1] * 5
    scripted(replies | {"1906": replies["1901"].replace("1901", "1906").replace("When", "In what year")})
    assert len(cli(*command, "--overwrite").json["items"]) == 2
    assert len(read("asked.jsonl")) == 1


def test_sentences_that_lead_to_one_prompt_with_two_answers_make_no_item(cli, write):
    write("notes.jsonl", [{"title": "Quito", "text": f"Old Quito was founded in {y}."} for y in (1534, 1535)])
    assert "same prompt" in cli("make-cloze", "notes.jsonl", "--out", "a.csv").err


@pytest.mark.parametrize(("others", "asked"), [(0, False), (20, True)])
def test_a_name_that_most_documents_hold_is_no_answer(cli, write, others, asked):
    texts = [f"The {year} miners of Bristol were converted by Wesley." for year in range(1740, 1755)]
    write("a.jsonl", [{"title": text[-5:], "text": text} for text in [*texts, *map(str, range(others))]])
    found = {fact.answer for fact, _ in facts_in(read_source(Path("a.jsonl"), None, None), 0)}
    assert ("Wesley" in found) == asked
