"""The built-in parts pass the checks that plugin authors get, and the checks can fail."""

import itertools
from pathlib import Path

import pytest

import harness
from harness.registry import registry
from harness.testing import check_adapter, check_scorer, check_task, check_trainer

pytestmark = pytest.mark.usefixtures("own_registry")

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
BUILT_IN = [each.name for each in harness.available()["tasks"]]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_task_keeps_the_contract(name, request):
    options = {"embedder": EMBEDDER} if name in ("open_qa", "sermon_qa") else {}
    if name == "cmmlu":
        options = {"data": request.getfixturevalue("public_data") / "cmmlu", "subjects": "agronomy"}
    check_task(name, **options)


@pytest.mark.parametrize("name", ["match", "overlap", "jaccard", "tfidf", "style"])
def test_a_built_in_scorer_keeps_the_contract(name):
    check_scorer(name)


@pytest.mark.parametrize("family", ["llama", "mamba"])
def test_a_local_model_keeps_the_contract(tiny_model, family):
    check_adapter(tiny_model(family))


def test_a_lora_and_its_trainer_keep_the_contract(cli, tiny_model):
    Path("rows.csv").write_text("prompt,completion\n" + "".join(f"Say {n},{n}\n" for n in range(4)))
    check_trainer("sft", tiny_model(), "rows.csv")
    check_adapter(harness.train("sft", tiny_model(), "rows.csv", "lora", steps=2).folder)


def test_the_encoders_keep_the_contract():
    check_adapter(EMBEDDER, "embed")
    check_adapter("unitary/toxic-bert", "classify")


class Faulty:
    counter = itertools.count()
    supports = ("generate",)

    def __init__(self, name):
        self.name = name

    def identity(self):
        return {"id": next(self.counter) if self.name == "identity" else 0}

    def answer(self, requests):
        for position in range(self.name == "forgets", len(requests)):
            yield position, harness.Output(str(position))

    @staticmethod
    def restless():
        """Has other items each time."""
        return harness.Task([harness.Item(str(next(Faulty.counter)), harness.Prompt("Who?"), ("Nero",))])

    @staticmethod
    def brittle():
        return harness.Scorer.each(lambda answer: harness.Score({"share": 1 / len(answer.text)}), "share")


class Plugin:
    @harness.hookimpl
    def harness_adapters(self):
        return {"faulty": Faulty}

    @harness.hookimpl
    def harness_scorers(self):
        return {"brittle": Faulty.brittle}


@pytest.mark.parametrize(
    ("check", "target", "complaint"),
    [
        (check_adapter, "faulty:identity", "two openings"),
        (check_adapter, "faulty:forgets", "each request once"),
        (check_adapter, "faulty:order", "order"),
        (check_task, Faulty.restless, "differ"),
        (check_scorer, "brittle", "should get a score"),
    ],
)
def test_a_broken_plugin_fails_its_check(check, target, complaint):
    registry().add(Plugin(), "faulty")
    with pytest.raises(AssertionError, match=complaint):
        check(target)
