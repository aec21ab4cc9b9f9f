import itertools
import json
from pathlib import Path

import pytest

import harness


@pytest.fixture
def graded(tmp_path, own_registry):
    """Evaluates saved replies, and gives the run. `scripted:HABIT` names a grader with known faults."""
    harness.load_plugin(Path(__file__).with_name("scripted.py"))
    numbers = itertools.count()

    def evaluate(rows, replies, task="open_qa", runs=tmp_path / "runs", **options):
        path = tmp_path / f"answers{next(numbers)}.jsonl"
        path.write_text("".join(json.dumps({"output": reply}) + "\n" for reply in replies))
        [run] = harness.evaluate(task, f"answers:{path}", data=rows, task_options=options, runs=runs)
        return run

    return evaluate
