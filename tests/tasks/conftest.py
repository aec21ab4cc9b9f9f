import itertools
import json
from types import SimpleNamespace

import pytest

import harness


@pytest.fixture
def lines():
    return lambda path: [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def table(tmp_path):
    """Writes rows as a new JSON Lines file."""
    numbers = itertools.count()

    def write(rows):
        path = tmp_path / f"table{next(numbers)}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def run(tmp_path, table, lines):
    """Evaluates a task on rows or a path. The model is a spec, or a list of replies."""

    def evaluate(task, data=None, model="reference", **options):
        if isinstance(model, list):
            model = f"answers:{table({'output': reply} for reply in model)}"
        data = table(data) if isinstance(data, list) else data
        [made] = harness.evaluate(task, model, data=data, task_options=options, runs=tmp_path / "runs")
        items = lines(made.folder / "items.jsonl")
        return SimpleNamespace(
            run=made,
            summary=made.summary,
            metrics={name: estimate.value for name, estimate in made.summary.metrics.items()},
            items=items,
            scores=lambda name: [item["scores"][name] for item in items],
            report=lambda start: next(each for each in made.summary.reports if each.title.startswith(start)),
        )

    return evaluate
