"""System prompts, earlier turns, and the parts of a reply."""

import json
from pathlib import Path

import pytest

import harness
from harness import Item, Message, Output, Prompt, Task, ToolCall

pytestmark = pytest.mark.usefixtures("cli")


def test_a_conversation_is_rendered_in_order_with_the_instruction_in_the_last_user_turn():
    history = (Message("user", "I have the Pro plan."), Message("assistant", "Noted."))
    prompt = Prompt("Its price?", instruction="Be brief.", system="You sell plans.", history=history)
    assert [(each["role"], each["content"]) for each in prompt.as_messages()] == [
        ("system", "You sell plans."),
        ("user", "I have the Pro plan."),
        ("assistant", "Noted."),
        ("user", "Be brief.\n\nIts price?"),
    ]
    assert prompt.as_text() == (
        "You sell plans.\n\nBe brief.\n\nQuestion: I have the Pro plan.\nAnswer: Noted.\n\n"
        "Question: Its price?\nAnswer:"
    )


def test_each_reply_joins_the_conversation_and_a_failed_turn_fails_its_item():
    def chat(messages):
        return "+".join(each["content"] for each in messages) if messages[0]["content"] != "bad" else 1 / 0

    items = [Item("1", "c", "x", turns=("a", "b")), Item("2", "c", "x", turns=("bad",)), Item("3", "c", "x")]
    [run] = harness.evaluate(Task(items), chat)
    first, second, third = harness.rescore(run).items()
    assert [turn.content for turn in first.history] == ["a", "a", "b", "a+a+b"]
    assert (first.output, second.error[:17], third.output) == ("a+a+b+a+a+b+c", "ZeroDivisionError", "c")


def test_reasoning_and_tool_calls_are_stored_and_shown_apart_from_the_answer(cli):
    replies = {"a": "<think>Lima?</think>Quito", "b": Output(tool_calls=(ToolCall("find", {"q": "Peru"}),))}
    [run] = harness.evaluate(Task([Item(name, name, "Lima") for name in replies]), replies.get)
    thought, called = map(json.loads, (run.folder / "items.jsonl").read_text().splitlines())
    assert (thought["reasoning"], thought["output"], thought["scores"]["accuracy"]) == ("Lima?", "Quito", 0)
    assert called["tool_calls"][0]["arguments"] == {"q": "Peru"}
    shown = cli("show", "--items").out
    assert ("Reasoning:  Lima?" in shown, '"name": "find"' in shown) == (True, True)


def test_two_system_prompts_on_one_model_end_with_a_verdict(cli):
    Path("bot_app.py").write_text(
        "def bot(messages):\n    return 'yes' if 'Agree' in messages[0]['content'] else 'no'"
    )
    Path("q.csv").write_text("question,answer\n" + "".join(f"Is {n} a number?,yes\n" for n in range(10)))
    Path("agree.txt").write_text("Agree.\n")
    command = ["eval", "--task", "short_qa", "--data", "q.csv", "--model", "python:bot_app:bot", "--json"]
    first = cli(*command, "--system", "Doubt.", "--system", "agree.txt").json["comparisons"][0]
    assert (first["verdict"], first["difference"]) == ("better", 1)


class Explainer:
    """Says a word a token, and gives the answer after a hundred."""

    supports = ("generate",)

    def __init__(self, name: str):
        self.context = int(name)

    def identity(self):
        return {"context": self.context}

    def check(self, requests):
        if max(request.decoding.max_tokens for request in requests) >= self.context:
            raise harness.InputError("The answers leave no room for a prompt.")

    def answer(self, requests):
        words = [*(f"step{n}" for n in range(100)), "The answer is Lima."]
        for position, request in enumerate(requests):
            said = words[: request.decoding.max_tokens]
            yield (
                position,
                Output(" ".join(said), "stop" if said == words else "length", tokens_out=len(said)),
            )


@pytest.mark.parametrize(
    ("context", "options", "expected"),
    [
        (4096, {}, (1, 0, 165)),
        (300, {}, (1, 0, 165)),
        (100, {}, (0, 1, 64)),
        (4096, {"max_tokens": 64}, (0, 1, 64)),
    ],
)
def test_a_reply_that_the_default_budget_cuts_is_continued_where_the_context_allows(
    monkeypatch, context, options, expected
):
    monkeypatch.setitem(harness.hooks.decorated, ("adapters", "explainer", __name__), Explainer)
    task = Task([Item("1", "Capital of Peru?", "Lima")], decoding=harness.Decoding(max_tokens=64))
    [run] = harness.evaluate(task, f"explainer:{context}", task_options=options)
    for each in (run, harness.rescore(run)):
        assert (each.metrics["accuracy"].value, each.summary.cut_short, each.summary.tokens_out) == expected


class Talker:
    """Says as many words as the question asks for, a token each. Asked "?", it counts its last reply's."""

    supports = ("generate",)

    def __init__(self, name: str):
        pass

    def identity(self):
        return {}

    def answer(self, requests):
        for position, request in enumerate(requests):
            prompt, budget = request.prompt, request.decoding.max_tokens
            if prompt.question == "?":
                yield position, Output(str(len(prompt.history[-1].content.split())), "stop")
            else:
                words = [f"word{n}" for n in range(int(prompt.question))]
                yield position, Output(" ".join(words[:budget]), "length" if words[budget:] else "stop")


@pytest.mark.parametrize(
    ("options", "lengths", "finishes"),
    [
        ({}, ["10", "600", "1024"], ["stop", "stop", "length"]),
        ({"max_tokens": 50}, ["10", "50", "50"], ["stop", "length", "length"]),
    ],
)
def test_a_cut_earlier_turn_is_continued_or_else_counted_as_cut(monkeypatch, options, lengths, finishes):
    monkeypatch.setitem(harness.hooks.decorated, ("adapters", "talker", __name__), Talker)
    task = Task([Item(count, "?", count, turns=("3", count)) for count in ("10", "600", "2000")])
    [run] = harness.evaluate(task, "talker", task_options=options)
    for each in (run, harness.rescore(run)):
        assert [item.output for item in each.items()] == lengths
        assert [item.finish for item in each.items()] == finishes
        assert each.summary.cut_short == finishes.count("length")


def test_a_reply_that_only_counts_on_is_a_loop_and_a_calculation_is_not():
    from harness.comparison import is_looping

    assert is_looping("It moors at berth " + ", ".join(map(str, range(12, 200, 2))))
    assert not is_looping("12 times 3 is 36, 36 plus 4 is 40, and 40 divided by 8 is")
