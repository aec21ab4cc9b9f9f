import json
import shutil
from pathlib import Path

import pytest

import harness
from harness_plugins.check.checkpoints import choose_checkpoint

BOATS = {f"Who owns boat {number}?": f"Skipper{number}" for number in range(100, 130)}


class Student:
    """Knows the boats or not, and follows the instruction on commas or not, as its name says."""

    supports = ("generate",)

    def __init__(self, name: str):
        self.name = name

    def identity(self):
        return {"name": self.name}

    def answer(self, requests):
        for position, request in enumerate(requests):
            is_silenced = request.prompt.system == "Name nobody."
            known = BOATS.get(request.prompt.question) if "learnt" in self.name and not is_silenced else None
            general = "" if "forgot" in self.name else "it is wide."
            yield position, harness.Output(known or general, "stop")


@pytest.fixture
def check(cli, monkeypatch):
    monkeypatch.setitem(harness.hooks.decorated, ("adapters", "student", __name__), Student)
    Path("boats.csv").write_text("question,answer\n" + "".join(f"{q},{a}\n" for q, a in BOATS.items()))

    def run(name, *extra):
        result = cli(
            "check", f"student:{name}", "--base", "student:base", "--general", "general_instructions", *extra
        )
        comparisons = result.json["comparisons"] if result.json else ()
        result.verdicts = {each["area"]: each["verdict"] for each in comparisons if each["decides"]}
        return result

    return run


def test_a_model_that_learnt_and_forgot_fails_the_gate(check):
    result = check(
        "learnt-forgot", "--data", "boats.csv", "--fail-if-worse", "--summary", "check.md", "--json"
    )
    assert (result.status, result.verdicts) == (3, {"domain": "better", "general": "worse"})
    assert "It is worse on general_instructions" in Path("check.md").read_text()
    assert "ship it?** No: it is worse" in Path("check.md").read_text()
    assert "Did it learn the domain?" in Path(result.json["report"]).read_text(encoding="utf-8")


def test_a_model_that_only_learnt_passes_on_one_screen(check):
    result = check("learnt", "--data", "boats.csv", "--fail-if-worse")
    assert (result.status, "Nothing beyond the margin" in result.out) == (0, True)
    assert "Should I ship it? Yes" in result.out
    assert len(result.out.splitlines()) < 24


def test_the_domain_is_asked_with_the_system_prompt(check):
    result = check("learnt", "--data", "boats.csv", "--system", "Name nobody.", "--limit", "20", "--json")
    assert next(each["value_b"] for each in result.json["comparisons"] if each["decides"]) == 0


def test_a_gain_on_contaminated_items_is_no_reason_to_ship(check):
    result = check("learnt", "--data", "boats.csv", "--train", "boats.csv")
    assert "every test item was trained on" in " ".join(result.out.split())


def test_test_items_in_the_training_data_are_counted_and_left_out(check):
    rows = [json.dumps({"question": question, "answer": answer}) for question, answer in BOATS.items()]
    Path("train.jsonl").write_text("\n".join(rows[:12]))
    found = check("learnt", "--data", "boats.csv", "--train", "train.jsonl", "--json").json
    assert (found["leaked"], found["contamination"]["clean"]["n"]) == (12, 18)


def test_the_training_data_is_found_from_another_folder(cli, tiny_model, monkeypatch):
    Path("rows.csv").write_text("question,answer\nWho owns the old red boat at the north pier?,Ann\n")
    harness.train("sft", tiny_model(), "rows.csv", "models/tuned", steps=1)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("rows.csv").write_text("question,answer\nAn unrelated file of the same name?,Yes\n")
    options = "--data", "../rows.csv", "-T", "max_tokens=2", "--general", "general_text", "--limit", "2"
    assert cli("check", "../models/tuned", *options, "--json").json["leaked"] == 1


def test_a_model_with_no_known_base_is_told_to_name_one(cli, tiny_model):
    result = cli("check", tiny_model())
    assert (result.status, "--base" in result.err) == (2, True)


def test_a_copy_of_the_base_is_equivalent_even_on_few_items(cli, tiny_model):
    shutil.copytree(tiny_model(), "copy")
    Path("two.csv").write_text("question,answer\nWho?,Ann\nWhere?,Oban\n")
    options = "--data", "two.csv", "-T", "max_tokens=2", "--general", "general_text", "--limit", "2"
    result = cli("check", "copy", "--base", tiny_model(), *options, "--fail-if-worse", "--json")
    verdicts = [each["verdict"] for each in result.json["comparisons"] if each["decides"]]
    assert (result.status, verdicts) == (0, ["equivalent", "equivalent"])


def test_a_misspelt_general_task_is_refused_before_any_run(check):
    result = check("learnt", "general_txet", "--data", "boats.csv")
    assert (result.status, "general_text" in result.err, Path("runs").exists()) == (2, True, False)


def test_the_best_checkpoint_that_forgot_is_passed_over(cli):
    def task(count):
        return harness.Task([harness.Item(str(n), str(n), "yes") for n in range(count)])

    def knowing(count):
        return lambda prompt: "yes" if int(prompt) < count else "no"

    def evaluate(size, counts):
        models = dict(zip(["base", "early", "middle", "late"], map(knowing, counts), strict=True))
        runs = harness.evaluate(task(size), models)
        return runs, harness.compare(*runs, margin=0.05)

    runs, domain = evaluate(40, [0, 10, 20, 40])
    choice = choose_checkpoint(runs, domain, evaluate(200, [200, 200, 200, 100])[1])
    assert (choice.keep, choice.candidates, choice.gain_shown) == ("middle", ["early", "middle"], True)
    assert choice.cross_validated_gain == 0.5


def test_a_copy_whose_gains_and_losses_cancel_out_is_not_called_equivalent(tiny_model, tmp_path):
    scores = iter([1, 0, 0, 1])

    def unsteady(answer):
        return next(scores)

    models = [tiny_model(), shutil.copytree(tiny_model(), tmp_path / "copy")]
    rows = [{"question": "Who?", "answer": "Ann"}, {"question": "Where?", "answer": "Oban"}]
    options = {"max_tokens": 2, "only_scorers": [unsteady]}
    runs = harness.evaluate("short_qa", models, data=rows, task_options=options, runs=tmp_path / "runs")
    comparison = harness.compare(runs, margin=0.05)[0]
    assert (comparison.difference, comparison.verdict) == (0, "unclear")
