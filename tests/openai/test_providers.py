"""Where providers and inference servers differ from OpenAI. Each response has its provider's shape."""

import json

import pytest

import harness
from harness import Decoding, Failure, Generate, HaltError, InputError, Message, Prompt, Shot, ToolCall

GREEDY, SAMPLED = Generate("", Prompt("q")), Generate("", Prompt("q"), Decoding(temperature=0.7))


def answering_as(chat, name):
    return lambda body: chat("Paris") | {"model": name, "system_fingerprint": "b1-abc"}


def test_the_served_model_and_its_fingerprint_are_recorded(serve, chat, ask):
    [result] = ask(serve(answering_as(chat, "base.gguf")), [GREEDY])
    assert (result.served_model, result.system_fingerprint) == ("base.gguf", "b1-abc")


def test_a_server_that_changes_its_model_stops_the_run(serve, chat):
    server = serve(lambda body: answering_as(chat, "a.gguf" if len(server.seen) < 4 else "b.gguf")(body))
    model, kept = harness.open_model("openai:m", base_url=server.url, concurrency=1), []
    with pytest.raises(HaltError, match=r'"a\.gguf" and now as "b\.gguf"'):
        kept.extend(model.answer([GREEDY] * 10))
    assert [output.served_model for _, output in kept] == ["a.gguf"] * 3


def test_a_resumed_run_never_mixes_two_models(serve, chat, evaluate):
    server = serve(answering_as(chat, "a.gguf"))
    assert evaluate(server.url, 3).status == 0
    server.handle = answering_as(chat, "b.gguf")
    mixed = evaluate(server.url, 6)
    assert mixed.status != 0
    assert "--fresh" in mixed.err
    assert evaluate(server.url, 6, "--fresh").status == 0


def test_one_model_under_two_names_gets_no_verdict(serve, chat, evaluate, cli):
    done = evaluate(serve(answering_as(chat, "base.gguf")).url, 8, "--model", "openai:tuned")
    assert not done.json.get("comparisons")
    assert "base.gguf" in done.err
    compared = cli("compare", *(run["id"] for run in done.json["runs"]))
    assert compared.status == 2
    assert "base.gguf" in compared.err


def test_geminis_thinking_counts_against_the_spending_limit(serve, chat, evaluate):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 1010}
    server = serve(lambda body: chat("Paris") | {"usage": usage})
    done = evaluate(server.url, 100, "-M", "price_in=0", "-M", "price_out=1000", "-M", "max_cost=10")
    assert (done.status, len(server.seen)) == (1, 10)
    assert harness.find_run(done.json["runs"][0]["id"]).summary.tokens_out == 10_000


def test_geminis_filter_is_a_refusal(serve, chat, ask):
    replies = iter(
        [chat("Par", "content_filter: RECITATION"), {"choices": [{"finish_reason": "content_filter: OTHER"}]}]
    )
    results = ask(serve(lambda body: next(replies)), [GREEDY] * 2)
    assert [(each.text, each.finish) for each in results] == [("", "refusal")] * 2


@pytest.mark.parametrize(
    ("content", "finish", "said"),
    [
        ("Par", "insufficient_system_resource", "insufficient_system"),
        ("", None, "no finish"),
        ("\n", "", "no finish"),
    ],
)
def test_an_interrupted_or_empty_reply_is_a_failure(serve, chat, ask, short_waits, content, finish, said):
    [result] = ask(serve(lambda body: chat(content, finish)), [GREEDY])
    assert isinstance(result, Failure)
    assert said in result.error


def test_claude_keeps_the_temperature(serve, ask):
    refusal = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
    server = serve(lambda body: (400, refusal) if "top_p" in body else str(body["temperature"]))
    [plain] = ask(server, [SAMPLED])
    assert (plain.text, plain.notes, len(server.seen)) == ("0.7", (), 1)
    [nucleus] = ask(server, [Generate("", Prompt("q"), Decoding(temperature=0.7, top_p=0.9))])
    assert nucleus.text == "0.7"
    assert "top_p" in nucleus.notes[0]


@pytest.mark.parametrize("known_by", ["system_fingerprint", "stop_reason"])
def test_the_checkpoints_sampling_defaults_are_turned_off_on_vllm(serve, chat, ask, known_by):
    checkpoint = {"repetition_penalty": 1.05, "presence_penalty": 1.5, "top_p": 0.8, "top_k": 20}

    def handle(body):
        reply = chat(json.dumps([body.get(name, value) for name, value in checkpoint.items()]))
        if known_by == "stop_reason":
            reply["choices"][0]["stop_reason"] = None
        return reply | {"system_fingerprint": "vllm-0.36.0-1a2b3c4d" if known_by != "stop_reason" else None}

    server = serve(handle)
    assert [json.loads(each.text) for each in ask(server, [SAMPLED] * 20)] == [[1, 0, 1, -1]] * 20
    assert json.loads(ask(server, [GREEDY])[0].text)[:2] == [1, 0]
    assert json.loads(ask(server, [GREEDY], extra={"repetition_penalty": 1.2})[0].text)[0] == 1.2


def test_the_repetition_penalty_is_turned_off_behind_a_proxy_too(serve, ask):
    [result] = ask(serve(lambda body: str(body.get("repetition_penalty", 1.05))), [GREEDY])
    assert result.text == "1.0"


