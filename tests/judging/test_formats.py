"""The folder `format_1` was written by the first release. Every later one must open it as it stands."""

import shutil
from pathlib import Path

import pytest

from harness import InputError, list_runs
from harness.comparison.contests import contests


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "runs")


def test_a_judgement_and_ratings_of_format_1_still_count(folder):
    [contest] = contests(folder)
    [judge] = contest.judges
    assert (judge.winners, judge.failed, judge.stale) == ({"q0": "b", "q1": "a", "q2": "tie"}, 1, 0)
    assert {rater.name: rater.winners for rater in contest.raters} == {
        "imported": {"q0": "b", "q1": "tie"},
        "page": {"q0": "b"},
    }


@pytest.mark.parametrize("kind", ["judgements", "ratings"])
def test_a_later_format_asks_for_an_upgrade(folder, kind):
    [path] = (folder / kind).iterdir()
    path.write_text('{"format": 2, "all": "else is new"}\n')
    with pytest.raises(InputError, match="later release"):
        contests(folder)


def test_verdicts_count_only_while_both_runs_can_be_found(folder, tmp_path):
    shutil.move(next(folder.glob("*tuned*")), tmp_path / "elsewhere" / "moved")
    assert contests(folder) == []
    [contest] = contests(folder, [*list_runs(folder), *list_runs(tmp_path / "elsewhere")])
    assert contest.judges[0].n == 3
