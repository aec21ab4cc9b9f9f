"""Servers that fail, refuse and stall."""

import asyncio
import email.utils
import json
import time
from pathlib import Path

import pytest

import harness
from harness import Decoding, Failure, Generate, HaltError, InputError, Output, Passage, Prompt, Shot
from harness_adapters.openai.errors import Cause, cause_of, error_message, retry_after


def questions(count, **decoding):
    return [Generate(str(n), Prompt(f"q{n}"), Decoding(**decoding)) for n in range(count)]


def last(body):
    return body["messages"][-1]["content"]


def test_a_refused_request_waits_as_long_as_it_is_asked_to(serve, ask):
    def handle(body):
        return (429, "Slow down", {"Retry-After": "1"}) if len(server.seen) == 1 else "Paris"

    server = serve(handle)
    assert [result.text for result in ask(server, questions(5))] == ["Paris"] * 5
    # The server's own rule, which no load on this machine can break.
    assert server.seen[1].at - server.seen[0].at >= 1


def test_retry_after_is_read_in_all_its_forms():
    assert retry_after({"retry-after": "7"}) == 7
    assert retry_after({"retry-after": "7", "retry-after-ms": "250"}) == 0.25
    assert 900 < retry_after({"retry-after": email.utils.formatdate(time.time() + 1000, usegmt=True)}) <= 1000
    assert {retry_after({"retry-after": bad}) for bad in ("soon", "-1", "nan", "inf")} == {None}


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_of_small_capacity_answers_everything(serve, ask, status):
    busy = 0

    async def handle(body):
        nonlocal busy
        if busy >= 4:
            return status, "Busy"
        busy += 1
        await asyncio.sleep(0.03)
        busy -= 1
        return "Paris"

    server = serve(handle)
    assert [result.text for result in ask(server, questions(150))] == ["Paris"] * 150
    assert len(server.seen) < 225


async def hang():
    await asyncio.sleep(600)


