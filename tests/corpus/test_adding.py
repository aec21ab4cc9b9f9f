import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import harness
from harness_plugins.corpus.export import rows
from harness_plugins.corpus.readers import read_documents


def counts(result):
    return [result.json[name] for name in ("added", "changed", "unchanged")]


def test_adding_again_embeds_only_what_is_new_or_changed(corpus, village):
    assert counts(corpus.add(village)) == [6, 0, 0]
    again = corpus.add(village)
    assert (counts(again), again.embedded) == ([0, 0, 6], [])
    (village / "mill.txt").write_text("The mill burnt down.")
    (village / "inn.txt").write_text("The inn is shut.")
    again = corpus.add(village)
    assert (counts(again), again.embedded) == ([1, 1, 5], ["The inn is shut.", "The mill burnt down."])
    assert corpus.search("Owen Pryce", "--method", "keyword") == []


def test_a_change_that_keeps_size_and_date_is_seen(corpus, village, monkeypatch):
    monkeypatch.setattr("harness_plugins.corpus.ingest._SETTLED_NS", -1)
    corpus.add(village)
    file, before = village / "ferry.txt", (village / "ferry.txt").stat()
    file.write_text(file.read_text().replace("1912", "1921"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(corpus.add(village)) == [0, 1, 5]


def test_only_a_changed_row_is_embedded_again(corpus):
    Path("t.csv").write_text("id,text\na,One fish.\nb,Two fish.\n")
    corpus.add("t.csv")
    Path("t.csv").write_text("id,text\nc,Red fish.\nb,Two fish.\n")
    assert corpus.add("t.csv").embedded == ["Red fish."]
    assert corpus.texts() == {"t.csv#c": "Red fish.", "t.csv#b": "Two fish."}


def test_a_moved_folder_is_neither_embedded_nor_kept_twice(corpus, village, cli):
    corpus.add(village)
    assert corpus.add(village.rename("town")).embedded == []
    names = [each["name"] for each in cli("corpus", "list", "c", "--json").json["sources"]]
    assert sorted(names) == sorted(f"town/{file.name}" for file in Path("town").iterdir())


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("added_between", [False, True])
@pytest.mark.parametrize("place_recorded", [True, False])
def test_a_project_that_was_moved_or_copied_keeps_no_old_text(corpus, move, added_between, place_recorded):
    Path("old/docs").mkdir(parents=True)
    Path("old/docs/fee.txt").write_text("The fee is ten pounds.")
    harness.corpus_add("old/c", "old/docs", embedder="bag:words")
    if not place_recorded:
        with closing(sqlite3.connect("old/c/corpus.sqlite")) as db:
            db.execute("DROP TABLE folders")
    move("old", "new")
    if added_between:
        assert harness.corpus_add("new/c", "new/docs").documents == 1
    Path("new/docs/fee.txt").write_text("It costs nothing now.")
    result = harness.corpus_add("new/c", "new/docs")
    assert result.changed == 1 or not place_recorded
    assert [each.text for each in read_documents("new/c")] == ["It costs nothing now."]


@pytest.mark.parametrize("place", ["elsewhere/village", "town"])
def test_a_file_edited_after_its_folder_moved_keeps_no_old_text(corpus, village, place):
    corpus.add(village)
    Path("elsewhere").mkdir()
    (village.rename(place) / "bell.txt").write_text("The bell has cracked.")
    assert corpus.add(place).embedded == ["The bell has cracked."]
    assert sorted(each.text for each in read_documents("c")) == sorted(
        file.read_text(encoding="utf-8") for file in Path(place).iterdir()
    )


def test_a_deleted_file_is_not_replaced_by_its_namesake_in_another_folder(corpus):
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "notes.txt").write_text(f"Notes of {folder}.")
        corpus.add(Path(folder, "notes.txt"))
        Path(folder, "notes.txt").unlink()
    assert [each.text for each in read_documents("c")] == ["Notes of a.", "Notes of b."]


def test_files_with_one_name_in_two_folders_are_both_kept(corpus):
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "notes.txt").write_text(f"Notes of {folder}.")
        corpus.add(Path(folder, "notes.txt"))
    assert [each.text for each in read_documents("c")] == ["Notes of a.", "Notes of b."]


def test_a_deleted_file_is_named_and_stays_until_it_is_removed(corpus, village, cli):
    corpus.add(village)
    (village / "bell.txt").unlink()
    assert "village/bell.txt" in corpus.add(village).err
    assert cli("corpus", "remove", "c", "village/bell.txt").status == 0
    assert len(corpus.texts()) == 5
    assert 'Did you mean "village/mill.txt"' in cli("corpus", "remove", "c", "village/mil.txt").err


