import functools
import re
import shutil
from dataclasses import replace

import pytest
from scipy.stats import binomtest

import harness
from harness import Metric, Profile


def test_a_rank_is_shared_exactly_where_mcnemar_finds_no_difference(store, build, right):
    assert binomtest(0, 5).pvalue > 0.05 > binomtest(0, 6).pvalue
    for name, count in {"best": 30, "five-behind": 25, "six-behind": 24, "last": 5}.items():
        store(name, right(count))
    assert build().ranks == {"best": 1, "five-behind": 1, "six-behind": 2, "last": 4}


@pytest.mark.parametrize(
    ("better", "ranks"), [("lower", [1, 2]), ("higher", [2, 1]), ("neither", [None, None])]
)
def test_ranks_follow_the_metrics_direction(store, build, better, ranks):
    metric = Metric("bits", better=better, bounds=(0, None))
    store("low", [1 + n / 100 for n in range(20)], metric=metric)
    store("high", [2 + n / 90 for n in range(20)], metric=metric)
    assert build().ranks == dict(zip(["low", "high"], ranks, strict=True))


def test_runs_that_are_not_whole_are_shown_and_take_no_rank_from_others(store, build, right):
    store("whole", right(10))
    store("one-failure", [*right(39, 39), None])
    store("all-failed", [None] * 40)
    (store("killed", right(40)).folder / "summary.json").unlink()
    (store("imported", right(40)).folder / "items.jsonl").write_text("")
    found = {model: (task, each["state"], each["rank"]) for (model, task), each in build().results.items()}
    assert found == {
        "whole": ("quiz", "complete", 1),
        "one-failure": ("quiz", "incomplete", None),
        "all-failed": ("quiz", "incomplete", None),
        "killed": ("quiz", "unfinished", None),
        "imported": ("quiz", "imported", None),
    }


def test_other_items_or_another_method_make_another_column(store, build, right):
    store("a", right(40), method="reply")
    store("b", right(0), method="likelihood")
    store("a", right(0, 10), method="reply")
    assert {key: each["rank"] for key, each in build().results.items()} == {
        ("a", "quiz (40 items, by reply)"): 1,
        ("b", "quiz (40 items, by likelihood)"): 1,
        ("a", "quiz (10 items, by reply)"): 1,
    }


def test_perplexities_per_token_are_ranked_only_within_one_tokenizer(store, build):
    metric = Metric("perplexity", "lower", "perplexity", bounds=(1, None))
    for name, nats, tokens in (("a", 10, 5), ("b", 20, 5), ("other-tokens", 30, 50)):
        store(
            name,
            [1] * 12,
            metric=metric,
            item=lambda n, x=nats, t=tokens: {"stats": {"perplexity": [x + n, t]}},
        )
    assert build().ranks == {"a": 1, "b": 2, "other-tokens": 1}


def test_namesakes_are_told_apart_by_what_differs(store, build, right):
    store("m", right(1), weights="1", profile=Profile({"dtype": "float32", "api": "chat"}))
    store("m", right(2), weights="2", profile=Profile({"dtype": "bfloat16", "api": "chat"}))
    store("n", right(3))
    store("n", right(4), options={"temperature": 0.7})
    store("n", right(5), additions={"rag": {"corpus": "sermons", "passages": 4}})
    store("n", right(6), additions={"rag": {"corpus": "sermons", "passages": 2}})
    assert set(build().ranks) == {
        "m (dtype=float32)",
        "m (dtype=bfloat16)",
        "n",
        "n (temperature=0.7)",
        "n (with rag, rag.passages=4)",
        "n (with rag, rag.passages=2)",
    }


def test_rows_and_columns_from_an_earlier_release_are_named_by_it(store, build, right):
    store("m", right(1), weights="old", origin="harness 1.0", rules="old")
    settings = Profile({"api": "chat"}, revision="0123456789")
    store("m", right(2), weights="new", origin="harness 2.0", profile=settings)
    assert set(build().results) == {
        ("m (run with harness 1.0)", "quiz (scored with harness 1.0)"),
        ("m", "quiz (scored with harness 2.0)"),
    }


def test_other_weights_at_one_path_never_share_a_row(store, build, right):
    store("out/final", right(1), task="one", weights="before")
    store("out/final", right(2), task="two", weights="after")
    assert len(build().ranks) == 2


def test_merged_folders_show_a_rerun_once_and_prefer_the_complete_one(store, build, right, tmp_path):
    store("a", right(30))
    store("a", [None, *right(5, 39)], folder="elsewhere")
    store("b", right(3), folder="elsewhere")
    shutil.copytree(tmp_path / "runs", tmp_path / "copy")
    site = build(["runs", "elsewhere", "copy", "runs"])
    assert site.ranks == {"a": 1, "b": 2}
    assert site.results["a", "quiz"]["metrics"]["accuracy"]["value"] == 0.75


