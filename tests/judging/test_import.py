import csv
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import harness
from harness.comparison import contests
from harness.statistics.preferences import Choice, agreement, majority, opinion


def table(text, name="ratings.csv"):
    Path(name).write_text(text.replace(" ", "\n"), encoding="utf-8")
    return name


def test_the_papers_raters_agree_on_25_28_and_23_of_50(cli, public_data):
    path = public_data / "askhistorians" / "human_ratings.csv"
    found = cli("rate", "--import", path, "--json").json
    assert [(each["agreed"], each["n"]) for each in found["agreements"]] == [(25, 50), (28, 50), (23, 50)]
    rows = sorted(csv.DictReader(path.read_text().splitlines()), key=lambda row: row["id"])
    said = [[row["winner"] for row in rows if row["rater"] == f"rater{n}"] for n in (1, 2, 3)]
    kappas = [cohen_kappa_score(*couple) for couple in combinations(said, 2)]
    assert [each["kappa"] for each in found["agreements"]] == pytest.approx(kappas)
    assert (found["b"], found["raters"][0]["wins"]) == ("tuned", said[0].count("tuned"))
    assert "28 of 50" in cli("rate", "--import", path).out
    assert [rater.n for rater in contests("runs")[0].raters] == [50, 50, 50]


def rater(winners):
    return opinion("", [Choice(str(n), winner) for n, winner in enumerate(winners)], {})


@given(st.lists(st.tuples(*[st.sampled_from(["a", "b", "tie"])] * 2), min_size=1, max_size=12))
def test_kappa_is_scikit_learns_or_undefined(verdicts):
    one, other = zip(*verdicts, strict=True)
    expected = pytest.approx(cohen_kappa_score(one, other)) if len({*one, *other}) > 1 else None
    assert agreement(rater(one), rater(other)).kappa == expected


def test_the_majority_is_a_tie_where_no_verdict_leads():
    raters = [rater(["a", "a", "a", "b"]), rater(["a", "b", "b"]), rater(["b", "tie"])]
    assert [choice.winner for choice in majority(raters)] == ["a", "tie", "tie", "b"]


def test_imported_ratings_of_runs_are_set_beside_the_judge(cli, runs, umpire):
    harness.judge(*runs, "umpire:truth")
    path = table("Item,Annotator,Preference q0,Ann,Tuned q1,ann,base. q9,Ann,ｂａｓｅ q10,Ann,Draw q2,Ann,")
    done = cli("rate", *runs, "--import", path, "--sides", "base", "tuned", "--json")
    [found] = done.json["agreements"]
    assert (found["one"], found["other"], found["agreed"], found["n"]) == ("Ann", "umpire:truth", 3, 4)
    assert found["kappa"] == pytest.approx(cohen_kappa_score(list("baat"), list("bbat")))
    assert "no winner are left out: 1" in done.err
    assert "3 of 4" in cli("judge", *runs, "--judge", "umpire:truth").out


def test_a_winner_may_be_a_letter_a_run_or_a_model_in_either_order_of_the_runs(runs):
    harness.import_ratings(table(f"id,winner q0,B q1,{runs[1]} q2,answers:mistral.jsonl", "li.csv"), *runs)
    harness.import_ratings(table("id,winner q3,A q0,B"), *reversed(runs), rater="LI")
    [found] = harness.agreement(*runs).raters
    assert found.winners == {"q0": "a", "q1": "b", "q2": "b", "q3": "b"}


def test_ratings_of_answers_that_changed_since_are_not_counted(cli, runs, change_output):
    cli("rate", *runs, "--import", table("id,winner q0,a q1,b"))
    change_output(runs[0], "q1")
    [found] = cli("rate", *runs, "--json").json["raters"]
    assert (found["winners"], found["stale"]) == ({"q0": "a"}, 1)
    assert "1 on changed answers" in cli("rate", *runs, "--report").out


@pytest.mark.parametrize(
    ("text", "with_runs", "message"),
    [
        ("id,winner q0,a q77,b", True, 'row 3 has the id "q77"'),
        ("id,winner q0,a q1,tuned", True, "--sides"),
        ("id,winner q0,a q0,b", True, "two verdicts"),
        ("id,rater,winner q0,Ann,a q1,,b", True, 'nothing under "rater"'),
        ("rater,winner Ann,a", True, "no id column"),
        ("id,winner 1,base 2,base 3,tuned 4,tuned 5,tunde", False, 'Did you mean "tuned"'),
        ("id,winner 1,base 2,tie", False, "don't name two sides"),
        ("id,winner 1,", False, "no winner"),
    ],
)
def test_a_table_with_a_fault_is_named_and_nothing_is_imported(cli, runs, text, with_runs, message):
    done = cli("rate", *(runs if with_runs else ()), "--import", table(text))
    assert (done.status, message in done.err, contests("runs")) == (2, True, []), done.err


def test_a_table_of_too_many_raters_is_refused_and_nothing_is_stored(cli):
    Path("r.csv").write_text("id,rater,winner\n" + "".join(f"q,r{n},{'xy'[n % 2]}\n" for n in range(1001)))
    assert "limit of 1,000 raters" in cli("rate", "--import", "r.csv").err
    assert not Path("runs/ratings").exists()
