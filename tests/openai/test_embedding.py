"""A server that embeds a text as its counts of "a" and "b" shows which parts were read."""

import pytest

from harness import Embed


def embedder(window, overflow):
    def handle(body):
        words = body["input"].split()
        if len(words) > window and overflow:
            return overflow
        words = words[:window]
        vector = [words.count("a"), words.count("b"), 0 if words else 1]
        return {"data": [{"embedding": vector}], "usage": {"prompt_tokens": len(words)}}

    return handle


@pytest.mark.parametrize(
    "overflow",
    [
        (400, "This model's maximum context length is 256 tokens"),
        (500, "input (1000 tokens) is too large to process. increase the physical batch size"),
        (413, "Payload too large"),
        None,
    ],
    ids=["400", "500", "413", "cut in silence"],
)
def test_all_of_a_long_text_is_embedded(serve, ask, overflow):
    [result] = ask(serve(embedder(256, overflow)), [Embed("", "a " * 750 + "b " * 250)])
    assert result.vector == pytest.approx((3 / 10**0.5, 1 / 10**0.5, 0), abs=0.01)


def test_short_and_empty_texts_take_one_request_each(serve, ask):
    server = serve(embedder(256, None))
    short, empty = ask(server, [Embed("", "a a a b b b b"), Embed("", "")])
    assert (short.vector, short.tokens_in, short.tokens_out) == (pytest.approx((0.6, 0.8, 0)), 7, 0)
    assert (empty.vector, len(server.seen)) == ((0, 0, 1), 2)
