import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Failure, Output, Table
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.curation.qa.filters import DuplicateFinder, question_problem
from harness_plugins.curation.qa.prompts import question_request, read_reply
from harness_plugins.curation.qa.sampling import SentenceSampler
from harness_plugins.curation.sentences import sections_of

PAGE = """# Tarn Swim

## How much is a day pass?

A day pass costs six pounds. Lockers take a
token from **reception**.

## Lessons

Maud Ferris teaches the beginners on Tuesdays.
"""
REPLIES = {
    "Sentence: A day pass": "Question: What must I pay to swim for one day?\nAnswer: six pounds.",
    "Sentence: Lockers": "Question: Where do swimmers get a locker token?\nAnswer: reception",
    "Sentence: Maud": "Question: Who gives the beginners their Tuesday lessons?\nAnswer: Maud Ferris",
}


def sentence_of(text, title=""):
    return [each for section in sections_of(CorpusDocument("a", text, title)) for each in section][-1]


@pytest.fixture
def make(cli, scripted, monkeypatch):
    """Runs make-qa with a scripted writer, and a grader that objects to "night" and fails on "storm"."""

    def supports(pairs, *_):
        return [Failure("down") if "storm" in said else "night" not in said for _, said in pairs]

    monkeypatch.setattr("harness_plugins.curation.qa.writer.supports", supports)
    Path("help.md").write_text(PAGE)

    def run(replies, *options, source="help.md", out="qa.xlsx"):
        return cli("make-qa", source, "--model", scripted(replies), "--out", out, "--overwrite", *options)

    return run


def test_eval_reads_the_sheet_with_and_without_rag_and_never_shows_the_quote(make, cli, write, read):
    assert make(REPLIES).status == 0
    rows = Table("qa.xlsx").rows("question", "expected", "quote", "source")
    assert {row.text("expected") for row in rows} == {"six pounds", "reception", "Maud Ferris"}
    assert all(row.raw("quote") in PAGE and row.text("question").startswith("Tarn Swim: ") for row in rows)
    write("said.jsonl", [{"id": row.id, "output": row.text("expected")} for row in rows])
    command = "eval", "--task", "short_qa", "--data", "qa.xlsx", "--model", "answers:said.jsonl", "--json"
    [run] = cli(*command).json["runs"]
    assert run["metrics"]["accuracy"]["value"] == 1
    assert not any(item["expected"][0] in item["prompt"] for item in read(run["items"]))
    harness.load_plugin(Path(__file__).parents[1] / "corpus/bag_plugin.py")
    harness.corpus_add("c", "help.md", embedder="bag:words")
    assert cli(*command, "--rag", "c").json["runs"][0]["metrics"]["source_found"]["value"] == 1


@pytest.mark.parametrize(
    ("question", "answer", "problem"),
    [
        ("Who gives the beginners their lessons?", "Maud Ferris", None),
        ("What does Maud Ferris charge her pupils?", "12 pounds", None),
        ("谁教初学者游泳？", "Maud Ferris", "in another language"),
        ("What happened after Maud Ferris came?", "She teaches beginners", "open-ended question"),
        ("Does Maud Ferris teach beginners?", "She does", "yes or no question"),
        ("Which class has a teacher?", "beginners " * 13, "answer too long"),
        ("Which class has a teacher?", "beginners|Tuesdays", "answer too long"),
        ("What does a beginners' lesson cost?", "21 pounds", "answer not in the quote"),
        ("Who has taught the beginners since 1990?", "Maud Ferris", "adds a name or number"),
        ("Who teaches the beginners of Leeds?", "Maud Ferris", "adds a name or number"),
        ("According to the text, who teaches beginners?", "Maud Ferris", "unclear without the document"),
        ("On which day does she teach beginners?", "Tuesdays", "unclear without the document"),
        ("Who teaches?", "Maud Ferris", "unclear without the document"),
        ("Which pupils does Maud teach to begin swimming?", "Maud", "gives its answer away"),
        ("Who teaches the beginners on Tuesdays?", "Maud Ferris", "copies the source"),
        ("Who runs the swimming classes?", "Maud Ferris", "copies the source"),
    ],
)
def test_each_filter_removes_what_it_names(question, answer, problem):
    text = "## Who runs the swimming classes?\nMaud Ferris teaches the beginners on Tuesdays for 12 pounds."
    assert question_problem(question, answer, sentence_of(text)) == problem


