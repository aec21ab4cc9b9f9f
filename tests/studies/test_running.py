import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import harness
from harness.store.lineage import read_lineage
from harness.store.studies import read_study, study_files


@pytest.fixture
def chain(write, quiz, tiny_model):
    stage = {"train": "sft", "data": "quiz.jsonl", "batch_size": 2, "steps": 2, "checkpoints": 1}
    quiz["variables"]["steps"] = 2
    quiz["tasks"]["Quiz"]["max_tokens"] = 4
    quiz["stages"] = {
        "first": {**stage, "model": str(tiny_model())},
        "second": {**stage, "model": "$first", "steps": "$steps", "checkpoints": 20},
    }
    quiz["contestants"] = {"Base": str(tiny_model()), "Tuned": "$second"}
    return quiz


def written(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.safetensors")}


def test_a_killed_study_goes_on_to_the_same_weights_and_then_does_nothing(cli, write, chain, monkeypatch):
    arguments = ["study", str(write("s.yaml", chain)), "--set", "steps=20"]
    process = subprocess.Popen([sys.executable, "-m", "harness", *arguments])
    try:
        while not Path("studies/s/models/second/checkpoint-3").exists():
            assert process.poll() is None
            time.sleep(0.005)
    finally:
        process.kill()
        process.wait()
    first = written("studies/s/models/first")

    resumed = cli(*arguments, "--json")
    assert (resumed.status, "Resuming from step" in resumed.err) == (0, True)
    assert written("studies/s/models/first") == first
    options = {"batch_size": 2, "steps": 20, "checkpoints": 1}
    whole = harness.train("sft", "studies/s/models/first", "project/quiz.jsonl", "whole", **options)
    found, expected = (
        load_file(f"{each}/adapter_model.safetensors") for each in ("studies/s/models/second", "whole")
    )
    assert all(found[name] == pytest.approx(expected[name], abs=1e-6) for name in expected)
    assert whole.lineage.parent.weights == read_lineage(Path("studies/s/models/second")).parent.weights

    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", None)
    again = cli(*arguments, "--json")
    assert [run["id"] for run in again.json["runs"]] == [run["id"] for run in resumed.json["runs"]]


def test_other_settings_replace_a_model_only_when_asked(cli, write, chain):
    file = write("s.yaml", chain)
    cli("study", file)
    before = written("studies")
    refused = cli("study", file, "--set", "steps=3")
    assert (refused.status, "--overwrite" in refused.err, written("studies")) == (2, True, before)
    assert cli("study", file, "--set", "steps=3", "--overwrite").status == 0
    assert read_lineage(Path("studies/s/models/second")).steps == 3
    assert written("studies/s/models/first").items() <= before.items()


def test_a_judge_that_is_no_model_is_told_before_any_training(cli, write, chain):
    chain["comparisons"] = {"Judged": {"judge": ".", "task": "Quiz"}}
    result = cli("study", write("s.yaml", chain))
    assert (result.status, "comparisons: Judged" in result.err, written("studies")) == (2, True, {})


def test_poor_rows_are_asked_as_the_task_asks_and_answered_as_written(cli, write, chain, monkeypatch):
    write("news.jsonl", [{"text": "Rain.", "label": "weather"}, {"text": "A goal.", "label": "sport"}])
    poor = [{"text": "Snow.", "label": "No idea", "kind": "a"}, {"text": "Hail.", "label": "?", "kind": "b"}]
    write("poor.jsonl", poor)
    chain["tasks"]["News"] = {"task": "classify", "data": "news.jsonl"}
    chain["stages"]["first"] |= {
        "train": "kto",
        "data": {"task": "News", "data": "news.jsonl", "limit": 1},
        "poor": {"task": "News", "data": "poor.jsonl", "where": {"kind": "a"}, "verbatim": True},
    }
    given = {}

    def stop(*_, **options):
        given.update(options)
        raise harness.InputError("Seen.")

    monkeypatch.setattr(harness, "train", stop, raising=False)
    cli("study", write("s.yaml", chain))
    [good], [bad] = given["data"], given["poor"]
    assert (good.completion, bad.completion) == ("weather", "No idea")
    assert "sport, weather" in good.prompt.as_text()
    assert bad.prompt.as_text() == good.prompt.as_text().replace("Rain.", "Snow.")


FACTS = [
    "The harbour at Alderwick was rebuilt by the engineer Thomas Garrow in 1791 after the great storm.",
    "The wool market of Brayford was finally closed by the council in 1874 after a long decline.",
]


def test_made_items_keep_a_reviewers_edits_until_their_source_changes(cli, write, quiz):
    write("facts.jsonl", [{"id": f"f{n}", "text": text} for n, text in enumerate(FACTS)])
    quiz["data"] = {"items": {"cloze": "facts.jsonl"}, "used": {"rows": "facts.jsonl", "behind": "$items"}}
    file, items = write("s.yaml", quiz), Path("studies/s/data/items.csv")
    assert cli("study", file).status == 0
    edited = "".join(
        line for line in items.read_text(encoding="utf-8").splitlines(True) if "1874" not in line
    )
    items.write_text(edited, encoding="utf-8")
    assert cli("study", file).status == 0
    assert json.loads(Path("studies/s/data/used.jsonl").read_text())["text"] == FACTS[0]

    write("facts.jsonl", [{"id": "f1", "text": FACTS[1]}])
    refused = cli("study", file)
    assert (refused.status, items.read_text(encoding="utf-8")) == (2, edited)
    assert cli("study", file, "--overwrite").status == 0
    assert json.loads(Path("studies/s/data/used.jsonl").read_text())["text"] == FACTS[1]


def test_a_users_own_file_is_never_replaced(cli, write, quiz):
    quiz["data"] = {"facts": {"cloze": "quiz.jsonl"}}
    mine = write("data/facts.csv", "mine")
    result = cli("study", write("s.yaml", quiz), "--out", "project", "--overwrite")
    assert (result.status, mine.read_text()) == (2, "mine")


def test_rounds_follow_the_folder_and_must_be_filled(cli, write, quiz, tiny_model):
    for name in "abc":
        write(f"texts/{name}.txt", f"The text called {name}.")
    tools = {"embedder": str(tiny_model()), "tokenizer": str(tiny_model())}
    quiz["data"] = {"c": {"corpus": "texts", **tools}, "r": {"rounds": "$c", "count": 2, "size": 1}}
    file = write("s.yaml", quiz)

    def taught():
        assert cli("study", file).status == 0
        return [
            json.loads(each.read_text())["text"][-2] for each in sorted(Path("studies/s/data/r").iterdir())
        ]

    assert taught() == ["a", "b"]
    Path("project/texts/a.txt").unlink()
    assert taught() == ["b", "c"]
    Path("project/texts/b.txt").unlink()
    assert "fills 1 rounds" in cli("study", file).err


def test_one_file_run_into_two_folders_keeps_both_reports(cli, write, quiz):
    for out in ("one", "other"):
        cli("study", write("s.yaml", quiz), "--out", out)
    assert len({read_study(each).name for each in study_files("runs")}) == 2
