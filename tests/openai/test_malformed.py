"""Whatever a server sends, an item ends as a sound output or as a failure with a one-line message."""

import copy
import json
import math
import random

import msgspec
import pytest

from harness import Embed, Failure, Generate, Logprobs, Prompt

TOP = [{"token": "A", "logprob": -0.1}, {"token": "B", "logprob": -2.5}]
POSITIONS = [{"token": "A", "logprob": -0.1, "top_logprobs": TOP}]
CALLS = [{"id": "1", "function": {"name": "f", "arguments": '{"a": 1}'}}]
PARTS = [{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "A"}]
USAGE = {"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 4}
ECHOED = {
    "tokens": ["a", " b", " c", "."],
    "token_logprobs": [None, -1.0, -2.0, -3.0],
    "top_logprobs": [None, {" b": -1.0}, {" d": -0.5}, {".": -3.0}],
}


def response(**choice):
    return {"choices": [{"finish_reason": "stop", **choice}], "usage": USAGE}


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


CHAT = response(message={"content": "A"}, logprobs={"content": POSITIONS})
CHOICE = Generate("", Prompt("q"), options=("A", "B"))
SCORE = Logprobs("", Prompt.raw("a b"), (" c",))
KINDS = {
    "choice": (CHOICE, {"method": "top_logprobs"}, CHAT),
    "tools": (Generate("", Prompt("q")), {}, response(message={"content": PARTS, "tool_calls": CALLS})),
    "echo": (SCORE, {"api": "completions"}, response(text="a b c.", logprobs=ECHOED)),
    "embedding": (Embed("", "text"), {}, {"data": [{"embedding": [0.6, 0.8]}], "usage": USAGE}),
    "ollama": (
        CHOICE,
        {"method": "top_logprobs"},
        {
            "done": True,
            "message": {"content": "A", "tool_calls": CALLS},
            "logprobs": POSITIONS,
            "eval_count": 1,
        },
    ),
}
VALUES = [None, True, 0, -1, 5.5, 10**30, 1e308, -1e308, math.nan, "nan", "inf", "-inf", "", "x", "\ud800"]
VALUES += [[], {}, [None], [[]], [{}], "[" * 600, nested(300), json.dumps(nested(300))]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged(body, generator):
    body = copy.deepcopy(body)
    parent, key = generator.choice(list(places(body)))
    if generator.random() < 0.15:
        del parent[key]
    else:
        parent[key] = generator.choice(VALUES)
    content = json.dumps(body).encode()
    return content[: generator.randrange(len(content))] if generator.random() < 0.05 else content


@pytest.fixture(autouse=True)
def one_try(monkeypatch):
    monkeypatch.setattr("harness_adapters.openai.connection._TRIES", {})
    monkeypatch.setattr("harness_adapters.openai.executor._FAILURES_BEFORE_PROBE", -1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_response_is_a_failure_or_a_sound_output(serve, ask, kind):
    request, options, body = KINDS[kind]
    count, generator = 100, random.Random(kind)

    def handle(sent):
        if kind == "ollama" and "options" not in sent:
            return CHAT | {"system_fingerprint": "fp_ollama"}
        return body if len(server.seen) < 3 else (200, damaged(body, generator))

    server = serve(handle)
    results = ask(server, [request] * count, concurrency=1, price_in=1, price_out=1, max_cost=1e9, **options)
    failures = [each for each in results if isinstance(each, Failure)]
    assert 0 < len(failures) < count
    assert all(each.error.isprintable() and 10 < len(each.error) < 500 for each in failures)
    for output in (each for each in results if each not in failures):
        assert msgspec.json.decode(msgspec.json.encode(output), type=type(output)) == output
        assert all(-math.inf < each <= 0.01 for each in output.logprobs if each is not None)
        assert all(0 <= each < 10**15 for each in (output.tokens_in, output.tokens_out) if each is not None)
        assert kind != "embedding" or math.hypot(*output.vector) == pytest.approx(1)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (response(message={"content": {"text": "the context length"}}), "$.choices[0].message.content"),
        (response(message={"content": "insufficient_quota", "tool_calls": 1}), "malformed"),
        (response(message={"content": ""}, finish_reason="tool_calls"), "holds none"),
        ({"choices": []}, "no choices"),
        (b"", "malformed"),
    ],
    ids=range(5),
)
def test_the_message_says_what_is_wrong_with_the_response(serve, ask, body, said):
    [result] = ask(serve(lambda sent: (200, body)), [CHOICE])
    assert said in result.error


def test_top_logprobs_for_only_some_tokens_never_count_as_greedy(serve, ask):
    body = response(text="a b c.", logprobs=ECHOED | {"top_logprobs": [None]})
    [result] = ask(serve(lambda sent: body), [SCORE], api="completions")
    assert "only some tokens" in result.error


@pytest.mark.parametrize("second", [[1.0], [-1.0, 0.0]], ids=["another size", "opposite"])
def test_parts_of_a_text_whose_embeddings_cannot_be_averaged_fail(serve, ask, second):
    replies = {"a" * 10: [1.0, 0.0], "b" * 10: second}

    def handle(sent):
        found = replies.get(sent["input"])
        return {"data": [{"embedding": found}]} if found else (413, "Too long")

    [result] = ask(serve(handle), [Embed("", "".join(replies))])
    assert "embeddings" in result.error