SPANISH = "La biblioteca del pueblo abre los martes a las nueve de la mañana. " * 6
CHINESE = "监事的任期每届为三年。"


@pytest.mark.parametrize(
    ("text", "question", "answer", "problem"),
    [
        (SPANISH, "¿Qué día se puede visitar la biblioteca?", "los martes", None),
        (SPANISH, "On which day does the library open?", "los martes", "in another language"),
        (CHINESE, "公司监事一届可以任职多久？", "三年", None),
        (CHINESE, "How long does a supervisor serve?", "三年", "in another language"),
        (CHINESE, "监事的任期每届为几年？", "三年", "copies the source"),
        (CHINESE, "根据上述规定，监事可以任职多久？", "三年", "unclear without the document"),
    ],
)
def test_other_languages_are_checked_too(text, question, answer, problem):
    assert question_problem(question, answer, sentence_of(text)) == problem


def test_the_examples_suit_the_language_and_are_a_prefix_that_all_requests_share():
    def shots(text):
        return question_request(sentence_of(text)).prompt.shots

    assert shots(PAGE) == shots("Owen built the mill in 1912.")
    assert "滞纳金" in shots(CHINESE)[0].question and "¿" in shots(SPANISH)[0].answer


def test_a_heading_is_shown_as_context_unless_it_asks_yes_or_no():
    for heading, shown in [("What do lessons cost?", True), ("Are there lessons?", False)]:
        request = question_request(sentence_of(f"## {heading}\nA lesson costs six pounds."))
        assert (heading in request.prompt.question) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Question: Who won?\nAnswer: Ann",
        "Here:\n\n1. **Question:** Who won?\n   **Answer:** Ann\n2. **Question:** Why?\n**Answer:** Luck",
        "A: Ann\nQ: Who won?",
        "问题：Who won?\n答案：Ann",
        json.dumps({"question": "Who won?", "answer": "Ann"}, indent=1),
    ],
)
def test_a_reply_is_read_however_it_is_laid_out_but_not_when_cut_off(text):
    assert read_reply(Output(text, "stop")) == ("Who won?", "Ann")
    assert read_reply(Output("Question: Who won?\nAnswer: An", "length")) is None


def test_near_duplicates_go_but_the_same_question_about_another_product_stays():
    finder = DuplicateFinder()
    asked = [
        ("How long does the kettle's warranty last?", "two years", "Kettle"),
        ("How many years does the kettle warranty run?", "two years", "Kettle"),
        ("How long does the kettle's warranty last?", "from delivery", "Kettle"),
        ("How long does the kettle's warranty last?", "five years", "Kettle Pro"),
        ("How long is a trainee's contract?", "two years", "Kettle"),
    ]
    assert [finder.is_new(*each) for each in asked] == [True, False, False, True, True]


def test_what_is_removed_is_counted_and_only_a_failed_request_is_asked_again(make, read):
    replies = {
        **REPLIES,
        "Sentence: A day pass": None,
        "Sentence: Maud": "Question: Who takes the beginners at night?\nAnswer: Maud Ferris",
    }
    result = make(replies, "--json")
    assert (result.status, result.json["dropped"]) == (
        1,
        {"request failed": 1, "not supported by the quote": 1},
    )
    result = make(REPLIES)
    assert (result.status, len(read("asked.jsonl"))) == (0, 1)
    assert "not supported by the quote" in result.out and "Wrote 2 questions" in result.out


def test_a_question_that_the_grader_fails_on_is_not_kept(make):
    reply = "Question: Who takes the beginners in a storm?\nAnswer: Maud Ferris"
    result = make({**REPLIES, "Sentence: Maud": reply}, "--json")
    assert (result.status, result.json["dropped"], len(result.json["items"])) == (1, {"grader failed": 1}, 2)


