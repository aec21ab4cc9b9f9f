"""`harness rate RUN`: people mark a sample of one run's answers right or wrong."""

import json
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

import harness
from harness.store.ratings import human_labels


def label_all(url):
    """Marks every answer right, and gives what the browser was told."""
    address, token = url.split("#")

    def post(action, **body):
        data = json.dumps({"rater": "Ann", "tab": "one", **body}).encode()
        with urlopen(Request(address + action, data, {"X-Token": token})) as reply:
            return json.load(reply)

    views = [post("next")]
    while card := views[-1]["card"]:
        views.append(post("choose", ticket=card["ticket"], choice="right"))
    return views


def test_the_sample_is_spread_over_the_run_and_is_the_same_for_two_runs_of_a_task(two_runs):
    runs = two_runs(["yes"] * 200, ["no"] * 200)
    for run, limit in zip(runs, (20, 40), strict=True):
        with harness.rate(run, limit=limit) as page:
            label_all(page.url)
    small, large = (human_labels(harness.find_run(run)).keys() for run in runs)
    assert (len(small), len(large), small < large) == (20, 40, True)
    assert {int(name[1:]) // 50 for name in large} == {0, 1, 2, 3}


def test_the_browser_is_told_the_same_whatever_the_grade(two_runs):
    run, _ = two_runs(["yes"], ["x"])
    seen = []
    for correct in (True, False):
        harness.correct(run, "q0", correct)
        with harness.rate(run) as page:
            view = label_all(page.url)[0]
        seen.append(view | {"card": view["card"] | {"ticket": ""}})
        Path("runs", run, "labels.jsonl").unlink()
    assert seen[0] == seen[1]


def test_imported_labels_give_the_graders_agreement_until_an_answer_changes(cli, two_runs, change_output):
    run, _ = two_runs(["yes", "yes", "no", "no"], ["x"] * 4)
    assert "Nobody has labelled" in cli("rate", run, "--report").out
    Path("labels.csv").write_text("id,correct\nq0,TRUE\nq1,right\nq2,对\nq3,0\n", encoding="utf-8")
    found = cli("rate", run, "--import", "labels.csv", "--json").json
    assert (found["labels"], found["agreement"]["value"], found["kappa"]) == (4, 0.75, 0.5)
    assert "75.0%" in cli("rate", run, "--report").out
    change_output(run, "q2")
    assert human_labels(harness.find_run(run)) == {"q0": 1, "q1": 1, "q3": 0}


@pytest.mark.parametrize(
    ("rows", "message"),
    [("q0,maybe", "right or wrong"), ("q9,right", 'the id "q9"'), ("q0,right\nq0,wrong", "two verdicts")],
)
def test_a_faulty_table_of_labels_is_named_and_nothing_is_stored(cli, two_runs, rows, message):
    run, _ = two_runs(["yes"], ["x"])
    Path("labels.csv").write_text(f"id,correct\n{rows}\n")
    done = cli("rate", run, "--import", "labels.csv")
    assert (done.status, message in done.err, human_labels(harness.find_run(run))) == (2, True, {})


def test_labels_of_a_later_format_ask_for_an_upgrade(cli, two_runs):
    run, _ = two_runs(["yes"], ["x"])
    Path("runs", run, "labels.jsonl").write_text('{"format": 2}\n')
    assert "later release" in cli("rate", run, "--report").err


def test_a_run_that_labels_cannot_correct_is_refused_with_advice_that_works(cli, two_runs):
    run, _ = two_runs(["yes"], ["x"])
    cli("rescore", run, "-T", "scorers=overlap", "-T", "primary=bleu4")
    refused = cli("rate", run, "--report")
    assert refused.status == 2
    assert cli(*refused.err.split("`")[1].split()[1:]).status == 0
    assert cli("rate", run, "--report").status == 0
