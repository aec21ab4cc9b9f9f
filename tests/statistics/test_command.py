"""`harness compare` on runs that `harness eval` made, and on stored runs with chosen differences."""

import json
from dataclasses import replace

import pytest

import harness
from harness.cli.main import main
from harness.comparison import comparable_key
from harness.metrics import Metric
from harness.store.records import ScorerRecord

SCORES = [0, 1] * 10


@pytest.fixture
def evaluated(tmp_path, monkeypatch):
    """A run of 20 questions in which the first `right` answers are right."""
    monkeypatch.chdir(tmp_path)

    def make(right, *, wrong="no idea", first_year=1900, **options):
        rows = [
            {"id": f"q{n}", "question": f"When was war {n}?", "expected": str(first_year + n)}
            for n in range(20)
        ]
        outputs = [{"id": f"q{n}", "output": str(1900 + n) if n < right else wrong} for n in range(20)]
        for name, table in (("questions", rows), (f"right{right}", outputs)):
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, table)))
        return harness.evaluate("short_qa", f"answers:right{right}.jsonl", data="questions.jsonl", **options)[
            0
        ]

    return make


@pytest.fixture
def command(capsys, tmp_path):
    def run(*arguments):
        capsys.readouterr()
        status = main(["compare", *arguments, "--runs", str(tmp_path / "runs")])
        return status, *capsys.readouterr()

    return run


def test_json_gives_b_against_a_with_the_primary_metric_first(evaluated, command):
    a, b = evaluated(5), evaluated(13)
    status, out, _ = command(a.id[:8], str(b.folder), "--json")
    first = json.loads(out)["comparisons"][0]
    assert (status, first["a"], first["b"]) == (0, a.id, b.id)
    assert (first["metric"], first["test"], first["verdict"]) == ("accuracy", "mcnemar", "better")
    assert (first["difference"], first["p"]) == pytest.approx((0.4, 2 / 2**8))
    assert 0 < first["low"] < 0.4 < first["high"]
    assert set(first["gained"]) == {f"q{n}" for n in range(5, 13)}
    assert harness.compare([a, b]) == harness.compare(a.id, b.id)


def test_lost_items_are_shown_with_both_outputs_as_plain_text(evaluated, command):
    _, out, _ = command(evaluated(6).id, evaluated(5, wrong="[red]who\x1b[2J").id)
    assert "Lost on accuracy: 1 of 20 items" in out
    assert "right6.jsonl (1): 1905" in out
    assert "right5.jsonl (0): [red]who\\x1b[2J" in out
    assert "on short_qa (questions.jsonl) is unclear: accuracy" in out
    assert "more items" in out


@pytest.mark.parametrize(("right", "status"), [(4, 3), (8, 0), (18, 0)])
def test_fail_if_worse_exits_with_3_only_on_a_clear_loss(evaluated, command, right, status):
    assert command(evaluated(10).id, evaluated(right).id, "--fail-if-worse")[0] == status


def test_another_metric_can_decide(evaluated, command):
    runs = evaluated(10).id, evaluated(9, wrong="").id
    assert command(*runs, "--fail-if-worse")[0] == 0
    assert command(*runs, "--fail-if-worse", "--metric", "no_answer")[0] == 3
    status, _, err = command(*runs, "--metric", "acuracy")
    assert status == 2
    assert 'Did you mean "accuracy"' in err


def test_several_verdicts_share_one_table(evaluated, command):
    _, out, _ = command(evaluated(10).id, evaluated(18).id, evaluated(9).id)
    rows = [line.split() for line in out.splitlines() if line.startswith("short_qa")]
    assert [(row[2], row[-1]) for row in rows] == [
        ("answers:right18.jsonl", "better"),
        ("answers:right9.jsonl", "unclear"),
    ]


