import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import InputError
from harness.files import digest
from harness_leaderboard import build as building


def test_a_rebuild_removes_its_own_old_files_and_no_others(store, build, right, tmp_path):
    store("stays", right(3))
    gone = [store(name, right(4), task="other") for name in ("goes", "edited")]
    site = build().folder
    [edited], [data] = site.glob("model-edited*"), site.glob("data/other-*")
    theirs = [site / "CNAME", site / "model-mine.html", data / "notes.js", edited]
    for path in theirs:
        path.write_text("mine")
    for run in gone:
        shutil.rmtree(run.folder)
    build()
    assert [path.read_text() for path in theirs] == ["mine"] * 4
    assert [*site.glob("model-goes*"), *site.glob("task-other*"), *data.iterdir()] == [data / "notes.js"]


@pytest.mark.parametrize("name", ["index.html", "downloads/results.csv"])
def test_anothers_file_in_the_way_stops_the_build_before_it_writes(store, build, right, tmp_path, name):
    store("m", right(3))
    (path := tmp_path / "site" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match=path.name):
        build()
    assert path.read_text() == "mine"
    assert not (tmp_path / "site/assets").exists()


def test_the_record_of_a_build_reaches_no_file_outside_its_folder(store, build, right, tmp_path):
    store("m", right(3))
    record = build().folder / ".harness-site.json"
    (outside := tmp_path / "thesis.txt").write_text("mine")
    record.write_text(
        record.read_text().replace('"files": {', f'"files": {{"../thesis.txt": ["{digest(outside)}"],')
    )
    build()
    assert outside.exists()


def test_a_build_that_was_cut_short_is_finished_by_the_next(store, build, right, monkeypatch):
    store("m", right(3))
    build()
    store("n", right(30))
    moves = [shutil.move] * 9

    def move(*paths):
        if not moves:
            paths[1].write_text("Half of a copy to another disk")
            raise KeyboardInterrupt
        moves.pop()(*paths)

    with monkeypatch.context() as faulty, pytest.raises(KeyboardInterrupt):
        faulty.setattr(shutil, "move", move)
        build()
    store("o", right(29))
    assert build().ranks == {"n": 1, "o": 1, "m": 3}


def test_runs_that_another_command_reopens_or_finishes_meanwhile_do_not_stop_a_build(
    store, build, right, monkeypatch
):
    reopened, late = store("reopened", right(3)), store("late", right(30))
    store("other", right(30))
    summary = (late.folder / "summary.json").rename(late.folder / "later")
    real = building.columns_of

    def meanwhile(*arguments):
        columns = real(*arguments)
        reopened.reopen()
        summary.rename(late.folder / "summary.json")
        return columns

    monkeypatch.setattr(building, "columns_of", meanwhile)
    assert build(base="reopened").ranks == {"other": 1, "reopened": 2, "late": None}


def test_eval_builds_the_site_of_the_whole_runs_folder(cli, table, capitals, store, right, tmp_path):
    store("earlier", right(3))
    table("a.csv", output=["Paris", "Rome", "北京", "Oslo"])
    done = cli(
        "eval",
        "--task",
        "short_qa",
        "--data",
        capitals,
        "--model",
        "answers:a.csv",
        "--site",
        "out",
        "--json",
    )
    assert (done.status, len(done.json["runs"])) == (0, 1)
    results = json.loads((tmp_path / "out/downloads/results.json").read_text())["results"]
    assert {each["model"] for each in results} == {"earlier", "answers:a.csv"}


def test_eval_refuses_a_bad_site_folder_before_it_runs(cli, capitals, tmp_path):
    done = cli("eval", "--task", "short_qa", "--data", capitals, "--model", "reference", "--site", capitals)
    assert (done.status, "is a file" in done.err) == (2, True)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--runs", "runs", "rusn"], "rusn holds no runs"), (["--base", "modle"], 'Did you mean "model"')],
)
def test_bad_input_gets_one_line_and_no_site(cli, store, right, tmp_path, arguments, message):
    store("model", right(3))
    done = cli("leaderboard", *arguments)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not (tmp_path / "site").exists()


def test_eval_keeps_the_folders_and_the_base_of_the_last_build(cli, capitals, store, right, tmp_path):
    store("old", right(20), folder="PRIVATE/a")
    store("new", right(10), folder="PRIVATE/b")
    assert cli("leaderboard", "--base", "old", "--runs", "PRIVATE/a", "PRIVATE/b").status == 0
    cli("eval", "--task", "short_qa", "--data", capitals, "--model", "reference", "--site", "site")
    assert cli("leaderboard", "--json").json["site"]["models"] == 3
    assert "Against its base" in min(tmp_path.glob("site/model-new*")).read_text()
    assert "PRIVATE" not in (tmp_path / "site/.harness-site.json").read_text()
    shutil.rmtree(tmp_path / "PRIVATE/a")
    warnings = cli("leaderboard").err
    assert "no longer there" in warnings and "--base" in warnings


def test_a_moved_project_still_merges_the_runs_folders_beside_its_site(store, right, tmp_path):
    for name in "ab":
        store(name, right(3), folder=f"here/{name}")
    harness.leaderboard([tmp_path / "here/a", tmp_path / "here/b"], tmp_path / "here/site")
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert harness.leaderboard(out=moved / "site").models == 2


@pytest.mark.parametrize("ending", [b"\r\n", b"\n"])
def test_a_site_whose_line_endings_git_changed_is_rebuilt(store, build, right, ending):
    store("m", right(3))
    for path in filter(Path.is_file, build().folder.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", ending))
    store("n", right(30))
    assert build().ranks == {"n": 1, "m": 2}
