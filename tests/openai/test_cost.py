"""Tokens, prices and the spending limit. The scripted server counts 10 tokens in and 2 out."""

import pytest

import harness

PRICES = ["-M", "price_in=100", "-M", "price_out=500"]
EACH = (10 * 100 + 2 * 500) / 1e6


def summary(done):
    return harness.find_run(done.json["runs"][0]["id"]).summary


def test_a_run_records_its_tokens_and_their_cost(serve, evaluate):
    server = serve(lambda body: "Paris")
    unpriced = summary(evaluate(server.url, 5))
    assert (unpriced.tokens_in, unpriced.tokens_out, unpriced.cost) == (50, 10, None)
    assert summary(evaluate(server.url, 5, *PRICES)).cost == pytest.approx(5 * EACH)
    assert len(server.seen) == 5


def test_cost_is_unknown_where_a_server_counts_no_tokens(serve, chat, evaluate):
    found = summary(evaluate(serve(lambda body: {"choices": chat("Paris")["choices"]}).url, 2, *PRICES))
    assert (found.tokens_in, found.cost) == (None, None)


def test_a_dry_run_estimates_cost_and_sends_nothing(serve, tmp_path):
    server = serve(lambda body: "Paris")
    data = tmp_path / "long.csv"
    data.write_text("question,expected\n" + "abc " * 1000 + ",Paris\n")
    [found] = harness.preview(
        "short_qa",
        "openai:m",
        data=data,
        base_url=server.url,
        task_options={"max_tokens": 100},
        model_options={"price_in": 100, "price_out": 500},
    )
    assert found.max_cost == pytest.approx((1000 * 100 + 100 * 500) / 1e6, rel=0.05)
    assert server.seen == []


@pytest.mark.parametrize(("tokens_in", "limit"), [(10, 0.1), (5000, 5)])
def test_a_spending_limit_is_never_passed_and_the_run_resumes(serve, chat, evaluate, tokens_in, limit):
    server = serve(
        lambda body: chat("Paris") | {"usage": {"prompt_tokens": tokens_in, "completion_tokens": 2}}
    )
    each = (tokens_in * 100 + 2 * 500) / 1e6
    stopped = evaluate(server.url, 100, "-T", "max_tokens=4", *PRICES, "-M", f"max_cost={limit}")
    assert stopped.status == 1
    assert "spending limit" in stopped.err
    assert limit / 2 < len(server.seen) * each <= limit
    assert stopped.json["runs"][0]["failed"] == 100 - len(server.seen)

    assert evaluate(server.url, 100, "-T", "max_tokens=4", *PRICES).status == 0
    assert len(server.seen) == 100