def test_an_answers_file_keeps_its_row_across_limits_scorers_and_edits(table, capitals, build, tmp_path):
    def evaluate(outputs, **options):
        answers = table("mine.csv", output=outputs)
        return harness.evaluate(
            "short_qa", f"answers:{answers}", data=capitals, runs=tmp_path / "runs", **options
        )

    [first] = evaluate(["Paris", "Oslo", "Oslo", "Oslo"])
    evaluate(["Paris", "Rome", "北京", "Oslo"])
    evaluate(["Paris", "Rome", "北京", "Oslo"], task_options={"scorers": "jaccard"})
    evaluate(["Paris", "Rome", "北京", "Oslo"], first=2)
    assert {key: each["metrics"]["accuracy"]["value"] for key, each in build().results.items()} == {
        ("answers:mine.csv", "short_qa (capitals.csv, 4 items)"): 0.75,
        ("answers:mine.csv", "short_qa (capitals.csv, 2 items)"): 1,
        (f"answers:mine.csv (earlier run={first.id[:10]})", "short_qa (capitals.csv, 4 items)"): 0.25,
    }


@pytest.mark.parametrize("name", ["manifest.json", "summary.json", "items.jsonl"])
def test_a_damaged_run_is_named_and_the_rest_are_published(store, right, cli, name):
    store("good", right(3))
    path = store("bad", right(4)).folder / name
    path.write_bytes(path.read_bytes()[:100])
    done = cli("leaderboard", "--json")
    assert (done.status, done.json["site"]["runs"]) == (0, 1)
    assert path.parent.name in done.err


def test_a_run_with_only_failures_makes_a_site_by_itself(store, build):
    run = store("m", [None] * 3)
    run.save_scores(run.manifest, run.items(), replace(run.summary, definitions=[], groups={}))
    assert build().ranks == {"m": None}


def test_paths_with_one_last_name_get_the_shortest_names_that_differ(store, build, right):
    for spec in ("/m/base/final", "/m/tuned/final", "/m/x/out/last", "/m/y/out/last", "/m/alone"):
        store(spec, right(1))
    assert set(build().ranks) == {"base/final", "tuned/final", "x/out/last", "y/out/last", "alone"}


def test_one_model_is_one_row_under_any_name_and_at_any_path(store, build, right):
    store("/out/sft", right(1), task="one", weights="same", name="Round 1")
    store("/copied/elsewhere", right(1), task="three", weights="same")
    store("/out/sft", right(2), task="two", weights="same")
    assert set(build().results) == {("Round 1", task) for task in ("one", "two", "three")}


def test_saved_answers_are_one_row_by_their_file_or_by_their_given_name(table, capitals, build, tmp_path):
    for folder, last in (("base", "Oslo"), ("tuned", "Lima")):
        table(f"{folder}/cloze.csv", output=["Paris", "Rome", "北京", last])
    evaluate = functools.partial(harness.evaluate, "short_qa", data=capitals, runs=tmp_path / "runs")
    evaluate([f"answers:{tmp_path}/base/cloze.csv", f"answers:{tmp_path}/tuned/cloze.csv"])
    assert set(build().ranks) == {"answers:base/cloze.csv", "answers:tuned/cloze.csv"}
    evaluate(harness.Contestant(f"answers:{tmp_path}/tuned/../tuned/cloze.csv", name="Tuned"))
    other = table("two.csv", output=["Paris", "Rome"])
    evaluate(harness.Contestant(f"answers:{other}", name="Tuned"), first=2)
    assert sorted(model for model, _ in build().results) == ["Tuned", "Tuned", "answers:cloze.csv"]


def test_a_base_is_found_by_its_weights_and_never_by_a_path_that_now_holds_others(store, build, right):
    store("/moved/original", right(10), profile=Profile(weights="w1"))
    store("/models/base", right(39), profile=Profile(weights="w2"))
    store("/out/lora", right(30), profile=Profile(base="/models/base", weights="w3", base_weights="w1"))
    assert "25.0% → 75.0%" in min(build().folder.glob("model-lora*")).read_text()


def test_a_function_keeps_its_row_over_evaluations(capitals, build, tmp_path):
    def my_app(question):
        return "Paris"

    for first in (2, 3):
        harness.evaluate("short_qa", my_app, data=capitals, first=first, runs=tmp_path / "runs")
    assert [model for model, _ in build().results] == ["my_app"] * 2


def test_ranks_that_rest_on_human_labels_stand_beside_the_corrected_scores(store, build, right, table):
    labels = table("labels.csv", id=[f"q{n}" for n in range(40)], correct=right(20))
    for name, count in (("flattered", 36), ("slighted", 8)):
        harness.import_ratings(labels, store(name, right(count)))
    site = build()
    assert site.ranks == {"flattered": 1, "slighted": 1}
    for name in ("index.html", "downloads/results.md"):
        assert len(re.findall(r"by human labels:? 50.0%", (site.folder / name).read_text())) == 2