@pytest.mark.parametrize("names_it", [True, False])
def test_a_server_that_knows_no_penalties_is_not_sent_them_again(serve, ask, names_it):
    def handle(body):
        unknown = [name for name in body if name.endswith("_penalty")]
        return (400, f'Unknown name "{unknown[0]}"' if names_it else "Bad request") if unknown else "Paris"

    server = serve(handle)
    assert {(each.text, each.notes) for each in ask(server, [GREEDY] * 20, concurrency=1)} == {("Paris", ())}
    assert len(server.seen) <= 22


def ollama_behind_a_proxy(template_tokens):
    def handle(body):
        if "options" in body:
            return 404, "Not found"
        usage = {"prompt_tokens": len(body["prompt"].split()) + template_tokens, "completion_tokens": 1}
        choice = {"text": " Paris", "finish_reason": "stop"}
        return {"choices": [choice], "usage": usage, "system_fingerprint": "fp_ollama"}

    return handle


def test_behind_a_proxy_ollamas_templated_completions_are_refused_and_its_penalty_is_recorded(serve, ask):
    with pytest.raises(InputError, match="TEMPLATE"):
        ask(serve(ollama_behind_a_proxy(9)), [GREEDY], api="completions")
    [raw] = ask(serve(ollama_behind_a_proxy(1)), [GREEDY], api="completions")
    assert raw.text == " Paris"
    assert "repeat_penalty" in raw.notes[0]


def ollama(chat, **reply):
    def handle(body):
        if "options" not in body:
            return chat("penalized") | {"system_fingerprint": "fp_ollama"}
        return {"done": True, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 2, **reply}

    return handle


@pytest.mark.parametrize("extra", [{}, {"repeat_penalty": 1.2, "presence_penalty": 0.0}])
def test_ollama_is_asked_through_its_own_api_without_its_penalty(serve, chat, ask, extra):
    server = serve(ollama(chat, message={"content": "Paris", "thinking": "Hm."}))
    results = ask(server, [SAMPLED] * 20, extra=extra)
    found = {(each.text, each.reasoning, each.tokens_in, each.tokens_out, each.notes) for each in results}
    assert found == {("Paris", "Hm.", 7, 2, ())}
    last = server.seen[-1]
    sent = [last.body["options"][name] for name in ("repeat_penalty", "top_k", "temperature", "num_predict")]
    assert sent == [extra.get("repeat_penalty", 1), 0, 0.7, SAMPLED.decoding.max_tokens]
    assert (last.url, last.body["stream"]) == ("/api/chat", False)


def test_ollama_gets_completions_without_its_template(serve, chat, ask):
    server = serve(ollama(chat, response=" Paris"))
    [result] = ask(server, [Generate("", Prompt.raw("q"))], api="completions")
    last = server.seen[-1]
    assert (result.text, last.url, last.body["prompt"], last.body["raw"]) == (
        " Paris",
        "/api/generate",
        "q",
        True,
    )


def test_a_loop_that_ollama_cuts_off_counts_as_truncated(serve, chat, ask):
    [result] = ask(serve(ollama(chat, done=False, done_reason=None, message={"content": "a a a"})), [GREEDY])
    assert (result.text, result.finish) == ("a a a", "length")


def test_ollama_gets_and_gives_tool_calls_in_its_own_form(serve, chat, ask):
    call = {"function": {"name": "weather", "arguments": {"city": "Rome"}}}
    server = serve(ollama(chat, message={"content": "", "tool_calls": [call]}))
    calling = Message("assistant", "", tool_calls=(ToolCall("weather", {"city": "Oslo"}),))
    prompt = Prompt("q", tool_turns=(calling, Message("tool", "Rain")), tools=({"type": "function"},))
    [result] = ask(server, [Generate("", prompt)], extra={"reasoning_effort": "none"})
    assert (result.finish, result.tool_calls) == ("tool_calls", (ToolCall("weather", {"city": "Rome"}),))
    sent = server.seen[-1].body
    assert sent["messages"][1]["tool_calls"][0]["function"]["arguments"] == {"city": "Oslo"}
    assert (sent["messages"][2]["tool_name"], len(sent["tools"]), sent["think"]) == ("weather", 1, False)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (429, {"message": "Pay. " * 200, "type": "insufficient_quota", "code": None}),
        (429, {"message": "No credits remain.", "code": "credit_balance_exhausted"}),
        (400, {"message": "Your credit balance is too low", "type": "invalid_request_error"}),
    ],
)
def test_an_account_without_credit_stops_at_once(serve, ask, status, error):
    server = serve(lambda body: (status, {"error": error}))
    with pytest.raises(HaltError, match="credit is used up"):
        ask(server, [GREEDY])
    assert len(server.seen) == 1


@pytest.mark.parametrize("encode", [json.dumps, dict, lambda raw: raw["error"]["message"]])
def test_openrouters_cause_is_read_from_the_providers_own_error(serve, ask, encode):
    raw = encode({"error": {"message": "The maximum context length is 8 tokens"}})
    error = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
    server = serve(lambda body: (400, error) if len(body["messages"]) > 1 else "Paris")
    [result] = ask(server, [Generate("", Prompt("q", shots=(Shot("a", "b"),)))])
    assert (result.text, result.shots_dropped) == ("Paris", 1)
