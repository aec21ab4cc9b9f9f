import json
import shutil
from pathlib import Path

import pytest


@pytest.mark.slow
def test_each_kind_of_new_plugin_installs_and_passes_its_own_test(cli, environment, tiny_model, tmp_path):
    names = {kind: f"my-{kind}" for kind in ("task", "adapter", "scorer", "trainer")}
    for kind, name in names.items():
        assert cli("new-plugin", name, "--kind", kind).status == 0
    test = Path("my-trainer/tests/test_trainer.py")
    test.write_text(test.read_text().replace("distilbert/distilgpt2", str(tiny_model())))
    environment.install(*(tmp_path / name for name in names.values()))
    assert "5 passed" in environment("-m", "pytest", "-q", *names.values())
    listed = json.loads(environment("-m", "harness", "list", "--json"))
    for kind, name in names.items():
        assert [each["origin"] for each in listed[f"{kind}s"] if each["name"] == name] == [
            f"harness-{name} 0.1.0"
        ]


@pytest.mark.parametrize("name", ["../up", "two words", "cmmlu", "taken", "tasks"])
def test_a_name_that_would_clash_or_not_install_is_refused(cli, name):
    Path("taken").mkdir()
    Path("taken/notes.txt").write_text("mine")
    assert cli("new-plugin", name).status == 2
    assert sorted(map(str, Path().rglob("*"))) == ["taken", "taken/notes.txt"]


def test_the_example_plugin_goes_through_eval_compare_and_the_leaderboard(environment, project, tmp_path):
    example = shutil.copytree(project / "examples/harness-years", tmp_path / "example")
    environment.install(example)
    assert "2 passed" in environment("-m", "pytest", "-q", example)
    models = ["--model", "guess:1500", "--model", "reference"]
    runs = json.loads(environment("-m", "harness", "eval", "--task", "years", *models, "--json"))["runs"]
    assert runs[0]["manifest"]["task"]["origin"] == "harness-years 0.1.0"
    compared = json.loads(environment("-m", "harness", "compare", *(run["id"] for run in runs), "--json"))
    assert (compared["comparisons"][0]["metric"], compared["comparisons"][0]["verdict"]) == (
        "closeness",
        "better",
    )
    environment("-m", "harness", "leaderboard", "--out", "site")
    assert "guess:1500" in (tmp_path / "site/index.html").read_text().replace("<wbr>", "")
