import json
from pathlib import Path

import pytest

PLUGIN = """
import json
from pathlib import Path

import harness


class Scripted:
    supports = {"generate"}

    def __init__(self, name):
        self.script = Path(name)

    def identity(self):
        return {"script": self.script.name}

    def answer(self, requests):
        replies = json.loads(self.script.read_text())
        for position, request in enumerate(requests):
            with open("asked.jsonl", "a") as log:
                print(json.dumps(request.prompt.as_text()), file=log)
            asked = f"{request.prompt.question} {request.prompt.instruction}"
            reply = next(text for key, text in replies.items() if key in asked)
            yield position, harness.Failure("down") if reply is None else harness.Output(reply)


@harness.hookimpl
def harness_adapters():
    return {"scripted": Scripted}
"""


@pytest.fixture
def scripted(cli, own_registry):
    """The spec of a model that replies by the first key that a prompt holds, and fails for None."""
    import harness

    Path("scripted.py").write_text(PLUGIN)
    harness.load_plugin("scripted.py")

    def script(replies):
        Path("script.json").write_text(json.dumps(replies))
        Path("asked.jsonl").write_text("")
        return "scripted:script.json"

    return script


@pytest.fixture
def read():
    return lambda path: [json.loads(line) for line in Path(path).read_text().split("\n") if line]


@pytest.fixture
def write(cli):
    def write_rows(path, rows):
        Path(path).parent.mkdir(exist_ok=True, parents=True)
        Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write_rows
