import re
import shlex
from pathlib import Path

import pytest

import harness
from harness.testing import check_adapter, check_scorer, check_task


def test_the_tutorial_runs_as_written(cli, own_registry, project):
    page = (project / "docs/plugins.md").read_text()
    for name, code in re.findall(r"Save this as `(\S+)`.*?```python\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(code)
    commands = re.findall(r"```sh\nharness (.*?)\n```", page)
    assert [cli(*shlex.split(command)).status for command in commands] == [0, 0, 0, 0]
    runs = harness.list_runs()
    assert [(run.summary.n, run.metrics["accuracy"].value) for run in runs] == [
        (9, 1),
        (25, 1),
        (25, 0),
        (25, 1),
    ]
    assert runs[3].metrics["off_by"].value == 0
    check_task("sums")
    check_adapter("calculator")
    check_scorer("off_by", expected="4")


def python_api_examples(project):
    return re.findall(r"```python\n(.*?)```", (project / "docs/python-api.md").read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_first_python_example_runs_as_written(cli, project):
    names = {}
    exec(python_api_examples(project)[0], names)
    assert (names["tuned"].complete, names["accuracy"].n, Path("site/index.html").exists()) == (
        True,
        10,
        True,
    )


def test_the_example_with_python_objects_runs_as_written(cli, project):
    _, example = python_api_examples(project)
    exec(example, names := {})
    assert [names["run"].metrics[name].value for name in ("accuracy", "is_brief")] == [0.5, 1]