@pytest.mark.parametrize(
    ("reply", "asked", "said"), [("Hello!", 50, "unreadable reply: 50"), (None, 10, "down")]
)
def test_a_useless_model_is_asked_a_bounded_number_of_times(make, read, reply, asked, said):
    Path("long.txt").write_text(" ".join(f"Ann counted {n} sheep today." for n in range(500)))
    result = make({"": reply}, "--limit", 10, source="long.txt")
    assert (result.status, said in result.err, len(read("asked.jsonl"))) == (2, True, asked)
    assert not Path("qa.xlsx").exists()


def test_training_rows_teach_the_same_answers_and_overlap_finds_no_test_item_in_them(make, cli):
    taught = {
        "pounds. Write a user": "Question: Tell me the price of one visit.\nAnswer: It is six pounds.",
        "reception. Write a user": "Question: So where do swimmers get a locker token?\nAnswer: Reception.",
        "Tuesdays. Write a user": "Question: Which coach has the novices?\nAnswer: It is Owen Pryce.",
    }
    result = make(taught | REPLIES, "--train-out", "train.csv", "--json")
    assert result.json["training_dropped"] == {"changes the answer": 1, "worded like the test": 1}
    [row] = harness.tables.read_examples(Table("train.csv"))
    assert (row.prompt.question, row.reply.content) == (
        "Tarn Swim: Tell me the price of one visit.",
        "It is six pounds.",
    )
    [found] = harness.overlap(task="short_qa", data="qa.xlsx", train="train.csv")
    assert not found.matches


def test_a_training_row_may_use_the_words_of_its_source(make):
    taught = {
        "Tuesdays. Write a user": "Question: Who teaches the beginners on Tuesdays?\nAnswer: Maud Ferris."
    }
    assert make(taught | REPLIES, "--train-out", "train.csv", "--json").json["training_rows"] == 1


def test_mistakes_are_refused_before_the_model_is_asked(make, read):
    for options in (
        ["--train-out", "qa.xlsx"],
        ["--train-out", "a.txt"],
        ["--limit", 0],
    ):
        assert (make(REPLIES, *options).status, read("asked.jsonl")) == (2, [])


def test_a_wrong_grader_is_refused_before_the_model_is_asked(cli, scripted, read):
    Path("help.md").write_text(PAGE)
    result = cli("make-qa", "help.md", "--model", scripted(REPLIES), "--out", "a.csv", "--grader", "./no")
    assert (result.status, "./no" in result.err, read("asked.jsonl")) == (2, True, [])


def test_sentences_are_spread_over_documents_and_sections_and_a_section_with_no_question_goes_first():
    def document(name, sections):
        body = (
            f"## {name}{s}\n" + " ".join(f"Fact {n} of part {name}{s}." for n in range(9))
            for s in range(sections)
        )
        return CorpusDocument(name, "\n\n".join(body))

    sampler = SentenceSampler([document("a", 3), document("b", 3), document("c", 1)], 0)
    first = sampler.take(9)
    assert sorted(each.heading for each in first) == ["a0", "a1", "a2", "b0", "b1", "b2", "c0", "c0", "c0"]
    sampler.reject(next(each for each in first if each.heading == "b1"))
    assert [each.heading for each in sampler.take(1)] == ["b1"]
    assert len({each.written for each in [*first, *sampler.take(999)]}) == 62


PIECES = [
    "Ann has 3 goats",
    ". ",
    "\n",
    "\n\n",
    "# ",
    "> ",
    "```\n",
    "- ",
    "**",
    "监事任期三年",
    "。",
    "word " * 70,
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_every_quote_is_in_its_document(text):
    for section in sections_of(CorpusDocument("a", text)):
        assert all(each.written and each.quote in text for each in section)


def test_the_default_grader_removes_an_answer_that_the_quote_does_not_give(cli, scripted):
    Path("a.txt").write_text("Maud teaches the beginners, and Owen cleans the pool. The cafe shuts at noon.")
    replies = {
        "Sentence: Maud": "Question: Who is the beginners' teacher?\nAnswer: Owen",
        "Sentence: The cafe": "Question: When does the cafe close?\nAnswer: at noon",
    }
    made = harness.make_qa("a.txt", model=scripted(replies), out="a.csv")
    assert ([each.expected for each in made.items], made.dropped) == (
        ["at noon"],
        {"not supported by the quote": 1},
    )
