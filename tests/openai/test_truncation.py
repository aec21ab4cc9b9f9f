"""Servers that cut a long prompt without saying so, in each of the ways that Ollama's releases do."""

import random

import pytest

from harness import Failure, Generate, Output, Prompt, Shot

WINDOW = 1000


def words(count):
    return " ".join(["word"] * count)


@pytest.fixture
def cutting(serve, chat):
    """A word is a token. The answer says whether the whole prompt was read."""

    def start(cut_to):
        def handle(body):
            texts = [each["content"] for each in body["messages"]] if "messages" in body else [body["prompt"]]
            sizes = [len(text.split()) for text in texts]
            whole = sum(sizes)
            while sum(sizes) > WINDOW and len(sizes) > 1:
                sizes.pop(0)
            count = sum(sizes) if sum(sizes) <= WINDOW else cut_to
            reply = chat(text := "whole" if count == whole else "cut")
            reply["choices"][0]["text"] = text
            return reply | {"usage": {"prompt_tokens": count, "completion_tokens": 1}}

        return serve(handle)

    return start


@pytest.mark.parametrize("api", ["chat", "completions"])
@pytest.mark.parametrize("cut_to", [WINDOW, WINDOW - 1, WINDOW // 2 + 2])
def test_a_prompt_that_was_cut_fails_and_no_other(cutting, ask, api, cut_to):
    sizes = [5, 502, 700, 980, 1001, 1010, 3000, 600, 1200]
    results = ask(cutting(cut_to), [Generate("", Prompt.raw(words(size))) for size in sizes], api=api)
    assert [isinstance(each, Failure) for each in results] == [size > WINDOW for size in sizes]
    assert f"to {cut_to:,} without saying so" in results[-1].error


def test_shots_that_the_server_drops_are_dropped_here_and_counted(cutting, ask):
    prompts = [Prompt("Why?", shots=(Shot(words(300), "Yes"),) * count) for count in (3, 4, 6)]
    results = ask(cutting(WINDOW), [Generate("", each) for each in prompts])
    assert [(each.text, each.shots_dropped) for each in results] == [("whole", 0), ("whole", 1), ("whole", 3)]


def test_prompts_that_fit_cost_few_more_requests(cutting, ask):
    server, chance = cutting(WINDOW), random.Random(0)
    results = ask(server, [Generate("", Prompt(words(chance.randint(500, 990)))) for _ in range(200)])
    assert {each.text for each in results} == {"whole"}
    assert len(server.seen) < 220


def test_a_server_that_always_gives_one_count_is_not_taken_to_cut(serve, ask):
    results = ask(serve(lambda body: "Paris"), [Generate("", Prompt(words(size))) for size in (900, 5000)])
    assert all(isinstance(each, Output) for each in results)
