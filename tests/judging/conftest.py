import json
from pathlib import Path

import pytest

import harness


@pytest.fixture
def umpire(own_registry):
    path = Path(__file__).with_name("umpire.py")
    harness.load_plugin(path)
    return path


@pytest.fixture
def two_runs(cli):
    """Makes runs of two lists of answers to the items q0, q1, ..., in `runs`, and gives their ids."""

    def make(one, other, **columns):
        rows = [
            {"id": f"q{n}", "question": f"Question {n}?", "expected": "yes"}
            | {name: cells[n] for name, cells in columns.items()}
            for n in range(len(one))
        ]
        files = {"questions": rows}
        for name, outputs in {"zephyr": one, "mistral": other}.items():
            files[name] = [{"id": f"q{n}", "output": output} for n, output in enumerate(outputs)]
        for name, lines in files.items():
            Path(f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        models = ["answers:zephyr.jsonl", "answers:mistral.jsonl"]
        return [run.id for run in harness.evaluate("short_qa", models, data="questions.jsonl")]

    return make


@pytest.fixture
def runs(two_runs):
    """The second run is good on 9 items, the first on 1, and neither on 2."""
    return two_runs(["poor"] * 9 + ["good", "poor", "same"], ["good one"] * 9 + ["poor one", "bad", "same"])


@pytest.fixture
def change_output():
    """Gives an item of a stored run another output, as `eval --fresh` on a sampling model would."""

    def change(run, item):
        path = Path("runs", run, "items.jsonl")
        rows = map(json.loads, path.read_text().splitlines())
        changed = (row | {"output": "another"} if row["id"] == item else row for row in rows)
        path.write_text("".join(json.dumps(row) + "\n" for row in changed))

    return change
