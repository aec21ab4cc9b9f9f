"""An lm-eval task is an ordinary task: it is named, resumed, scored again, compared and published."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import harness
from harness.planning.tasks import find_tasks


def test_two_models_get_a_verdict_a_site_and_a_free_second_run(cli, documents, model, tiny_model):
    data = ["--task", "lm_eval:cola", "--data", documents("cola")["test"]]
    first = cli("eval", *data, "--model", model, tiny_model("llama"), "--json").json
    a, b = (run["metrics"]["mcc"]["value"] for run in first["runs"])
    assert [(each["metric"], each["difference"]) for each in first["comparisons"]] == [
        ("mcc", pytest.approx(b - a))
    ]
    [again] = cli("eval", *data, "--model", model, "--json").json["runs"]
    assert (again["id"], again["reused"]) == (first["runs"][0]["id"], 12)
    assert cli("leaderboard", "--out", "site").status == 0
    assert "lm_eval:cola" in Path("site/index.html").read_text()


def test_runs_compare_across_shots_but_not_across_targets_or_metrics(cli, task_file, documents, model):
    def run(*arguments, task="lm_eval:mrpc"):
        return cli("eval", "--task", task, "--model", model, *arguments, "--json").json["runs"][0]["id"]

    files = documents("mrpc")
    rows = [json.loads(line) for line in Path(files["test"]).read_text().splitlines()]
    rows[3]["label"] = 1 - rows[3]["label"]
    Path("flipped.json").write_text(json.dumps(rows))
    base = run("--data", files["test"])
    shots = run("--data", files["test"], "--shots", 2, "-T", f"shots_data={files['train']}")
    assert cli("compare", base, shots).status == 0
    assert "expected answers differ on 1 of 12" in cli("compare", base, run("--data", "flipped.json")).err
    other = run(task=task_file("mrpc", metric_list=[{"metric": "acc"}]))
    assert "can't be compared" in cli("compare", base, other).err


def test_shots_drawn_from_a_file_of_documents_leave_out_the_one_asked(cli, documents, model):
    data = documents("cola", 4)["test"]
    cli("eval", "--task", "lm_eval:cola", "--data", data, "--shots", 3, "--model", model)
    [run] = harness.list_runs()
    assert [(item.prompt.count(item.question), item.prompt.count("Answer:")) for item in run.items()] == [
        (1, 4)
    ] * 4


def test_a_run_is_scored_again_from_elsewhere_unless_its_documents_changed(
    cli, task_file, documents, model, tmp_path, monkeypatch
):
    shutil.copy(documents("cola")["test"], "mine.jsonl")
    splits = dict.fromkeys(("train", "validation"), "mine.jsonl")
    [run] = harness.evaluate(task_file("cola", dataset_kwargs={"data_files": splits}), model)
    folder, before = run.folder.resolve(), run.metrics
    monkeypatch.chdir(tmp_path.parent)
    assert harness.rescore(folder).metrics == before
    shutil.copy(documents("cola")["train"], tmp_path / "mine.jsonl")
    assert "no longer the one that was asked" in cli("rescore", folder).err
    assert harness.find_run(folder).metrics == before


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ai2_arc", ["arc_challenge", "arc_easy"]),
        ("mmlu", ["mmlu"]),
        ("lambada_openai_mt_d?,cola", ["lambada_openai_mt_de", "cola"]),
    ],
)
def test_a_tag_or_a_pattern_is_a_run_for_each_task_and_a_scored_group_is_one(name, expected):
    assert [each.name for each in find_tasks(f"lm_eval:{name}")] == [f"lm_eval:{each}" for each in expected]


def test_a_task_is_found_in_an_include_path(cli, task_file, model, tmp_path):
    task_file("cola", task="mine")
    found = cli(
        "eval", "--task", "lm_eval:mine", "-T", f"include_path={tmp_path}", "--model", model, "--json"
    )
    assert found.json["runs"][0]["n"] == 12


def test_our_own_task_files_stay_ours(tmp_path):
    (tmp_path / "ours.yaml").write_text("task: short_qa\ncolumns:\n  group: Topic\n")
    assert [each.name for each in find_tasks(tmp_path / "ours.yaml")] == ["ours"]


def test_sampled_repeats_differ_and_all_reach_the_filter(cli, task_file, model):
    filters = [{"name": "all", "filter": [{"function": "take_first_k", "k": 3}]}]
    base = task_file("triviaqa", count=2, repeats=3, filter_list=filters)
    Path("count.py").write_text("def results(doc, found): return {'distinct': len(set(found[0]))}")
    Path("own.yaml").write_text(f"include: {base.name}\nprocess_results: !function count.results")
    for temperature, distinct in ((0, 1), (1, 3)):
        options = {"temperature": temperature, "max_tokens": 8}
        [run] = harness.evaluate("own.yaml", model, task_options=options)
        assert run.metrics["distinct,all"].value == distinct


def test_a_prompt_too_long_for_the_window_fails_its_item(cli, task_file, model):
    found = cli("eval", "--task", task_file("arc_easy"), "--model", model, "-M", "window=8", "--json")
    assert (found.status, found.json["runs"][0]["failed"], found.json["runs"][0]["metrics"]) == (1, 12, {})


def test_a_task_that_runs_generated_code_needs_leave(cli, task_file, model):
    assert "confirm_run_unsafe_code" in cli("eval", "--task", "lm_eval:humaneval", "--model", model).err
    command = ["eval", "--task", task_file("cola", unsafe_code=True), "--model", model]
    assert cli(*command).status == 2
    assert cli(*command, "-T", "confirm_run_unsafe_code=true").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lm_eval:arc_esy"], 'Did you mean "arc_easy"?'),
        (["lm_eval:"], "names no task"),
        (["lm_eval:arc_easy", "--data", "absent.jsonl"], "There is no file"),
        (["lm_eval:arc_easy", "--data", "other.jsonl"], "'question' is undefined"),
        (["lm_eval:arc_easy", "--limit", "0"], "Give 1 or more"),
        (["lm_eval:mmlu", "--data", "other.jsonl"], "is a group"),
        (["nameless.yaml"], "has no name"),
        (["triviaqa.yaml"], "num_beams=4"),
    ],
)
def test_bad_input_is_named_before_any_run(arguments, message, cli, task_file, model):
    Path("other.jsonl").write_text('{"text": "x"}\n')
    Path("nameless.yaml").write_text("dataset_path: json\n")
    task_file("triviaqa", generation_kwargs={"num_beams": 4, "until": ["."]})
    found = cli("eval", "--task", *arguments, "--model", model)
    assert found.status == 2
    assert message in found.err.splitlines()[-1]
    assert not harness.list_runs()


def test_without_lm_eval_the_install_command_is_given(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "lm_eval", None)
    assert ".[lm-eval]" in cli("eval", "--task", "lm_eval:arc_easy", "--model", "x").err
