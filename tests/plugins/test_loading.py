from pathlib import Path

import pytest

GOOD = """import harness
@harness.hookimpl
def harness_tasks():
    return {"mine": harness.preset("askhist_cloze", "Two items.", limit=2)}
"""
FAULTS = [
    (GOOD + "import no_such_library", "no_such_library"),
    (GOOD.replace("harness_tasks", "harness_taks"), '"harness_tasks"'),
    (GOOD.replace("@harness.hookimpl\n", ""), "@harness.hookimpl"),
    (GOOD + "HARNESS_API = 2", "plugin API 2"),
    (GOOD.replace("return", "return 1 / 0 or"), "ZeroDivisionError"),
]
EVAL = ["eval", "--model", "reference", "--json", "--task"]


@pytest.fixture
def install(tmp_path, monkeypatch, own_registry):
    """Puts a one-module distribution on the path, as pip would leave it."""

    def write(name, code):
        metadata = tmp_path / "site" / f"{name}-1.2.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        (metadata / "entry_points.txt").write_text(f"[harness]\n{name} = {name}_{tmp_path.name}\n")
        (metadata.parent / f"{name}_{tmp_path.name}.py").write_text(code)
        monkeypatch.syspath_prepend(metadata.parent)

    return write


@pytest.mark.parametrize(("code", "advice"), FAULTS, ids=range(len(FAULTS)))
def test_a_broken_installed_plugin_is_named_and_the_rest_work(cli, install, code, advice):
    install("broken", code)
    install("sound", GOOD)
    result = cli(*EVAL, "mine")
    assert (result.status, result.json["runs"][0]["manifest"]["task"]["origin"]) == (0, "sound 1.2")
    assert "broken 1.2" in result.err
    assert advice in result.err


@pytest.mark.parametrize(("code", "advice"), FAULTS, ids=range(len(FAULTS)))
def test_a_broken_plugin_file_is_bad_input(cli, own_registry, code, advice):
    Path("mine.py").write_text(code)
    result = cli("list", "--plugin", "mine.py")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert advice in result.err


def test_a_name_that_two_plugins_register_is_refused_and_others_still_run(cli, install):
    install("one", GOOD)
    install("two", GOOD)
    result = cli(*EVAL, "mine")
    assert result.status == 2
    assert "one 1.2" in result.err
    assert "two 1.2" in result.err
    assert cli(*EVAL, "askhist_cloze", "--limit", 1).status == 0


def test_nothing_is_loaded_from_the_working_folder_unasked(cli, own_registry):
    for name in ("mine.py", "plugin.py", "harness_mine.py", "conftest.py"):
        Path(name).write_text(GOOD)
    assert cli(*EVAL, "mine").status == 2


def test_an_edited_adapter_reuses_no_outputs(cli, monkeypatch, own_registry, project):
    template = project / "plugins/harness_plugins/scaffold/templates/adapter/plugin.py.in"
    code = template.read_text().replace("$name", "fixed")
    found = []
    for text in (code, code.replace("Output(self.text", "Output('Nero'")):
        Path("fixed.py").write_text(text)
        monkeypatch.setattr("harness.registry._made", [])
        command = [
            "--plugin",
            "fixed.py",
            "--task",
            "askhist_cloze",
            "--model",
            "fixed:Hannibal",
            "--first",
            1,
        ]
        found.append(cli("eval", *command, "--json").json["runs"][0]["metrics"]["accuracy"]["value"])
    assert found == [1, 0]
