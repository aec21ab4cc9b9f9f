"""The folder `format_1` was written by the first release. Every later one must open it as it stands."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness import InputError, list_runs
from harness.comparison import contests
from harness.store.ratings import add_ratings, read_ratings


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


def test_a_copied_folder_adds_nothing_and_its_later_undo_stands(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert contests([folder, copy]) == contests(folder)
    [log] = (copy / "ratings").iterdir()
    add_ratings(log, [replace(each, winner=None) for each in read_ratings(log) if each.rater == "page"])
    assert [rater.name for rater in contests([copy, folder])[0].raters] == ["imported"]


def test_verdicts_count_only_while_both_runs_can_be_found(folder, tmp_path):
    shutil.move(next(folder.glob("*tuned*")), tmp_path / "elsewhere" / "moved")
    assert contests(folder) == []
    [contest] = contests(folder, [*list_runs(folder), *list_runs(tmp_path / "elsewhere")])
    assert contest.judges[0].n == 3
