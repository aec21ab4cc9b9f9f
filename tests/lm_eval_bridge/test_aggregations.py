"""Scores of given answers, which are far from 0 as a random model's are not, against lm-eval's functions."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm_eval.api import metrics as theirs
from lm_eval.api.registry import get_aggregation
from scipy.stats import t as student

import harness
from harness.statistics.intervals import estimates
from harness.store.records import ScoredItem
from harness_plugins.lm_eval.aggregation import Column, measure

sentences = st.lists(st.sampled_from(["the", "cat", "sat", "on", "a", "mat.", "北京"]), max_size=9).map(
    " ".join
)


def measured(aggregation, results, function=None):
    function = function or get_aggregation(aggregation)
    by_item = {str(number): each for number, each in enumerate(results)}
    found = measure(
        [Column("m", "none", by_item, function(results), len(results), aggregation, True, function)], {}
    )
    items = [ScoredItem(id_, "", "", (), found.values[id_], stats=found.stats[id_]) for id_ in by_item]
    return found.metrics[0], estimates(found.metrics, items)["m"]


@pytest.mark.parametrize("name", ["bleu", "chrf", "chrf++", "ter"])
@given(pairs=st.lists(st.tuples(sentences.filter(bool), sentences), min_size=2, max_size=6))
def test_sacrebleus_scores_come_from_summed_statistics(name, pairs):
    metric, estimate = measured(name, pairs)
    assert metric.per_item
    assert estimate.value == pytest.approx(get_aggregation(name)(pairs))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "classes"), [("f1", 2), ("matthews_corrcoef", 2), ("matthews_corrcoef", 4)])
@given(data=st.data())
def test_scores_of_labels_come_from_summed_statistics(name, classes, data):
    label = st.integers(0, classes - 1)
    pairs = data.draw(st.lists(st.tuples(label, label), min_size=2, max_size=30))
    metric, estimate = measured(name, pairs)
    assert metric.formula != "ratio"
    assert estimate.value == pytest.approx(get_aggregation(name)(pairs), abs=1e-9)
    assert estimate.low < estimate.high


def test_a_tasks_own_function_of_labels_gets_the_jackknifes_interval():
    draw = random.Random(0)
    pairs = [(draw.randrange(3), draw.randrange(3)) for _ in range(40)]
    right = [float(gold == given) for gold, given in pairs]
    _, estimate = measured("", pairs, lambda found: theirs.mean([gold == given for gold, given in found]))
    margin = student.ppf(0.975, 39) * theirs.mean_stderr(right)
    assert estimate.value == pytest.approx(theirs.mean(right))
    assert estimate.high - estimate.value == pytest.approx(margin, rel=2e-3)


def test_nanmean_leaves_out_the_documents_with_no_number():
    _, estimate = measured("nanmean", [1.0, float("nan"), 0.0, 1.0])
    assert (estimate.value, estimate.n) == (pytest.approx(2 / 3), 3)


@pytest.fixture
def own_task(tmp_path, task_file):
    """triviaqa with functions of the user's, and two files of answers."""

    def write(code, lines):
        (tmp_path / "own.py").write_text(code)
        base = task_file("triviaqa", count=4, task="base")
        (tmp_path / "own.yaml").write_text(f"include: {base.name}\ntask: own\nfilter_list: null\n{lines}")
        for name, outputs in (("a", ["x", "xx", "xxx", "xxxxx"]), ("b", ["x"] * 4)):
            (tmp_path / f"{name}.json").write_text(json.dumps([{"output": each} for each in outputs]))
        return tmp_path / "own.yaml"

    return write


def test_a_function_of_texts_gives_its_value_and_no_interval_or_verdict(own_task, cli):
    file = own_task(
        "def results(doc, found): return {'longest': found[0], 'length': len(found[0])}\n"
        "def longest(texts): return max(map(len, texts))",
        "process_results: !function own.results\n"
        "metric_list: [{metric: longest, aggregation: !function own.longest, higher_is_better: true}]",
    )
    found = cli("eval", "--task", file, "--model", "answers:a.json", "answers:b.json", "--json").json
    assert found["runs"][0]["metrics"]["longest"] == {"value": 5, "low": None, "high": None, "n": 4}
    assert found["runs"][0]["metrics"]["length"]["value"] == 11 / 4
    assert {each["metric"] for each in found["comparisons"]} == {"length", "no_answer"}
    assert cli("leaderboard", "--out", "site").status == 0


def test_a_metric_that_expands_into_others_gives_way_to_them(own_task, tmp_path):
    file = own_task(
        "def pass_at_k(references, predictions): return {'pass@1': float(len(predictions[0]) > 2)}",
        "doc_to_target: question\n"
        "metric_list: [{metric: !function own.pass_at_k, aggregation: mean, higher_is_better: true}]",
    )
    [run] = harness.evaluate(file, f"answers:{tmp_path}/a.json", runs=tmp_path / "runs")
    assert (run.summary.primary, run.metrics["pass@1"].value) == ("pass@1", 0.5)


def test_a_document_that_a_metric_fails_on_is_failed_and_not_scored(own_task, tmp_path):
    file = own_task(
        "def results(doc, found): return {'exact_match': 1 / (len(found[0]) - 1)}",
        "process_results: !function own.results",
    )
    [run] = harness.evaluate(file, f"answers:{tmp_path}/a.json", runs=tmp_path / "runs")
    assert [bool(item.error) for item in run.items()] == [True, False, False, False]
    assert not run.complete


def test_each_filter_gives_a_metric_of_its_own(task_file, documents, tmp_path):
    with open(documents("gsm8k")["test"]) as lines:  # noqa: PTH123
        numbers = [json.loads(line)["answer"].split()[-1] for line in lines][:4]
    outputs = [f"#### {numbers[0]}", f"It is {numbers[1]}", f"So {numbers[2]}.", "#### 99"]
    (tmp_path / "a.json").write_text(json.dumps([{"output": each} for each in outputs]))
    [run] = harness.evaluate(
        task_file("gsm8k"), f"answers:{tmp_path}/a.json", limit=4, runs=tmp_path / "runs"
    )
    assert run.metrics["exact_match,strict-match"].value == 1 / 4
    assert run.metrics["exact_match,flexible-extract"].value == 3 / 4
