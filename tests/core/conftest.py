from pathlib import Path

import pytest

PARROT = Path(__file__).with_name("parrot.py")


@pytest.fixture
def quiz(tmp_path):
    """Ten questions, of which the parrot gets the even ones right."""
    rows = [f"q{n},Say {100 + n},{100 + n if n % 2 == 0 else 'nothing'},{'ab'[n < 4]}" for n in range(10)]
    path = tmp_path / "quiz.csv"
    path.write_text("\n".join(["id,question,expected,group", *rows]))
    return path


@pytest.fixture
def parrot_command(quiz):
    return ["eval", "--plugin", str(PARROT), "--task", "short_qa", "--data", str(quiz), "--model", "parrot"]


@pytest.fixture
def parrot(cli, parrot_command, own_registry):
    """Evaluates the parrot on the quiz. The result's `asked` lists the items that reached the model."""

    def run(*extra):
        log = Path("asked.log")
        log.write_text("")
        result = cli(*parrot_command, "--json", *extra)
        result.asked = log.read_text().split()
        result.run = result.json["runs"][0] if result.json and "runs" in result.json else None
        return result

    return run
