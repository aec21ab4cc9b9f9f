import json
from pathlib import Path

import pytest
import yaml


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples" / "studies"


@pytest.fixture
def write(tmp_path):
    """Writes a study or a table into the folder `project`, which is not the working folder."""

    def write(name, content):
        path = tmp_path / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".jsonl"):
            content = "".join(f"{json.dumps(row)}\n" for row in content)
        elif not isinstance(content, str):
            content = yaml.safe_dump(content, sort_keys=False)
        path.write_text(content, encoding="utf-8")
        return path

    return write


@pytest.fixture
def quiz(write):
    """A study that needs no model. Of twelve questions, Old gets the first two right and New all."""
    write("quiz.jsonl", [{"question": f"Year {n}?", "expected": str(1900 + n)} for n in range(12)])
    write("old.jsonl", [{"output": str(1900 + n) if n < 2 else "Paris"} for n in range(12)])
    write("new.jsonl", [{"output": str(1900 + n)} for n in range(12)])
    return {
        "variables": {"questions": "quiz.jsonl", "limit": 12},
        "tasks": {"Quiz": {"task": "short_qa", "data": "$questions", "limit": "$limit"}},
        "contestants": {"Old": "answers:old.jsonl", "New": "answers:new.jsonl"},
    }
