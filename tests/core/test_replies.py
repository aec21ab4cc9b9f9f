"""Every parser of a model's reply takes any text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import tiny_tokenizer

from harness import Decoding, Generate, Output, Prompt
from harness.matching import final_answer
from harness.replies import REASONING_FORMATS, find_answer, split_reasoning
from harness.runner import infer
from harness.store.jsonfiles import as_read_back
from harness_adapters.local.tool_calls import parse_tool_calls
from harness_adapters.openai.responses import parse_response

REASONING = sorted(
    {part for each in REASONING_FORMATS for part in (each.open, each.close, each.header, each.end)}
)
PLAIN = [
    *" \n\r\t\0{}[]()\"':,=\\#*$.a1是",
    "Lima",
    "1e999",
    "NaN",
    "null",
    "9" * 5000,
    "\ud800",
    '"\\ud800"',
]
ANSWERS = [
    "\\boxed{",
    "<answer>",
    "</answer>",
    "####",
    "The answer is ",
    '"answer": ',
    "Wait, no",
    "故选",
    "\nQ:",
]
# How each family of models opens and closes a call.
CALLS = [
    ("<tool_call>", "</tool_call>"),
    ("<tool_call><function=f><parameter=a>", "</parameter></function></tool_call>"),
    ("<tool_call>f<arg_key>a</arg_key><arg_value>", "</arg_value></tool_call>"),
    ("[TOOL_CALLS]", "</s>"),
    ("[TOOL_CALLS]f[ARGS]", ""),
    ("to=functions.f<|message|>", "<|call|>"),
    ("<|tool_call>call:f", "<tool_call|>"),
    ("<｜tool▁call▁begin｜>f<｜tool▁sep｜>", "<｜tool▁call▁end｜>"),
    ('<｜DSML｜invoke name="f"><｜DSML｜parameter name="a">', "</｜DSML｜parameter></｜DSML｜invoke>"),
    ('<atem:invoke name="f"><atem:parameter name="a">', "</atem:parameter></atem:invoke>"),
    ('<function name="f"><param name="a">', "</param></function>"),
    ("<|tool_call_start|>[f(a=", ")]<|tool_call_end|>"),
    ('{"name": "f", "parameters": ', "}"),
]
VALUES = ['{"name": "f", "arguments": ', '{"function": ', '{"a": ', "{}", "{1}", "b'a'", "1j", "...", '<|"|>']
TOOLS = [
    [{"type": "function", "function": {"name": "f", "parameters": {"properties": {"a": {"type": kind}}}}}]
    for kind in ("string", "integer", "number", "boolean", "array", "object")
]


def texts(*pieces, size=10):
    return st.lists(st.one_of(map(st.sampled_from, pieces)), max_size=size).map("".join)


@pytest.fixture(scope="module")
def tokenizer():
    return tiny_tokenizer()


@settings(max_examples=200)
@given(texts(REASONING, PLAIN), st.booleans())
def test_the_answer_is_a_piece_of_the_reply_that_follows_the_reasoning(text, opened):
    reasoning, start = find_answer(text, opened)
    answer = split_reasoning(text, opened)[1]
    assert split_reasoning(text, opened)[0] == reasoning
    assert answer == "" if start is None else text.startswith(answer, start)


@pytest.mark.parametrize(
    "markers", [each for each in REASONING_FORMATS if each.open], ids=lambda each: each.open
)
def test_reasoning_may_come_in_several_blocks(markers):
    blocks = "".join(f"{markers.open}{thought}{markers.close}" for thought in "ab")
    assert split_reasoning(f"{blocks}{markers.header}Lima{markers.end}") == ("a\nb", "Lima")
    assert split_reasoning(f"{blocks}{markers.open}c") == ("a\nb\nc", "")


@given(texts(REASONING, PLAIN), st.lists(st.sampled_from(PLAIN[:9]), max_size=2), st.booleans())
def test_any_text_from_a_backend_is_stored_and_ends_before_its_stops(text, stops, first_line):
    class Model:
        def answer(self, requests):
            yield 0, Output(text)

    request = Generate("1", Prompt("?"), Decoding(stop=tuple(stops), first_line=first_line))
    [(_, output)] = infer(Model(), [request], "model")
    assert isinstance(output, Output)
    assert not any(stop in output.text for stop in [*stops, *"\n" * first_line])


@settings(max_examples=200)
@given(texts(ANSWERS, PLAIN))
def test_any_text_has_a_final_answer(text):
    assert bool(final_answer(text)) == bool(text.strip())


@settings(max_examples=200)
@given(st.sampled_from(CALLS), texts(VALUES, PLAIN[:-2], size=4), st.booleans(), st.sampled_from(TOOLS))
def test_a_local_reply_gives_calls_that_can_be_stored_or_stays_text(tokenizer, markers, body, closed, tools):
    reply = markers[0] + body + markers[1] * closed
    text, calls = parse_tool_calls(tokenizer, reply, tools)
    assert calls or text == reply
    assert len(as_read_back(Output(text, tool_calls=calls), Output).tool_calls) == len(calls)


@given(texts(VALUES, PLAIN[:-2], size=4), texts(REASONING, PLAIN[:-2]))
def test_a_servers_reply_keeps_any_text_and_arguments(arguments, content):
    message = {"content": content, "tool_calls": [{"function": {"name": "f", "arguments": arguments}}]}
    choice = parse_response(json.dumps({"choices": [{"message": message}]}).encode(), embedding=False).choice
    [call] = choice.tool_calls
    assert choice.content == content
    assert call.arguments == arguments or call.arguments == json.loads(arguments or "{}")


@pytest.mark.parametrize("piece", ["[", '{"a":', "(", "-"])
def test_deep_nesting_is_no_crash(tokenizer, piece):
    body = piece * 2000
    assert final_answer(f'"answer": {body}')
    for opening, closing in CALLS:
        text, calls = parse_tool_calls(tokenizer, opening + body + closing, TOOLS[-1])
        assert calls or body in text