def test_eval_with_several_models_ends_with_the_verdict(evaluated, capsys):
    evaluated(5), evaluated(13)
    models = ["answers:right5.jsonl", "answers:right13.jsonl"]
    assert main(["eval", "--task", "short_qa", "--data", "questions.jsonl", "--model", *models]) == 0
    assert f"\n{models[1]} is better than {models[0]} on short_qa (questions" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"limit": 10}, "numbers of items (20 and 10)"),
        ({"first_year": 1800}, "expected answers differ on 20"),
    ],
)
def test_runs_on_other_items_are_refused_with_the_difference_named(evaluated, command, options, named):
    a, b = evaluated(5), evaluated(6, **options)
    status, out, err = command(a.id, b.id, "--json")
    assert (status, out) == (2, "")
    assert named in err
    assert comparable_key(a) != comparable_key(b)


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"method": "likelihood"}, "methods differ"),
        (
            {"scorers": [ScorerRecord("scorer", {"strict": True}, "new", ["m"])]},
            "strict is unset in a and true in b",
        ),
        ({"scorers": [ScorerRecord("rival", {}, "new", ["m"])]}, "m comes from different scorers"),
    ],
)
def test_runs_scored_otherwise_are_refused_with_the_difference_named(stored, command, other, named):
    a, b = stored("a", SCORES), stored("b", SCORES, **other)
    status, _, err = command("a", "b")
    assert status == 2
    assert named in err
    assert comparable_key(a) != comparable_key(b)


def test_a_refusal_names_rescore_after_an_edit_and_first_for_an_old_limit(evaluated, command):
    a, edited, sampled = evaluated(5), evaluated(6, first_year=1800), evaluated(7, limit=8)
    assert "harness rescore" in command(a.id, edited.id)[2]
    assert "harness rescore" not in command(a.id, sampled.id)[2]
    a.save_manifest(replace(a.manifest, format=1, task=replace(a.manifest.task, options={"limit": 20})))
    assert "--first 20" in command(a.id, sampled.id)[2]


def test_a_scorer_that_only_one_run_has_is_no_obstacle(stored):
    scorers = [ScorerRecord("extra", {}, "x", ["other"]), ScorerRecord("scorer", {}, "same", ["m"])]
    a, b = stored("a", SCORES), stored("b", SCORES, scorers=scorers)
    assert [each.metric for each in harness.compare(a, b)] == ["m"]
    assert comparable_key(a) == comparable_key(b)


def test_other_prompt_styles_and_shots_are_said_beside_the_verdict(stored, command):
    stored("a", SCORES, style="raw")
    b = stored("b", SCORES, style="chat")
    b.save_manifest(replace(b.manifest, task=replace(b.manifest.task, shots=5)))
    status, out, _ = command("a", "b")
    assert status == 0
    assert "prompt style differs: raw in a, chat in b" in out
    assert "number of shots differs: 0 in a, 5 in b" in out


def test_unfinished_runs_and_those_in_which_all_items_failed_get_no_verdict(stored, command):
    stored("a", SCORES)
    b = stored("b", SCORES)
    b.save_scores(b.manifest, b.items(), replace(b.summary, failed=20))
    status, _, err = command("a", "b")
    assert status == 2
    assert "All 20 items of run b failed" in err
    (b.folder / "summary.json").unlink()
    assert "not finished" in command("b", "a")[2]


def test_a_check_that_could_never_fail_is_refused(stored, command):
    for name in "ab":
        stored(name, SCORES, Metric("m", better="neither"))
    assert command("a", "b")[0] == 0
    assert command("a", "b", "--fail-if-worse")[0] == 2


def test_perplexities_per_token_of_different_tokenizers_are_not_compared(stored, command):
    metric = Metric("m", better="lower", formula="perplexity", bounds=(1, None))
    stored("a", [[30 + n, 10] for n in range(20)], metric)
    stored("b", [[30 + n, 20] for n in range(20)], metric)
    status, _, err = command("a", "b")
    assert status == 2
    assert "different tokens" in err


def test_one_run_is_not_enough(stored, command):
    stored("a", SCORES)
    status, _, err = command("a")
    assert status == 2
    assert "at least two runs" in err


def test_two_items_are_not_said_to_show_a_difference_that_they_just_missed(evaluated, capsys):
    runs = [evaluated(right, first=2) for right in (0, 2)]
    assert main(["compare", *(run.id for run in runs)]) == 0
    assert "too few to show any difference reliably" in capsys.readouterr().out
