"""Conversations and tools go out in the API's form, and reasoning, answer and tool calls come back apart."""

import json
from dataclasses import replace

import pytest
from openai.types.chat import ChatCompletionMessageParam
from pydantic import TypeAdapter

from harness import Decoding, Generate, InputError, Message, Prompt, ToolCall, open_model

WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
THOUGHT = "Let me see.\n\nRome or Paris?"


def test_the_system_prompt_history_tool_turns_and_tools_are_sent(serve, ask):
    calls = (ToolCall("weather", {"city": "Köln"}), ToolCall("weather", {"city": "Bonn"}))
    prompt = Prompt(
        "And the weather?",
        system="Be brief.",
        history=(Message("user", "Hi"), Message("assistant", "Hello", reasoning="A greeting.")),
        tool_turns=(Message("assistant", tool_calls=calls), Message("tool", "Rain"), Message("tool", "Sun")),
        tools=(WEATHER,),
    )
    server = serve(lambda body: "Mixed")
    [result] = ask(server, [Generate("", prompt)])
    body = server.seen[0].body
    *spoken, calling, first, second = body["messages"]
    assert spoken == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
        {"role": "user", "content": "And the weather?"},
    ]
    assert body["tools"] == [WEATHER]
    assert [json.loads(call["function"]["arguments"]) for call in calling["tool_calls"]] == [
        call.arguments for call in calls
    ]
    ids = [call["id"] for call in calling["tool_calls"]]
    assert [first["tool_call_id"], second["tool_call_id"]] == ids != ids[::-1]
    *_, checked, _, _ = TypeAdapter(list[ChatCompletionMessageParam]).validate_python(body["messages"])
    assert len(list(checked["tool_calls"])) == 2
    assert "Be brief." in result.prompt


def test_a_prompt_without_a_chat_template_still_has_a_system_turn(serve, ask):
    server = serve(lambda body: "Paris")
    ask(server, [Generate("", replace(Prompt.raw("Where?"), system="Be brief."))])
    assert [each["role"] for each in server.seen[0].body["messages"]] == ["system", "user"]


def test_the_completions_api_refuses_tools():
    model = open_model("openai:m", base_url="http://127.0.0.1:1/v1", api="completions")
    with pytest.raises(InputError, match="takes no tools"):
        model.check([Generate("", Prompt("q", tools=(WEATHER,)))])


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Paris", "reasoning_content": THOUGHT},
        {"content": "Paris", "reasoning": THOUGHT},
        {"content": f"<think>\n{THOUGHT}\n</think>\n\nParis"},
        {"content": f"{THOUGHT}\n</think>\n\nParis"},
        {"content": [{"type": "reasoning", "text": THOUGHT}, {"type": "text", "text": "Paris"}]},
        {"content": [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": "Paris"}]},
        {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]},
                {"type": "text", "text": "Paris"},
            ]
        },
    ],
)
def test_reasoning_comes_back_apart_from_the_answer(serve, chat, ask, message):
    [result] = ask(serve(lambda body: chat(**message)), [Generate("", Prompt("q"))])
    assert (result.reasoning, result.text, result.finish) == (THOUGHT, "Paris", "stop")


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        ('{"city": "Bonn"}', {"city": "Bonn"}),
        ({"n": 1}, {"n": 1}),
        ("", {}),
        ('{"city', '{"city'),
        ("[1]", "[1]"),
    ],
)
@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
def test_a_tool_call_is_kept(serve, chat, ask, written, arguments, finish):
    call = {"id": "a1", "type": "function", "function": {"name": "weather", "arguments": written}}
    [result] = ask(serve(lambda body: chat(None, finish, tool_calls=[call])), [Generate("", Prompt("q"))])
    assert (result.tool_calls, result.finish) == ((ToolCall("weather", arguments, "a1"),), "tool_calls")


def reasoner(chat, style, context_length=10**6):
    """A model that needs 300 tokens to think before it answers."""

    def handle(body):
        if body["max_tokens"] > context_length:
            return 400, f"This model's maximum context length is {context_length} tokens"
        done = body["max_tokens"] > 300
        answer, finish = ("Paris", "stop") if done else ("", "length")
        if style == "field":
            return chat(answer, finish, reasoning_content="Rome?")
        if style == "hidden":
            usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 300}
            return chat(answer or "P", finish) | {"usage": usage}
        return chat("<think>" * (style == "tags") + "Rome?" + f"</think>{answer}" * done, finish)

    return handle


@pytest.mark.parametrize("style", ["field", "hidden", "tags", "opened by the template"])
@pytest.mark.parametrize("context_length", [2048, 10**6])
def test_the_default_budget_leaves_room_for_reasoning(serve, chat, ask, style, context_length):
    requests = [Generate("", Prompt(f"q{n}"), Decoding(8)) for n in range(3)]
    results = ask(serve(reasoner(chat, style, context_length)), requests)
    assert [each.text for each in results] == ["Paris"] * 3


@pytest.mark.parametrize("style", ["field", "tags", "opened by the template"])
def test_the_users_budget_is_kept_and_unfinished_reasoning_is_no_answer(serve, chat, ask, style):
    [result] = ask(serve(reasoner(chat, style)), [Generate("", Prompt("q"), Decoding(8, reasoning_tokens=0))])
    assert (result.reasoning, result.text, result.finish) == ("Rome?", "", "length")


def test_a_model_that_does_not_reason_keeps_its_budget(serve, chat, ask):
    server = serve(lambda body: chat("Paris is", "length"))
    results = ask(server, [Generate("", Prompt("q"), Decoding(2))] * 30)
    assert {each.text for each in results} == {"Paris is"}
    assert [each.body["max_tokens"] for each in server.seen].count(2) == 30 == len(server.seen) - 1