def test_a_bad_file_is_named_and_the_rest_go_on(corpus, village):
    corpus.add(village)
    (village / "bell.txt").write_bytes(b"\x89PNG\0\0\0\2" * 99)
    (village / "photo.jpg").write_bytes(b"x")
    (village / "zoo.txt").write_text("A zoo.")
    result = corpus.add(village)
    assert result.status == 1
    assert [each["source"] for each in result.json["failed"]] == ["village/bell.txt"]
    assert [each["source"] for each in result.json["skipped"]] == ["village/photo.jpg"]
    assert {"village/bell.txt", "village/zoo.txt"} <= corpus.texts().keys()


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html", "a.srt", "a.csv"])
def test_a_code_page_is_never_guessed_and_a_corrected_one_replaces_the_text(corpus, name):
    start = {"a.srt": "1\n00:00:01,000 --> 00:00:02,000\n", "a.csv": "text\n"}.get(name, "")
    Path(name).write_text(f"{start}Žluťoučký kůň.", encoding="cp1250")
    refused = corpus.add(name)
    assert (refused.status, "--encoding" in refused.err, corpus.texts()) == (1, True, {})
    corpus.add(name, "--encoding", "cp1251")
    assert counts(corpus.add(name, "--encoding", "cp1250")) == [0, 1, 0]
    assert list(corpus.texts().values()) == ["Žluťoučký kůň."]


def test_mistakes_are_refused_before_anything_is_written(corpus, village, cli):
    assert "village" in corpus.add(village.with_name("vilage")).err
    assert not Path("c").exists()
    swapped = cli("corpus", "add", village, village / "mill.txt")
    assert (swapped.status, len(list(village.iterdir()))) == (2, 6)
    assert cli("corpus", "search", "c", "mill").status == 2


def test_another_embedder_or_chunk_size_is_refused(corpus, village, cli):
    corpus.add(village)
    assert "600 tokens" in corpus.add("--chunk-tokens", 100).err
    assert cli("corpus", "add", "c", village, "--embedder", "bag:other").status == 2
    assert corpus.search("mill")
    Path("salt").write_text("The weights have changed under the same name.")
    assert "does not give the vectors" in cli("corpus", "search", "c", "mill").err


def test_a_failed_embedding_is_left_to_do(corpus, village):
    Path("fail").write_text("Damsons")
    assert "The bag burst" in corpus.add(village).err
    Path("fail").unlink()
    assert corpus.add().json["chunks"] == 6


@pytest.mark.parametrize("seed", range(3))
def test_a_kill_loses_no_finished_batch(corpus, plugin, seed):
    Path("books").mkdir()
    for book in range(3):
        lines = (f"Book {book} has line {line}, " + "and so on, " * 8 + "to its end." for line in range(300))
        Path(f"books/{book}.txt").write_text(" ".join(lines))
    harness.corpus_add("whole", "books", embedder="bag:words", chunk_tokens=64)
    size = Path("embedded.log").stat().st_size
    Path("embedded.log").write_text("")
    Path("die-after").write_text(str(int(size * random.Random(seed).uniform(0.35, 0.99))))
    command = ["corpus", "add", "c", "books", "--embedder", "bag:words", "--chunk-tokens", "64"]
    killed = subprocess.run([sys.executable, "-m", "harness", *command, "--plugin", plugin], check=False)
    assert killed.returncode == -9
    before = len(Path("embedded.log").read_text(encoding="utf-8").splitlines())
    Path("die-after").unlink()
    assert corpus.search("Book 0 line 1")
    assert before + len(corpus.add("books").embedded) <= 900 + 258
    assert list(rows("c", chunks=True)) == list(rows("whole", chunks=True))


def test_adding_nothing_new_imports_nothing_slow(corpus, village):
    corpus.add(village)
    code = "import sys; from harness.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, "corpus", "add", "c", village], capture_output=True)
    assert b"unchanged 6" in done.stdout
    assert not {b"torch", b"numpy", b"tokenizers", b"huggingface_hub"} & set(done.stdout.split())


def test_export_writes_each_document_once_whole_or_in_rounds(corpus, village, cli):
    shutil.copy(village / "mill.txt", village / "mill2.txt")
    corpus.add(village)

    def sizes(*options):
        files = cli("corpus", "export", "c", *options, "--json").json["files"]
        return [len(Path(file).read_text(encoding="utf-8").splitlines()) for file in files]

    assert sizes("--out", "all.jsonl") == [6]
    assert sizes("--out", "rounds", "--round-size", 4) == [4, 2]
    assert sizes("--out", "growing", "--round-size", 2, "--cumulative") == [2, 4, 6]
    assert cli("corpus", "export", "c", "--out", "growing", "--round-size", 3).status == 2
    printed = {json.loads(line)["text"] for line in cli("corpus", "export", "c").out.splitlines()}
    assert printed == {file.read_text(encoding="utf-8") for file in village.iterdir()}


def test_a_corpus_of_format_1_still_opens(corpus, village, cli):
    Path("c").mkdir()
    with closing(sqlite3.connect("c/corpus.sqlite")) as db:
        db.executescript(Path(__file__).with_name("corpus_format_1.sql").read_text(encoding="utf-8"))
    for method in ("hybrid", "dense", "keyword"):
        assert corpus.search("mills built by Owen", "--method", method)[0]["source"] == "mill.txt"
        assert corpus.search("监事任期", "--method", method)[0]["source"] == "law.txt"
    assert len(corpus.add(village).embedded) == 4
    with closing(sqlite3.connect("c/corpus.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "later release" in cli("corpus", "search", "c", "mill").err
