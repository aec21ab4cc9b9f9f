"""Functions, rows and tasks given as Python objects."""

import asyncio
import functools
from pathlib import Path

import pytest

import harness

CAPITALS = {"Capital of Peru?": "Lima", "Capital of Kenya?": "Nairobi", "Capital of Nepal?": "Kathmandu"}
QUIZ = harness.Task([harness.Item(str(n), *pair) for n, pair in enumerate(CAPITALS.items())], ["match"])

pytestmark = pytest.mark.usefixtures("cli")


def accuracy(model, task=QUIZ, **options):
    [run] = harness.evaluate(task, model, **options)
    return run.metrics["accuracy"].value


def test_a_function_gets_the_question_as_a_user_would_type_it_and_gives_the_run_its_name():
    def atlas(prompt):
        return CAPITALS[prompt]

    [run] = harness.evaluate(QUIZ, atlas)
    assert (run.model, run.metrics["accuracy"].value, run.items()[0].prompt) == (
        "atlas",
        1,
        "Capital of Peru?",
    )


def test_an_async_function_runs_several_at_once_even_inside_a_running_loop():
    busy = []

    async def atlas(prompt):
        busy.append(prompt)
        while len(busy) < len(CAPITALS):
            await asyncio.sleep(0)
        return CAPITALS[prompt]

    async def notebook():
        return accuracy(atlas)

    assert asyncio.run(notebook()) == 1


def test_a_function_whose_file_changes_never_gives_stale_outputs():
    def lookup(prompt):
        return Path("index.txt").read_text()

    Path("index.txt").write_text("Lima")
    [before] = harness.evaluate(QUIZ, lookup)
    Path("index.txt").write_text("Quito")
    [after] = harness.evaluate(QUIZ, lookup)
    assert harness.compare(before, after)[0].difference == pytest.approx(-1 / 3)


def test_a_function_with_a_version_is_reused_until_its_code_or_version_changes():
    def reused(function, version):
        return harness.evaluate(QUIZ, function, model_options={"version": version})[0].summary.reused

    assert [reused(lambda prompt: "Lima", version) for version in ("1", "1", "2")] == [0, 3, 0]
    assert reused(lambda prompt: "Quito", "2") == 0


def test_an_exception_or_a_wrong_type_fails_only_its_item():
    def moody(prompt):
        return {"Capital of Peru?": "Lima", "Capital of Kenya?": None}[prompt]

    [run] = harness.evaluate(QUIZ, moody)
    assert [(item.error or "")[:25] for item in run.items()] == [
        "",
        "The function returned Non",
        "KeyError: 'Capital of Nep",
    ]


@pytest.mark.parametrize(
    "reply",
    [
        ("Lima", ["Peru's capital is Lima."]),
        {"answer": "Lima", "contexts": [{"text": "Peru's capital is Lima.", "source": "atlas"}]},
        harness.Output("Lima", passages=(harness.Passage("atlas", "Peru's capital is Lima."),)),
    ],
)
def test_the_passages_that_a_function_retrieved_reach_scorers_and_the_run(reply):
    def passages(answer):
        return len(answer.item.prompt.passages)

    [run] = harness.evaluate(QUIZ, lambda prompt: reply, task_options={"scorers": passages})
    assert (run.items()[0].passages[0].text, run.metrics["passages"].value) == ("Peru's capital is Lima.", 1)


def test_a_function_can_be_named_on_the_command_line(cli):
    Path("atlas_app.py").write_text("def reply(prompt):\n    return 'Lima'")
    Path("q.csv").write_text("question,answer\nCapital of Peru?,Lima")
    run = cli(
        "eval", "--task", "short_qa", "--data", "q.csv", "--model", "app=python:atlas_app:reply", "--json"
    ).json["runs"][0]
    assert (run["model"], run["metrics"]["accuracy"]["value"]) == ("app", 1)


def test_a_function_scorer_names_its_metric_and_is_not_held_to_a_range():
    def letters(answer):
        return len(answer.text)

    [run] = harness.evaluate(QUIZ, "reference", task_options={"scorers": [letters]})
    estimate = run.metrics["letters"]
    assert estimate.low < estimate.value == pytest.approx(20 / 3)
    assert estimate.high > estimate.value


def test_a_function_scorers_scores_survive_a_correction_and_an_edited_one_is_told_apart():
    def evaluate(most):
        def short(answer):
            return len(answer.text) <= most

        return harness.evaluate(QUIZ, "reference", task_options={"scorers": short})[0]

    first, second = evaluate(4), evaluate(7)
    assert first.manifest.task.scorers[-1].fingerprint != second.manifest.task.scorers[-1].fingerprint
    corrected = harness.correct(first, "0", False)
    assert [corrected.metrics[name].value for name in ("short", "accuracy")] == pytest.approx([1 / 3, 2 / 3])


