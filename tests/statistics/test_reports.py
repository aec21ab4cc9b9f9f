"""Verdicts on the screen, in Markdown and in a notebook, for several models and tasks."""

import json
from dataclasses import replace

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import harness
from harness.comparison import Scored, against_baseline, compare_items, markdown_summary
from harness.statistics import estimates

HOSTILE = (
    "<img src=x onerror=alert(1)> | [a](https://example.org) `b` **c** _d_ @e #1 $f$ \\| www.example.org"
)


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Runs of a task of 40 questions, by models that get the first so many right."""
    monkeypatch.chdir(tmp_path)

    def make(task, rights, start=1900, **settings):
        rows = [{"question": f"When was war {n}?", "expected": str(start + n)} for n in range(40)]
        (tmp_path / f"{start}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        (tmp_path / f"{task}.yaml").write_text(
            json.dumps({"task": "short_qa", "name": task, "data": f"{start}.jsonl", **settings})
        )
        for name, right in rights.items():
            outputs = [{"output": str(start + n) if n < right else "no idea"} for n in range(40)]
            (tmp_path / f"{task}-{name}.jsonl").write_text("\n".join(map(json.dumps, outputs)))
        return harness.evaluate(f"{task}.yaml", [f"{name}=answers:{task}-{name}.jsonl" for name in rights])

    return make


def test_a_comparison_opens_with_the_models_the_difference_its_interval_and_what_to_do(evaluate, cli):
    evaluate("wars", {"base": 10, "tuned": 30})
    first = cli("compare", "base", "tuned").out.splitlines()[0]
    assert first.startswith("tuned is better than base on wars: accuracy 75.0% against 25.0%, +50.0 points")
    assert "95% confidence interval +" in first
    assert first.endswith("Prefer tuned for this task.")


@pytest.mark.parametrize("count", [1, 3, 10])
def test_the_default_fits_a_screen_and_the_rest_comes_on_request(evaluate, cli, count):
    rights = {"base": 20} | {f"step{at}": 3 * at for at in range(1, count + 1)}
    evaluate("wars", rights)
    short, long = cli("compare", *rights).out, cli("compare", *rights, "--details").out
    assert sum(1 + len(line) // 100 for line in short.splitlines()) <= 30
    assert all(name in short for name in rights)
    assert "McNemar" in long
    assert long.count("expected: ") >= 10 > short.count("expected: ")


def test_one_command_gates_every_task_of_two_models(evaluate, cli, tmp_path):
    runs = evaluate("domain", {"base": 10, "tuned": 30}) + evaluate(
        "general", {"base": 40, "tuned": 35}, 1500
    )
    assert cli("compare", "base", "tuned", "--fail-if-worse").status == 0
    assert cli("compare", "base", "tuned", "--fail-if-worse", "--margin", "30%").status == 0
    for names in (["base", "tuned"], [run.id for run in runs]):
        done = cli("compare", *names, "--fail-if-worse", "--margin", "2%", "--json", "--summary", "out/pr.md")
        deciding = [(each["task"], each["passes"]) for each in done.json["comparisons"] if each["decides"]]
        assert (done.status, deciding) == (3, [("domain", True), ("general", False)])
        assert "general" in done.err
    summary = (tmp_path / "out" / "pr.md").read_text()
    assert "| general | tuned | base | accuracy | 100.0% | 87.5% | -12.5% |" in summary
    assert summary.count("After: `no idea`") == 3


def test_a_trial_with_a_limit_is_not_gated_as_a_second_task(evaluate, cli):
    evaluate("wars", {"base": 10, "tuned": 30}), evaluate("wars", {"base": 10, "tuned": 30}, limit=5)
    done = cli("compare", "base", "tuned", "--fail-if-worse")
    assert (done.status, "Name the runs by their ids" in done.err) == (2, True)


def test_a_summary_never_replaces_a_data_file(evaluate, cli):
    evaluate("wars", {"base": 10, "tuned": 30})
    done = cli("compare", "base", "tuned", "--summary", "1900.jsonl")
    assert (done.status, "would replace" in done.err) == (2, True)


@pytest.mark.parametrize("setting", [{"instruction": "Be brief."}, {"template": "Please: {{ question }}"}])
def test_two_prompts_on_one_model_get_a_verdict(evaluate, setting):
    runs = (
        evaluate("plain", {"m": 10})
        + evaluate("other", {"m": 10}, 1500)
        + evaluate("new", {"m": 30}, **setting)
    )
    [found] = [each for each in against_baseline(runs) if each.decides]
    assert found.sentence.startswith("m (new) is better than m (plain): ")


def test_tasks_are_not_set_against_each_other_among_several_models_or_on_other_questions(evaluate):
    runs = evaluate("plain", {"a": 30, "b": 30}) + evaluate("new", {"a": 5, "b": 5}, instruction="Be brief.")
    assert [each.verdict for each in against_baseline(runs) if each.decides] == ["unclear", "unclear"]
    other = evaluate("other", {"a": 5}, template="{{ question }} Or in year {{ expected }}0?")
    assert against_baseline([runs[0], *other]) == []


def test_a_gate_does_not_pass_a_model_that_lacks_one_of_the_baselines_tasks(evaluate, cli):
    evaluate("domain", {"base": 10, "tuned": 30}), evaluate("general", {"base": 40}, 1500)
    assert cli("compare", "base", "tuned").status == 0
    done = cli("compare", "base", "tuned", "--fail-if-worse")
    assert (done.status, "tuned has no run of general" in done.err) == (2, True)


def test_a_papers_metric_that_disagrees_with_correctness_is_noted(stored):
    runs = []
    for name, score in (("a", 0), ("b", 1)):
        run = stored(name, [score] * 10)
        items = [replace(item, scores={"m": score, "correctness": 1 - score}) for item in run.items()]
        metrics = [harness.Metric("m"), harness.Metric("correctness")]
        summary = replace(run.summary, definitions=metrics, metrics=estimates(metrics, items))
        runs.append(run.save_scores(run.manifest, items, summary))
    [note] = harness.compare(runs)[0].notes
    assert note.startswith("m and correctness disagree: by correctness, b against a is worse")


@given(text=st.just(HOSTILE) | st.text("ab`*_[]()<>|\\!#&~@:/ \n-", min_size=1).filter(str.strip))
def test_users_text_stays_text_in_markdown_and_in_a_notebook(scored, text):
    a, b = ([replace(item, output=text, expected=[text]) for item in scored([score] * 8)] for score in (1, 0))
    found = replace(
        compare_items(harness.Metric("m"), Scored(a), Scored(b)), name_b=text, task=text, notes=[text]
    )
    line = " ".join(text.split())
    page = lxml.html.fromstring(
        MarkdownIt().enable(["table", "strikethrough"]).render(markdown_summary([found]))
    )
    own = {"div", "h2", "h3", "p", "strong", "code", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert {each.tag for each in page.iter()} <= own
    assert [len(page.findall(f".//{tag}")) for tag in ("strong", "td")] == [1, 10]
    assert page.findall(".//td")[1].text_content() == line
    assert page.findall(".//li")[-1].text_content() == f"After: {line}"
    assert not any(mark in each for each in page.xpath("//text()[not(parent::code)]") for mark in "@#$")
    shown = lxml.html.fromstring(found._repr_html_())
    assert {each.tag for each in shown.iter()} <= own
    assert shown.findall(".//th")[2].text_content() == text
    assert len(repr(found)) < 400
