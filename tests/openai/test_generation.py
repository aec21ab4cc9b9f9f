"""What is sent for a generated answer or a choice, and how the reply is read."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Decoding, Failure, Generate, Prompt, Shot
from harness_adapters.openai.messages import after_start

START = "The battle of Hastings was won by"


def choices(count):
    return [Generate(str(n), Prompt(f"q{n}"), Decoding(max_tokens=8), ("A", "B", "C")) for n in range(count)]


def tops(*positions):
    """Each position maps its candidates to their probabilities, the written one first."""
    listed = [[{"token": token, "logprob": math.log(p)} for token, p in each.items()] for each in positions]
    return {"content": [{**each[0], "top_logprobs": each} for each in listed]}


@pytest.mark.parametrize(
    ("reply", "start", "rest"),
    [
        (f"{START} William.", START, " William."),
        ('"the Battle of  Hastings was won by **William**', START, " **William**"),
        (f"Here is the sentence:\n\n**{START}** William", START, " William"),
        (f"{START}... William", START, " William"),
        ("William", START, "William"),
        (f"William. {START} him.", START, f"William. {START} him."),
        ("The battle was lost", START, "The battle was lost"),
        ("India", "In", "India"),
        ("中国的首都是北京。", "中国的首都是", "北京。"),
        ("答案是：B", "答案是：", "B"),
        ("It fell to -40", "It fell to", " -40"),
    ],
)
def test_a_repeated_start_is_taken_off(reply, start, rest):
    assert after_start(reply, start) == rest


@given(st.text(), st.from_regex(r" [a-z]{1,8}( [a-z]{1,8}){0,3}", fullmatch=True))
def test_whatever_the_start_its_exact_repeat_is_taken_off(start, rest):
    start = f"x{start}".strip()
    assert after_start(start + rest, start) == rest


def test_a_chat_is_told_to_finish_the_sentence_and_has_room_to_repeat_it(serve, ask):
    server = serve(lambda body: f"{START} William.\nHe was a Norman.")
    prompt = Prompt("Who won?", START, shots=(Shot("Where?", "Paris", "The capital is"),))
    [result] = ask(server, [Generate("", prompt, Decoding(max_tokens=4, first_line=True))])
    assert (result.text, result.style) == (" William.", "instruction")
    body = server.seen[0].body
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]
    assert body["messages"][1]["content"] == "Paris"
    assert body["messages"][2]["content"].endswith(START)
    assert body["max_tokens"] >= 4 + len(START.split())


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_a_stop_does_not_apply_inside_reasoning(serve, chat, ask, api):
    def handle(body):
        text = "<think>a\n\nb</think>42\n\nmore"
        text = text.split(body["stop"][0])[0] if "stop" in body else text
        return chat(text) if api == "chat" else {"choices": [{"text": text, "finish_reason": "stop"}]}

    [result] = ask(serve(handle), [Generate("", Prompt("q"), Decoding(stop=("\n\n",)))], api=api)
    assert result.text == "42"


def test_the_gap_after_separate_reasoning_is_no_stop(serve, chat, ask):
    server = serve(lambda body: chat("\n\n42", reasoning_content="a"))
    assert ask(server, [Generate("", Prompt("q"), Decoding(stop=("\n\n",)))])[0].text == "42"


def test_samples_of_one_prompt_get_their_own_repeatable_seeds(serve, ask):
    server = serve(lambda body: str(body["seed"]))
    samples = [Generate("", Prompt("q"), Decoding(temperature=0.7, sample=n)) for n in range(4)]
    seeds = [result.text for result in ask(server, samples)]
    assert len(set(seeds)) == 4
    assert [result.text for result in ask(server, samples)] == seeds


@pytest.mark.parametrize("opening", [[], ["**"], ["<think>", "A", "?", "</think>", "\n"]])
def test_a_choice_is_read_where_the_answer_starts(serve, chat, ask, opening):
    scores = tops(*({token: 0.6, "C": 0.4} for token in opening), {"B": 0.4, "A": 0.3, " B": 0.2, "But": 0.1})
    [result] = ask(serve(lambda body: chat("".join(opening) + "B", logprobs=scores)), choices(1))
    assert result.method == "top_logprobs"
    assert result.logprobs == (pytest.approx(math.log(0.3)), pytest.approx(math.log(0.6)), None)


def test_a_stray_letter_among_the_candidates_does_not_overrule_the_reply(serve, chat, ask):
    scores = tops({"It": 0.999, "A": 0.001}, {" is": 0.9, "'s": 0.1}, {" B": 0.9, " C": 0.1})
    [result] = ask(serve(lambda body: chat("It is B", logprobs=scores)), choices(1))
    assert (result.text, result.logprobs) == ("It is B", (None, None, None))


@pytest.mark.parametrize("reply", ["I think the answer is A", "I'd say A", "A guess would be I"])
def test_a_word_that_is_also_a_letter_is_not_taken_for_the_choice(serve, chat, ask, reply):
    scores = tops({reply[0]: 0.9, "B": 0.1}, {reply[1:]: 0.9, ".": 0.1})
    request = Generate("", Prompt("q"), Decoding(max_tokens=8), tuple("ABCDEFGHIJ"))
    [result] = ask(serve(lambda body: chat(reply, logprobs=scores)), [request])
    assert (result.text, set(result.logprobs)) == (reply, {None})


@pytest.mark.parametrize("logprobs", [None, {"content": []}, tops({"B": 1.0}), "refused"])
def test_a_server_without_top_logprobs_has_its_reply_read(serve, chat, ask, logprobs):
    def handle(body):
        if logprobs == "refused":
            return (403, "You may not request logprobs from this model") if "logprobs" in body else "B"
        return chat("B", logprobs=logprobs)

    assert {(r.method, r.text, r.logprobs) for r in ask(serve(handle), choices(5))} == {("reply", "B", ())}


def test_a_server_that_gives_only_five_candidates_is_asked_for_five(serve, chat, ask):
    reply = chat("B", logprobs=tops({"B": 0.6, "A": 0.4}))
    server = serve(lambda body: (400, "top_logprobs must be <= 5") if body["top_logprobs"] > 5 else reply)
    assert {result.method for result in ask(server, choices(20))} == {"top_logprobs"}


def test_one_run_never_mixes_methods(serve, chat, ask):
    scored = chat("B", logprobs=tops({"B": 0.6, "A": 0.4}))
    replies = {"q0": chat(None, refusal="No"), "q2": chat("B")}
    server = serve(lambda body: replies.get(body["messages"][0]["content"], scored))
    refused, fine, bare = ask(server, choices(3), concurrency=1)
    assert (refused.method, refused.logprobs, fine.method) == ("top_logprobs", (None,) * 3, "top_logprobs")
    assert isinstance(bare, Failure)
