import errno
import json
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.store.ratings import ratings_path, read_ratings
from harness_plugins.judging.run_pair import find_run_pair
from harness_plugins.judging.session import Preference, RatingSession


def send(url, path, body=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=60)
    data = json.dumps({"tab": "one"} | body) if isinstance(body, dict) else body
    connection.request("POST" if data else "GET", path, data, {"X-Token": address.fragment, **headers})
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode(), str(reply.headers)


def post(url, path, **body):
    status, text, _ = send(url, path, body)
    assert status == 200, text
    return json.loads(text)


def prefer_good(url, rater, count=10**6):
    """Rates as someone who likes the word "good". Gives the cards that were dealt."""
    cards, view = [], post(url, "/next", rater=rater)
    while view["card"] and len(cards) < count:
        cards.append(card := view["card"])
        one, other = ("good" in answer["text"] for answer in card["answers"])
        choice = "tie" if one == other else "first" if one else "second"
        view = post(url, "/choose", rater=rater, ticket=card["ticket"], choice=choice)
    return cards


def test_several_raters_at_once_are_each_credited_to_the_right_run(runs):
    with harness.rate(*runs) as page, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: prefer_good(page.url, name), ["Ann", "Bo", "李明", "Di"]))
    contest = page.results()
    assert [(each.wins, each.ties, each.losses) for each in contest.raters] == [(9, 2, 1)] * 4
    assert [(each.agreed, each.kappa) for each in contest.agreements] == [(12, 1)] * 6


def test_items_are_shuffled_and_sides_are_drawn_anew_for_each_rater_and_each_start(two_runs):
    runs = two_runs([" poor"] * 60, ["good"] * 60)
    with harness.rate(*runs) as page:
        dealt = [prefer_good(page.url, name) for name in ("Ann", "Bo")]
    next(Path("runs/ratings").iterdir()).unlink()
    with harness.rate(*runs) as page:
        dealt.append(prefer_good(page.url, "Ann"))
    orders = {tuple(card["question"] for card in cards) for cards in dealt}
    assert len(orders) == 1 and orders != {tuple(f"Question {n}?" for n in range(60))}
    sides = {tuple(card["answers"][0]["text"] for card in cards) for cards in dealt}
    assert len(sides) == 3 and all(set(each) == {"poor", "good"} for each in sides)
    first = sum(card["answers"][0]["text"] == "good" for card in dealt[2])
    assert page.results().raters[0].first_won.value == pytest.approx(first / 60)


def test_nothing_that_is_sent_names_a_model_or_a_run(runs):
    with harness.rate(*runs) as page:
        sent = [send(page.url, path) for path in ("/", "/page.js", "/page.css", "/runs", "/../zephyr.jsonl")]
        cards = prefer_good(page.url, "Ann")
        last = {"rater": "Ann", "ticket": cards[-1]["ticket"]}
        sent += [send(page.url, path, last) for path in ("/next", "/undo", "/choose")]
    assert [status for status, *_ in sent] == [200, 200, 200, 404, 404, 200, 200, 400]
    everything = repr([page.url, sent, cards])
    assert not [name for name in ("zephyr", "mistral", *(run[:8] for run in runs)) if name in everything]
    assert set(cards[0]) == {"ticket", "before", "question", "after", "answer_start", "expected", "answers"}


def test_a_post_from_another_site_or_without_the_token_rates_nothing(runs):
    with harness.rate(*runs) as page:
        ticket = post(page.url, "/next", rater="Ann")["card"]["ticket"]
        rating = {"rater": "Ann", "ticket": ticket, "choice": "tie"}
        wrong = [{"X-Token": ""}, {"X-Token": "é"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}]
        wrong.append({"Host": "other.example", "Origin": "http://other.example"})
        assert [send(page.url, "/choose", rating, **headers)[0] for headers in wrong] == [403] * 5
        assert send(page.url, "/", Host="localhost.other.example")[0] == 403
        bad = [b"{", b"\xff", rating | {"choice": "a"}, rating | {"ticket": "x"}, rating | {"rater": " "}]
        bad.append(b'{"x":' + b"[" * 4000)
        assert [send(page.url, "/choose", body)[0] for body in bad] == [400] * 6
        assert send(page.url, "/choose", rating | {"rater": "x" * 5000})[0] == 413
    assert page.url.startswith("http://127.0.0.1:") and not page.results().raters