BAD_REPLIES = {
    "500": lambda chat: (500, "Oops"),
    "400": lambda chat: (400, "Not this one"),
    "always 429": lambda chat: (429, "Request too large", {"Retry-After": "0"}),
    "hang": lambda chat: hang(),
    "error body": lambda chat: {"error": {"message": "Upstream failed"}},
    "error beside text": lambda chat: {**chat("Par"), "error": {"message": "Upstream failed"}},
    "null content": lambda chat: chat(None),
    "no choices": lambda chat: {"choices": []},
    "aborted": lambda chat: chat("Par", "error"),
    "not JSON": lambda chat: (200, b"<html>\xff\x1b[31m"),
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_one_bad_item_fails_alone_and_a_rerun_asks_only_for_it(serve, chat, evaluate, short_waits, fault):
    server = serve(lambda body: BAD_REPLIES[fault](chat) if last(body).endswith("q3") else "Paris")
    options = ["-M", "timeout=1.5"] if fault == "hang" else []
    first = evaluate(server.url, 8, *options)
    [run] = first.json["runs"]
    assert (first.status, run["failed"]) == (1, 1)
    items = [json.loads(line) for line in Path(run["items"]).read_text().splitlines()]
    assert [item["id"] for item in items if item["error"] and not item["scores"]] == ["3"]
    assert len(server.seen) <= 7 + 10

    server.handle, server.seen = lambda body: "Paris", []
    assert evaluate(server.url, 8).status == 0
    assert [text[-2:] for text in server.asked] == ["q3"]


def test_many_bad_items_in_a_row_do_not_keep_the_others_from_finishing(serve, ask, short_waits):
    server = serve(lambda body: (500, "Oops") if last(body) in {f"q{n}" for n in range(40)} else "Paris")
    assert [type(result) for result in ask(server, questions(60))] == [Failure] * 40 + [Output] * 20


def test_a_server_that_fails_everything_is_given_up(serve, ask, short_waits):
    server = serve(lambda body: (502, "Bad gateway"))
    with pytest.raises(HaltError, match="Bad gateway"):
        ask(server, questions(2000))
    assert len(server.seen) < 200


def test_a_server_that_dies_leaves_what_was_done(serve, evaluate, short_waits):
    server = serve(lambda body: "Paris")
    assert evaluate(server.url, 20).status == 0
    server.stop()
    assert evaluate(server.url, 20).status == 0
    longer = evaluate(server.url, 500)
    assert (longer.status, longer.json["runs"][0]["failed"]) == (1, 480)
    assert "does not answer" in longer.err


@pytest.mark.parametrize(
    "refusal",
    [
        (429, {"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}}),
        (429, "Daily limit", {"Retry-After": "86400"}),
    ],
)
def test_replies_in_flight_are_kept_when_the_account_runs_out(serve, refusal):
    async def handle(body):
        if last(body) == "q5":
            return refusal
        await asyncio.sleep(0.3 if len(server.seen) > 1 else 0)
        return "Paris"

    server, kept = serve(handle), []
    with pytest.raises(HaltError):
        kept.extend(harness.open_model("openai:m", base_url=server.url).answer(questions(500)))
    assert len(kept) == len(server.seen) - 1 < 499


@pytest.mark.parametrize(
    ("status", "words", "advice"),
    [
        (401, "Incorrect API key provided", "OPENAI_API_KEY"),
        (403, "Forbidden", "OPENAI_API_KEY"),
        (404, "The model `m` does not exist or you do not have access to it.", 'does not serve "m"'),
        (400, "Invalid model name passed in model=m", 'does not serve "m"'),
        (404, "This is not a chat model. Did you mean to use v1/completions?", "api=completions"),
        (400, "max_tokens is too large: 99999. This model supports at most 16384", "-T max_tokens"),
    ],
)
def test_what_every_request_would_meet_stops_the_run_at_once(serve, evaluate, status, words, advice):
    server = serve(lambda body: (status, words))
    done = evaluate(server.url, 300)
    assert done.status == 2
    assert advice in done.err.splitlines()[-1]
    assert len(server.seen) <= 16


def test_options_that_spoil_every_request_are_bad_input(serve, ask):
    server = serve(lambda body: (400, "Unrecognized request argument: colour"))
    with pytest.raises(InputError, match="colour"):
        ask(server, questions(2000), extra='{"colour": "red"}')
    assert len(server.seen) < 200


def test_refusals_and_spent_budgets_score_0_and_are_counted(serve, chat, evaluate):
    replies = [
        chat(None, refusal="I can't help with Paris."),
        chat("Paris", "content_filter"),
        (400, {"error": {"message": "The prompt was filtered", "code": "content_filter"}}),
        chat(None, "length"),
        (400, "Could not finish the message because max_tokens or model output limit was reached."),
        chat("", "length", reasoning_content="Paris, maybe"),
        chat("<think>Paris, maybe", "length"),
        chat(""),
        chat("Paris"),
    ]
    done = evaluate(serve(lambda body: replies[int(last(body)[-1])]).url, 9)
    metrics = done.json["runs"][0]["metrics"]
    assert (done.status, metrics["accuracy"]["value"], metrics["no_answer"]["value"]) == (0, 1 / 9, 8 / 9)


def test_refused_parameters_are_adapted_once_and_recorded(serve, evaluate):
    def handle(body):
        for name in {"max_tokens", "stop", "temperature"} & set(body):
            return 400, {"error": {"message": "Unsupported parameter", "param": name}}
        return "Paris"

    server = serve(handle)
    done = evaluate(server.url, 40, "-T", "max_tokens=7")
    assert done.status == 0
    assert len(server.seen) <= 40 + 2 * 16
    assert server.seen[-1].body["max_completion_tokens"] == 7
    notes = " ".join(harness.find_run(done.json["runs"][0]["id"]).summary.notes)
    assert "max_tokens" in notes
    assert "temperature" in notes


def test_a_refused_stop_is_applied_on_our_side(serve, ask):
    text = {"choices": [{"text": " Paris\n\nQuestion:", "finish_reason": "length"}]}
    server = serve(lambda body: (400, "'stop' is not supported") if "stop" in body else text)
    [result] = ask(server, questions(1, stop=("\n\n",)), api="completions")
    assert (result.text, result.finish) == (" Paris", "stop")
    assert "stop" in result.notes[0]


def test_a_copy_of_the_request_in_an_error_names_no_parameter():
    body = {"detail": [{"loc": ["body", "messages"], "msg": "bad", "input": {"temperature": 0}}]}
    assert "temperature" not in error_message(json.dumps(body))


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 4097 tokens. context_length_exceeded",
        "'max_tokens' is too large: 256. This model's maximum context length is 2048",
        "request (901 tokens) exceeds the available context size (512 tokens), try increasing it",
        "The prompt has 9000 tokens, but the model takes at most 8192, prompt and answer",
    ],
)
def test_each_servers_words_for_an_overflow_are_known(words):
    assert cause_of(400, words) is Cause.TOO_LONG


def test_shots_then_passages_are_dropped_until_the_server_takes_the_prompt(serve, ask):
    def handle(body):
        size = sum(len(message["content"]) for message in body["messages"])
        return (400, f"The maximum context length is 250, not {size}") if size > 250 else "Paris"

    shots, passages = (Shot("x" * 99, "y"),) * 3, (Passage("a", "z" * 100),) * 3
    prompts = [Prompt("q", shots=shots), Prompt("q", shots=shots, passages=passages), Prompt("q" * 300)]
    some, more, failed = ask(serve(handle), [Generate("", prompt) for prompt in prompts])
    assert [(each.shots_dropped, each.passages_dropped) for each in (some, more)] == [(1, 0), (3, 1)]
    assert "250, not 300" in failed.error


def test_a_caller_that_stops_reading_stops_the_requests(serve):
    server = serve(lambda body: "Paris" if last(body) == "q0" else hang())
    results = harness.open_model("openai:m", base_url=server.url).answer(questions(2000))
    assert next(results)[0] == 0
    results.close()
    assert len(server.seen) < 100


def test_it_answers_inside_a_running_event_loop_as_in_a_notebook(serve, ask):
    async def cell():
        return ask(serve(lambda body: "Paris"), questions(1))

    assert asyncio.run(cell())[0].text == "Paris"


def test_a_reply_past_the_limits_fails_its_item_alone(serve, ask, monkeypatch):
    monkeypatch.setattr("harness_adapters.openai.client._MAX_BYTES", 1 << 20)
    deep = b"[" * 200_000 + b"]" * 200_000
    replies = {"q0": "Paris", "q1": "x" * (2 << 20), "q2": (400, b"x" * (2 << 20))}
    replies |= {"q3": (200, b'{"other": ' + deep + b"}"), "q4": (400, deep)}
    good, *bad = ask(serve(lambda body: replies[last(body)]), questions(5))
    assert good.text == "Paris"
    assert ["limit of 1 MiB" in each.error for each in bad] == [True, True, False, False]
