import json
from pathlib import Path

import pytest

import harness

QUIZ = """id,question,expected,source
a,Who built the water mill?,Owen Pryce,inn.txt|old\\mill.txt
b,Where was the chapel bell cast?,Gloucester,Bell
c,Where did the ferry run aground?,Pedlar's Bank,orchard.txt
d,Who taught arithmetic?,Miss Harbottle,
"""


@pytest.fixture
def evaluate(corpus, village, cli):
    corpus.add(village)
    Path("quiz.csv").write_text(QUIZ)

    def run(*options, task="short_qa", data="quiz.csv", model=("quoter:base",)):
        Path("embedded.log").write_text("")
        result = cli("eval", "--task", task, "--data", data, "--model", *model, *options, "--json")
        if result.json:
            result.runs = result.json["runs"]
            result.values = {name: each["value"] for name, each in result.runs[0]["metrics"].items()}
            lines = Path(result.runs[0]["items"]).read_text(encoding="utf-8").splitlines()
            result.items = [json.loads(line) for line in lines]
        return result

    return run


def test_each_item_records_the_four_passages_in_its_prompt(evaluate):
    result = evaluate("--rag", "c")
    assert result.values["accuracy"] == 1
    for item in result.items:
        assert len(item["passages"]) == 4
        assert all(passage["text"] in item["prompt"] for passage in item["passages"])


def test_source_found_counts_the_rows_that_name_one(evaluate):
    result = evaluate("--rag", "c", "--rag-passages", 1, "--rag-search", "dense")
    assert [item["scores"].get("source_found") for item in result.items] == [1, 1, 0, None]
    assert result.values["source_found"] == pytest.approx(2 / 3)


def test_sources_that_are_all_unknown_give_no_rate(evaluate):
    Path("other.csv").write_text("question,expected,source\nWho built the mill?,Owen,Encyclopaedia\n")
    result = evaluate("--rag", "c", data="other.csv")
    assert "source_found" not in result.values
    assert "Encyclopaedia" in result.err


def test_passages_that_do_not_fit_are_counted_and_earn_nothing(evaluate):
    result = evaluate("--rag", "c", "-M", "window=60", "-M", "says=Owen Pryce")
    assert [item["passages"] for item in result.items] == [[]] * 4
    assert (result.values["source_found"], result.values["support"]) == (0, 0)
    assert harness.find_run(result.runs[0]["id"]).summary.passages_dropped == 16


@pytest.mark.parametrize(
    ("question", "says", "share"),
    [
        ("Who built the water mill?", "The mill was built by Owen Pryce and Zorro Vega.", 0.5),
        ("Who built the water mill?", "The water mill.", None),
        ("监事任期多久？", "三年，十天", 0.5),
    ],
)
def test_support_is_the_share_of_new_words_that_stand_in_the_passages(evaluate, question, says, share):
    Path("one.csv").write_text(f"question,expected\n{question},x\n", encoding="utf-8")
    assert evaluate("--rag", "c", "-M", f"says={says}", data="one.csv").values.get("support") == share


def test_one_command_gives_the_two_by_two(evaluate, tmp_path):
    result = evaluate("--rag", tmp_path / "c", "--rag-compare", model=("quoter:base", "quoter:tuned"))
    assert [(run["model"], run["metrics"]["accuracy"]["value"]) for run in result.runs] == [
        ("quoter:base", 0),
        ("quoter:base + rag", 1),
        ("quoter:tuned", 0),
        ("quoter:tuned + rag", 1),
    ]
    assert [each["difference"] for each in result.json["comparisons"] if each["metric"] == "accuracy"][
        :3
    ] == [1, 0, 1]
    plain, helped = (harness.find_run(run["id"]) for run in result.runs[:2])
    assert helped.summary.cost > 3 * plain.summary.cost
    assert str(tmp_path) not in json.dumps(helped.manifest.model.additions)


def test_a_repeated_run_embeds_nothing_and_a_changed_corpus_is_a_new_run(evaluate, corpus, village):
    first = evaluate("--rag", "c").runs[0]["id"]
    assert evaluate("--rag", "c").runs[0]["id"] == first
    assert Path("embedded.log").read_text() == ""
    (village / "mill.txt").write_text("Ann Lloyd built the water mill.")
    corpus.add(village)
    changed = evaluate("--rag", "c")
    assert changed.runs[0]["id"] != first
    assert changed.items[0]["output"] == "Ann Lloyd built the water mill."


def test_rescoring_needs_no_corpus(evaluate, cli):
    result = evaluate("--rag", "c")
    Path("c").rename("gone")
    assert (
        cli("rescore", result.runs[0]["id"], "--json").json["runs"][0]["metrics"] == result.runs[0]["metrics"]
    )


def test_a_choice_question_is_searched_without_its_choices(evaluate):
    Path("mc.csv").write_text("question,A,B,answer,source\nWho built the mill?,Damsons quinces,Owen,B,mill\n")
    result = evaluate("--rag", "c", "--rag-passages", 1, task="multiple_choice", data="mc.csv")
    assert result.values["source_found"] == 1
    assert "support" not in result.values


def test_contestants_may_bring_their_own_retrieval_or_none(evaluate):
    marks = [{"rag": None}, {"rag": {"passages": 2}}, {}]
    contestants = [harness.Contestant("quoter:x", additions=mark) for mark in marks]
    runs = harness.evaluate("short_qa", contestants, data="quiz.csv", rag="c")
    runs += harness.evaluate(
        "short_qa", harness.Contestant("quoter:x", additions={"rag": "c"}), data="quiz.csv"
    )
    assert [len(run.items()[0].passages) for run in runs] == [0, 2, 4, 4]


def test_what_cannot_work_is_refused(evaluate, corpus):
    for result, advice in [
        (evaluate("--rag", "c", task="perplexity", data="village"), "without --rag"),
        (evaluate("--rag", "village"), "no corpus"),
        (evaluate("--rag-compare"), "Add --rag"),
        (evaluate("--rag", "c", "--rag-passages", 0), "1 or more"),
    ]:
        assert (result.status, advice in result.err) == (2, True)
    Path("fail").write_text("Unfinished")
    Path("late.txt").write_text("Unfinished")
    corpus.add("late.txt")
    assert "not fully indexed" in evaluate("--rag", "c").err