def test_a_string_is_one_expected_answer():
    task = harness.Task([harness.Item("1", "Capital?", "Paris"), harness.Item("2", "Year?", "1945")])
    [run] = harness.evaluate(task, lambda prompt: "Paris" if "Capital" in prompt else "4")
    assert [item.scores["accuracy"] for item in run.items()] == [1, 0]


@pytest.mark.parametrize(
    "make",
    [
        functools.partial(harness.Item, 1, "Year?", "1945"),
        functools.partial(harness.Item, "1", None, "1945"),
        functools.partial(harness.Item, "1", "Year?", 1945),
        functools.partial(harness.Item, "1", "Year?", [1945]),
        functools.partial(harness.Item, "1", "Year?", None),
        functools.partial(harness.Item, "1", "Year?", {"a": "b"}),
        functools.partial(harness.Item, "1", "Year?", unanswerable="no"),
        functools.partial(harness.Prompt, "Year?", history=[{"role": "user", "content": "Hello"}]),
        functools.partial(harness.evaluate, QUIZ, "reference", task_options=None),
        functools.partial(
            harness.evaluate, QUIZ, "reference", task_options={"scorers": [lambda a: 0, lambda a: 1]}
        ),
        functools.partial(harness.Task, [{"question": "Year?"}]),
        functools.partial(harness.evaluate, QUIZ, 7),
        functools.partial(harness.evaluate, 7, "reference"),
        functools.partial(harness.evaluate, QUIZ, "reference", task_options={"scorers": [None]}),
    ],
)
def test_a_wrong_type_is_refused(make):
    with pytest.raises(harness.InputError):
        make()


def test_a_run_becomes_a_data_frame_with_a_column_for_each_metric():
    [run] = harness.evaluate(QUIZ, lambda prompt: "Lima" if "Nepal" not in prompt else 1 / 0)
    frame = run.to_pandas()
    assert list(frame["id"]) == ["0", "1", "2"]
    assert (list(frame["accuracy"][:2]), list(frame["accuracy"].isna())) == ([1, 0], [False, False, True])


def test_a_notebook_shows_the_scores_and_a_name_stays_text():
    [run] = harness.evaluate(QUIZ, {"<b>ours</b>": "reference"})
    assert "accuracy 100.0%" in repr(run)
    assert "&lt;b&gt;ours" in run._repr_html_()


DECORATED = '''
import harness

@harness.task
def sums():
    """Add two numbers."""
    return harness.Task([harness.Item("1", "2 + 2?", "4")], ["match", "brief"])

@harness.scorer
def brief(answer):
    return len(answer.text) < 5

@harness.adapter(name="always")
class Constant:
    supports = ("generate",)
    def __init__(self, name): self.text = name
    def identity(self): return {"text": self.text}
    def answer(self, requests): return ((n, harness.Output(self.text)) for n in range(len(requests)))
'''


def test_a_plugin_needs_no_hook_function(cli, own_registry):
    Path("mine.py").write_text(DECORATED)
    run = cli("eval", "--plugin", "mine.py", "--task", "sums", "--model", "always:4", "--json").json["runs"][
        0
    ]
    assert (run["metrics"]["accuracy"]["value"], run["metrics"]["brief"]["value"]) == (1, 1)
    assert run["manifest"]["task"]["origin"].startswith("mine.py")


def test_a_plugin_that_fails_halfway_registers_nothing(cli, own_registry):
    Path("mine.py").write_text(DECORATED + "raise ValueError")
    assert cli("list", "--plugin", "mine.py").status == 2
    assert "sums" not in [each.name for each in harness.available()["tasks"]]


def test_running_a_notebooks_cell_again_replaces_its_task(monkeypatch):
    monkeypatch.setattr("harness.registry.decorated", marks := {})
    monkeypatch.setattr("harness.hooks.decorated", marks)
    for answer in ("Quito", "Lima"):
        harness.task(name="cell")(lambda answer=answer: harness.Task([harness.Item("1", "Peru?", answer)]))
    assert accuracy(lambda prompt: "Lima", "cell") == 1


class Atlas:
    def __init__(self, pages):
        self.pages = pages

    def ask(self, prompt, tools=("atlas",)):
        return self.pages.get(prompt, "") if tools else ""


def test_two_objects_of_one_class_and_version_keep_their_own_outputs_and_tools():
    scores = [accuracy(Atlas(pages).ask, model_options={"version": "1"}) for pages in ({}, CAPITALS)]
    assert scores == [0, 1]
