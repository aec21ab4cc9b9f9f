"""`format_1` holds runs as the first release stored them. Later ones must open them, so never remake them."""

import shutil
from pathlib import Path

import pytest
from scipy.stats import binomtest

import harness


@pytest.fixture
def runs(cli):
    """Of five items the first run has one right and one corrected to right, and the second has all."""
    shutil.copytree(Path(__file__).with_name("format_1"), "runs")
    return [run.id for run in harness.list_runs()]


def accuracies(result):
    assert result.status == 0
    return [(run["metrics"]["accuracy"]["value"], run["corrected"]) for run in result.json["runs"]]


def test_stored_runs_are_shown(cli, runs):
    assert accuracies(cli("show", "--json")) == [(0.4, 1), (1, 0)]
    assert [item["id"] for item in cli("show", runs[0], "--wrong", "--json").json["items"]] == [
        "fall",
        "gaul",
        "qin",
    ]
    assert "It means Hannibal" in cli("show", runs[0], "--items").out


def test_stored_runs_are_compared(cli, runs):
    first = cli("compare", *runs, "--json").json["comparisons"][0]
    assert (first["difference"], first["p"]) == pytest.approx((0.6, binomtest(0, 3).pvalue))


def test_stored_runs_are_scored_again_with_their_correction(cli, runs):
    assert accuracies(cli("rescore", *runs, "--json")) == [(0.4, 1), (1, 0)]


def test_stored_runs_make_a_site(cli, runs):
    assert cli("leaderboard", "--out", "site").status == 0
    assert "tuned.csv" in Path("site/index.html").read_text(encoding="utf-8")
