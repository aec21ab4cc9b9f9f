"""--until-verdict, through the command."""

import json
from pathlib import Path

import pytest

import harness

ITEMS = 1500


class Pupil:
    """Gets as many of each ten questions right as its name says, and notes what happens to it."""

    supports = ("generate",)

    def __init__(self, name: str, *, exclusive: bool = False):
        self.name, self.exclusive, self.loaded = name, exclusive, False

    def identity(self):
        return {"name": self.name}

    def load(self):
        if not self.loaded:
            self.note("load")
        self.loaded = True

    def close(self):
        self.loaded = False

    def answer(self, requests):
        for position, request in enumerate(requests):
            self.note("answer")
            yield position, harness.Output("yes" if int(request.item) % 10 < int(self.name[0]) else "no")

    def note(self, event):
        with Path("events").open("a") as log:
            log.write(f"{event}-{self.name} ")


@pytest.fixture
def evaluate(cli, monkeypatch):
    monkeypatch.setitem(harness.hooks.decorated, ("adapters", "pupil", __name__), Pupil)
    rows = (json.dumps({"id": n, "question": f"Is {n} whole?", "answer": "yes"}) for n in range(ITEMS))
    Path("q.jsonl").write_text("\n".join(rows))

    def run(*names, flags=("--until-verdict",)):
        Path("events").write_text("")
        models = [f"pupil:{name}" for name in names]
        result = cli("eval", "--task", "short_qa", "--data", "q.jsonl", "--model", *models, "--json", *flags)
        result.events = Path("events").read_text().split()
        result.verdicts = [
            (each["verdict"], each["n"])
            for each in (result.json or {}).get("comparisons", ())
            if each["decides"]
        ]
        return result

    return run


def test_a_clear_gap_is_settled_early_and_the_plain_command_finishes_the_same_runs(evaluate):
    early = evaluate("4", "7")
    [(verdict, used)] = early.verdicts
    assert (early.status, verdict) == (0, "better")
    assert used < ITEMS / 10
    assert [(run["n"], run["complete"]) for run in early.json["runs"]] == [(used, False)] * 2
    assert (early.events.count("load-4"), early.events.count("answer-7")) == (1, used)
    full = evaluate("4", "7", flags=())
    assert (full.verdicts, full.events.count("answer-7")) == ([("better", ITEMS)], ITEMS - used)
    assert [run["id"] for run in full.json["runs"]] == [run["id"] for run in early.json["runs"]]
    assert [run["n"] for run in evaluate("4", "7").json["runs"]] == [ITEMS] * 2


def test_a_settled_model_leaves_while_an_equal_one_uses_every_item(evaluate):
    result = evaluate("4", "1", "4b")
    (worse, used), equal = result.verdicts
    assert (worse, equal) == ("worse", ("unclear", ITEMS))
    assert result.events.count("answer-1") == used < ITEMS


def test_compare_and_rescore_give_the_verdict_that_eval_gave(evaluate, cli):
    early = evaluate("4", "7")
    ids = [run["id"] for run in early.json["runs"]]
    assert cli("rescore", *ids).status == 0
    assert cli("compare", *ids, "--json").json["comparisons"] == early.json["comparisons"]


def test_a_margin_stops_early_at_equivalent_and_passes_the_gate(evaluate):
    flags = ("--until-verdict", "--margin", "5%", "--fail-if-worse", "--summary", "summary.md")
    result = evaluate("4", "4b", flags=flags)
    [(verdict, used)] = result.verdicts
    assert (result.status, verdict, used < ITEMS / 3) == (0, "equivalent", True)
    assert "equivalent" in Path("summary.md").read_text()
    assert evaluate("4", "1", flags=flags).status == 3


def test_models_that_do_not_fit_together_are_loaded_only_when_the_items_double(evaluate):
    result = evaluate("4", "4b", flags=("--until-verdict", "-M", "exclusive=true"))
    assert 2 < result.events.count("load-4") < 9


def test_each_item_is_scored_once_unless_its_metric_covers_the_whole_run(cli):
    scored = []

    def says_yes(answer):
        scored.append(answer.item.id)
        return answer.text == "yes"

    def run_size():
        def score(answers, _):
            return [harness.Score({"size": len(answers)})] * len(answers)

        return harness.Scorer([harness.Metric("size", bounds=(0, None), per_item=False)], score)

    task = harness.Task([harness.Item(str(n), str(n)) for n in range(100)], [says_yes, run_size])
    models = {"a": lambda prompt: "yes", "b": lambda prompt: "yes".strip()}
    runs = harness.evaluate(task, models, until_verdict=True)
    assert (len(scored), [run.metrics["size"].value for run in runs]) == (200, [100, 100])


def test_a_score_out_of_bounds_is_refused(cli):
    task = harness.Task([harness.Item(str(n), str(n)) for n in range(100)], lambda answer: len(answer.text))
    with pytest.raises(harness.InputError, match="needs bounded scores"):
        harness.evaluate(task, {"a": lambda prompt: "yes", "b": lambda prompt: "no"}, until_verdict=True)


@pytest.mark.parametrize("flag", [["--until-verdict"], ["--margin", "2%"], ["--fail-if-worse"]])
def test_a_flag_for_verdicts_is_refused_with_one_model(evaluate, flag):
    result = evaluate("4", flags=flag)
    assert (result.status, "two models" in result.err, result.events) == (2, True, [])
