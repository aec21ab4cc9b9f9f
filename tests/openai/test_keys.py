"""The key opens the server, and goes nowhere else."""

import base64
import json
import logging
from urllib.parse import quote

import pytest

from harness import InputError, open_model
from harness_adapters.openai.endpoint import Endpoint

KEY = "Zq8/x+0123456789abcdefSECRET"
PLAIN = "Zq8x0123456789abcdefSECRET"
PLACES = {
    "environment": "http://{host}/v1",
    "password": f"http://me:{quote(KEY, safe='')}@{{host}}/v1",
    "query": f"http://{{host}}/v1?api-version=1&k={quote(KEY, safe='')}",
    "path": f"http://{{host}}/{PLAIN}/v1",
}


@pytest.mark.parametrize("status", [200, 400, 401])
@pytest.mark.parametrize("place", PLACES)
def test_the_key_reaches_no_file_log_or_message(
    serve, evaluate, tmp_path, monkeypatch, caplog, place, status
):
    def repeat_everything(body):
        request = server.seen[-1]
        said = f"{request.url} {request.headers['Authorization']} {PLAIN if place == 'path' else KEY}"
        return "Paris" if status == 400 and len(server.seen) == 1 else (status, "." * 370 + said + " " + said)

    if place == "environment":
        monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    for logger in ("openai", "httpx2", "harness"):
        caplog.set_level(logging.DEBUG, logger)
    server = serve(repeat_everything)
    done = evaluate(PLACES[place].format(host=server.host), 3)

    login = base64.b64encode(f"me:{KEY}".encode()).decode()
    sent = {
        "environment": f"/v1/chat/completions Bearer {KEY}",
        "password": f"/v1/chat/completions Basic {login}",
        "query": "/v1/chat/completions?api-version=1&k=Zq8",
        "path": f"/{PLAIN}/v1/chat/completions",
    }
    assert f"{server.seen[0].url} {server.seen[0].headers['Authorization']}".startswith(sent[place])
    assert done.status == {200: 0, 400: 1, 401: 2}[status]
    files = [f"{path} {path.read_text()}" for path in tmp_path.rglob("*") if path.is_file()]
    everything = " ".join([done.out, done.err, caplog.text, *files])
    assert [part for part in ("Zq8", "SECRET", login[:12]) if part in everything] == []


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize(
    "extra",
    [
        {"api_key": KEY},
        {"user": PLAIN},
        {"provider": {"headers": {"Authorization": f"Bearer {KEY}"}}},
        {"fallbacks": [{"model": "other", "type": PLAIN, "x-portkey": "Zq8short-SECRET"}]},
    ],
)
def test_a_key_in_extra_is_sent_and_reaches_no_file_or_site(serve, evaluate, cli, tmp_path, extra, status):
    server = serve(lambda body: (status, f"Paris {json.dumps(extra)}"))
    done = evaluate(server.url, 2, "-M", f"extra={json.dumps(extra | {'reasoning_effort': 'low'})}")
    assert extra.items() <= server.seen[0].body.items()
    assert cli("leaderboard", "--out", "site").status == 0 or status == 400
    stored = " ".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert "Zq8" not in stored + done.out + done.err
    assert '"low"' in stored


def test_a_key_quoted_in_part_is_hidden():
    endpoint = Endpoint.read("http://127.0.0.1:1/v1", "OPENAI_API_KEY")
    assert endpoint.redact_message("Incorrect key: sk-proj-ab****wxyz") == "Incorrect key: [hidden]"


def test_a_stand_in_for_a_key_does_not_change_answers(serve, evaluate, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "Paris")
    assert evaluate(serve(lambda body: "Paris").url, 1).json["runs"][0]["metrics"]["accuracy"]["value"] == 1


def test_identity_follows_the_endpoint_and_not_the_credentials(monkeypatch):
    def identity(url, **options):
        return open_model("openai:m", base_url=f"http://{url}", **options).identity()

    first = identity("127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_API_KEY", PLAIN)
    for url in ("me:pass@127.0.0.1:1/v1/", "127.0.0.1:1/v1?api_key=abc", "127.0.0.1:1/v1/chat/completions"):
        assert identity(url, concurrency=2, price_in=1, price_out=1) == first
    for url in ("127.0.0.1:2/v1", "127.0.0.1:1/other/v1", "127.0.0.1:1/v1?deployment=b"):
        assert identity(url) != first
    for options in ({"api": "completions"}, {"method": "reply"}, {"extra": {"reasoning_effort": "low"}}):
        assert identity("127.0.0.1:1/v1", **options) != first


def test_another_variable_can_hold_the_key(serve, evaluate, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    monkeypatch.setenv("MY_KEY", "mine")
    server = serve(lambda body: "Paris")
    evaluate(server.url, 1, "-M", "key_env=MY_KEY")
    assert server.seen[0].headers["Authorization"] == "Bearer mine"


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": f"127.0.0.1:1/v1?key={PLAIN}"},
        {"base_url": f"http://me:{KEY}@127.0.0.1:1/v1"},
        {"base_url": ""},
        {"key_env": PLAIN},
        {"price_in": 1},
        {"price_in": -1, "price_out": 1},
        {"max_cost": 1},
        {"concurrency": 0},
        {"timeout": "nan"},
        {"method": "likelihood"},
        {"extra": {"stream": True}},
    ],
)
def test_bad_options_are_refused_without_repeating_a_key(options):
    with pytest.raises(InputError) as refusal:
        open_model("openai:m", **{"base_url": "http://127.0.0.1:1/v1"} | options)
    assert "Zq8" not in str(refusal.value)