def test_a_rater_resumes_and_can_undo_after_a_restart_with_the_runs_named_the_other_way(runs):
    with harness.rate(*runs) as page:
        last = prefer_good(page.url, "Ann", 5)[-1]
    with harness.rate(*reversed(runs)) as page:
        ticket = post(page.url, "/next", rater=" ann")["last"]["ticket"]
        view = post(page.url, "/undo", rater=" ann", ticket=ticket)
        assert (view["done"], view["card"]["question"]) == (4, last["question"])
        assert page.results().raters[0].n == 4
        assert len(prefer_good(page.url, "ann")) == 8
    assert [(each.wins, each.losses) for each in harness.agreement(*runs).raters] == [(9, 1)]


def test_a_pair_whose_answer_changed_is_dealt_again(runs, change_output):
    with harness.rate(*runs, limit=3) as page:
        assert len(prefer_good(page.url, "Ann")) == 3
    change_output(runs[0], "q1")
    with harness.rate(*runs, limit=3) as page:
        assert [card["question"] for card in prefer_good(page.url, "Ann")] == ["Question 1?"]
    assert [(each.n, each.stale) for each in page.results().raters] == [(3, 0)]


def test_a_rating_that_cannot_be_saved_is_not_called_done(runs, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("harness_plugins.judging.session.add_ratings", full)
    with harness.rate(*runs) as page:
        ticket = post(page.url, "/next", rater="Ann")["card"]["ticket"]
        status, text, _ = send(page.url, "/choose", {"rater": "Ann", "ticket": ticket, "choice": "tie"})
        assert (status, "Not saved" in text, post(page.url, "/next", rater="Ann")["done"]) == (507, True, 0)


def test_a_rating_is_synced_to_disk_before_it_is_called_saved(runs, monkeypatch):
    def failing(_):
        raise OSError(errno.EIO, "Input/output error")

    with harness.rate(*runs) as page:
        ticket = post(page.url, "/next", rater="Ann")["card"]["ticket"]
        monkeypatch.setattr("os.fsync", failing)
        status, text, _ = send(page.url, "/choose", {"rater": "Ann", "ticket": ticket, "choice": "tie"})
    assert (status, "Not saved" in text) == (507, True)


def test_a_request_that_arrives_after_a_later_one_changes_nothing(runs):
    with harness.rate(*runs) as page:
        vote = {"rater": "Ann", "ticket": post(page.url, "/next", rater="Ann")["card"]["ticket"]}
        post(page.url, "/choose", **vote, choice="tie", sent=2)
        assert send(page.url, "/choose", vote | {"choice": "first", "sent": 1})[0] == 400
    assert [(each.n, each.ties) for each in page.results().raters] == [(1, 1)]


@given(st.lists(st.tuples(st.sampled_from(["first", "tie", None]), st.integers(1, 3)), max_size=8))
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_repeating_any_vote_or_undo_changes_nothing(runs, steps):
    shutil.rmtree("runs/ratings", ignore_errors=True)
    session = RatingSession(Preference(find_run_pair(*runs, "runs"), None), "")
    view, standing = session.view("Ann", "tab"), 0
    for choice, times in steps:
        if choice or view.last:
            ticket = (view.card if choice else view.last).ticket
            for _ in range(times):
                view = (
                    session.choose("Ann", "tab", ticket, choice)
                    if choice
                    else session.undo("Ann", "tab", ticket)
                )
            standing += 1 if choice else -1
    assert view.done == standing == len(read_ratings(ratings_path("runs", *runs)))


def test_a_port_in_use_is_named(cli, runs):
    with harness.rate(*runs) as page:
        done = cli("rate", *runs, "--port", urlsplit(page.url).port)
    assert (done.status, "another with --port" in done.err) == (2, True)


def test_kills_at_seeded_moments_lose_no_rating_and_ctrl_c_prints_the_results(runs):
    def start():
        command = [sys.executable, "-m", "harness", "rate", *runs]
        # A test run in the background hands down an ignored Ctrl-C.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        signal.signal(signal.SIGINT, before)
        return server, server.stdout.readline().strip()

    done = 0
    for count in random.Random(1).sample(range(1, 6), 2):
        server, url = start()
        with server:
            try:
                done += len(prefer_good(url, "Ann", count))
            finally:
                server.kill()
        with next(Path("runs/ratings").iterdir()).open("a") as log:
            log.write('{"a": "a line cut sho')
        assert harness.agreement(*runs).raters[0].n == done
    server, url = start()
    try:
        assert len(prefer_good(url, "Ann")) == 12 - done
    finally:
        server.send_signal(signal.SIGINT)
    assert "75.0%" in server.communicate()[0] and server.returncode == 0
