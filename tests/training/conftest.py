import json

import pytest

import harness

CITIES = ["Paris", "Rome", "Lima", "Oslo", "Cairo", "Quito", "Bern", "Kyiv", "Doha", "Riga", "Baku", "Suva"]


@pytest.fixture
def table(tmp_path):
    """Writes rows as JSON Lines, and gives the file."""

    def write(rows, name="rows.jsonl"):
        path = tmp_path / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def data(table):
    """Twelve rows of unequal lengths for each method."""
    asked = [(f"Which city is {'number ' * (i % 4)}{i}?", city) for i, city in enumerate(CITIES)]
    rows = {
        "dap": [{"text": f"{question} It is {city}."} for question, city in asked],
        "sft": [{"prompt": question, "completion": city} for question, city in asked],
        "dpo": [{"prompt": question, "chosen": city, "rejected": "No idea."} for question, city in asked],
        "kto": [
            {"prompt": question, "completion": city if i % 2 else "No idea.", "label": bool(i % 2)}
            for i, (question, city) in enumerate(asked)
        ],
    }
    return {method: table(each, f"{method}.jsonl") for method, each in rows.items()}


@pytest.fixture
def built(tmp_path, monkeypatch):
    """The trl trainer that `harness.train` makes, before it has taken a step."""

    class Built(Exception):
        pass

    def stop(trainer, **_):
        raise Built(trainer)

    outputs = iter(range(100))

    def build(method, model, data, **options):
        with monkeypatch.context() as patch, pytest.raises(Built) as caught:
            patch.setattr("transformers.Trainer.train", stop)
            harness.train(method, model, data, tmp_path / f"built-{next(outputs)}", **options)
        return caught.value.args[0]

    return build


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    """For the tests that run plain trl."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
