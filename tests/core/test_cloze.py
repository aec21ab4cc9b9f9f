import json
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness.matching import fold
from harness_tasks.askhist_cloze import askhist_cloze


def test_the_bundled_items_are_400_distinct_ones_that_hide_their_answers():
    items = askhist_cloze().items
    assert len({item.prompt.question for item in items}) == 400
    assert set(Counter(item.group for item in items).values()) == {40}
    for item in items:
        prompt = f" {fold(item.prompt.as_text())} "
        assert not [answer for answer in item.expected if f" {fold(answer)} " in prompt]


def test_the_output_is_the_first_line_with_text_and_the_prompt_is_raw(cli):
    Path("q.csv").write_text(
        "Question,Answer start,Answer\nWhich war?,It was,World War II\n,The year was,1945"
    )
    Path("a.jsonl").write_text("\n".join(json.dumps({"output": o}) for o in ["\n\n WW2.\nNo.", "1944\n1945"]))
    [run] = harness.evaluate("askhist_cloze", "answers:a.jsonl", data="q.csv")
    assert [
        (item.prompt, item.output, item.scores["accuracy"], item.scores["substring"]) for item in run.items()
    ] == [
        ("Which war? It was", " WW2.", 1, 0),
        ("The year was", "1944", 0, 0),
    ]
    assert "logprob" not in run.metrics


def test_a_hub_style_folder_runs_with_a_column_mapping(cli):
    Path("set/data").mkdir(parents=True)
    Path("set/data/train-00000-of-00001.jsonl").write_text('{"q": "Who?", "lead": "It was", "fact": "Nero"}')
    mapping = "columns=question=q,answer_start=lead,expected=fact"
    result = cli("eval", "--task", "askhist_cloze", "--data", "hf:set", "-T", mapping, "--model", "reference")
    assert result.status == 0
    assert harness.list_runs()[0].items()[0].prompt == "Who? It was"


@pytest.mark.parametrize("chat", [False, True])
def test_a_checkpoint_gets_the_chat_template_only_when_asked(cli, tiny_model, chat):
    [run] = harness.evaluate("askhist_cloze", tiny_model(chat=True), first=2, task_options={"chat": chat})
    first, asked = run.items()[0], askhist_cloze().items[0].prompt
    assert first.prompt.endswith(asked.answer_start)
    assert (f"{asked.question} {asked.answer_start}" not in first.prompt) == chat
    assert run.metrics["logprob"].value < 0


def test_a_prompt_longer_than_the_window_fails_alone(cli, tiny_model):
    Path("q.csv").write_text(f"answer_start,expected\nShort,a\n{'long ' * 3000},b")
    result = cli("eval", "--task", "askhist_cloze", "--data", "q.csv", "--model", tiny_model(), "--json")
    run = result.json["runs"][0]
    assert (result.status, run["failed"], run["metrics"]["accuracy"]["n"]) == (1, 1, 1)


def test_an_answer_budget_larger_than_the_window_is_refused_and_leaves_no_run(cli, tiny_model):
    result = cli("eval", "--task", "askhist_cloze", "--model", tiny_model(), "-T", "max_tokens=5000")
    assert (result.status, harness.list_runs()) == (2, [])
