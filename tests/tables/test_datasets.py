import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlparse

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.tables import Table

CARD = """---
configs:
- config_name: wars
  data_files:
  - split: train
    path: wars/a-*
  - split: test
    path: ["wars/**/b.csv"]
- config_name: art
  data_files: art.csv
---
# Quiz
"""


@pytest.fixture
def dataset(save, tmp_path):
    """A folder in which each table's one question is its own path."""

    def dataset(*files, card=None):
        for file in files:
            save(f"set/{file}", json.dumps({"question": file}) if "json" in file else f"question\n{file}\n")
        if card:
            save("set/README.md", card)
        return tmp_path / "set"

    return dataset


def questions(source, **options):
    return [row.text("question") for row in Table(source, **options).rows("question")]


@pytest.mark.parametrize(
    ("files", "pick", "read"),
    [
        (["train.csv", "dev.csv", "test.csv", "subjects.csv"], "", ["test.csv"]),
        (["train.csv", "quiz_dev.jsonl"], "", ["quiz_dev.jsonl"]),
        (["train.csv", "dev.csv"], ":validation", ["dev.csv"]),
        (["dev/a_dev.csv", "val/a_val.csv"], ":val", ["val/a_val.csv"]),
        (["dev/a_dev.csv", "val/a_val.csv"], ":dev", ["dev/a_dev.csv"]),
        (["latest.csv", "dataset_info.json", ".cache/x.csv"], "", ["latest.csv"]),
        (["test.csv", "test.jsonl"], "", ["test.jsonl"]),
        (["test/art.csv", "test/law.csv", "dev/law.csv"], ":law:dev", ["dev/law.csv"]),
        (["a.csv", "b.csv"], ":b.csv", ["b.csv"]),
        (["data/x-00001-of-00002.csv", "data/x-00000-of-00002.csv"], ":x", None),
    ],
)
@pytest.mark.parametrize("prefix", ["", "hf:"])
def test_a_folder_is_read_by_the_hubs_conventions(dataset, prefix, files, pick, read):
    assert questions(f"{prefix}{dataset(*files)}{pick}") == (read or sorted(files))


def test_the_card_says_which_files_are_which(dataset, refusal):
    folder = dataset("wars/a-1.csv", "wars/b.csv", "art.csv", card=CARD)
    assert questions(f"{folder}:wars") == ["wars/b.csv"]
    assert questions(f"{folder}:wars", split="train") == ["wars/a-1.csv"]
    assert questions(f"{folder}:wars:test", split="train") == ["wars/b.csv"]
    assert questions(f"{folder}:art") == ["art.csv"]
    assert "several configurations (wars, art)" in refusal(questions, folder)
    assert 'Did you mean "wars"' in refusal(questions, f"{folder}:war")


def test_a_trainer_is_never_handed_the_test_split(dataset, refusal):
    assert 'no split "train" (found: test)' in refusal(questions, dataset("test.csv"), split="train")


def test_unlike_files_are_not_joined(dataset, save, refusal):
    save("set/notes.csv", "note\nx\n")
    assert "different columns" in refusal(questions, dataset("a.csv"))


def test_parquet_values_read_as_they_were_meant(tmp_path):
    columns = {"year": [1945.0, float("nan")], "p": pa.array([0.1, 2], pa.float32()), "label": [1, -1]}
    features = {"info": {"features": {"label": {"names": ["bad", "good"], "_type": "ClassLabel"}}}}
    table = pa.table(columns | {"answers": [["a", "b"], []]}, metadata={"huggingface": json.dumps(features)})
    pq.write_table(table, tmp_path / "test.parquet")
    with pa.ipc.new_stream(str(tmp_path / "train.arrow"), table.schema) as stream:
        stream.write_table(table)
    for split in ("test", "train"):
        rows = Table(tmp_path, split=split).rows(optional=["expected"])
        assert [[row.text(name) for name in columns] for row in rows] == [
            ["1945", "0.1", "good"],
            ["", "2", ""],
        ]
        assert [row.texts("expected") for row in rows] == [("a", "b"), ()]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub on loopback that holds the dataset org/quiz."""
    from huggingface_hub import constants

    commit = "a" * 40
    files = {"README.md": b"# Quiz", "test.csv": b"Q,A\nWho?,007\n", "train.csv": b"Q,A\nWhat?,NA\n"}
    siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
    pages = {f"/datasets/org/quiz/resolve/{commit}/{name}": data for name, data in files.items()}
    pages["/api/datasets/org/quiz"] = json.dumps(
        {"id": "org/quiz", "sha": commit, "siblings": siblings}
    ).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(urlparse(self.path).path, b"")
            self.send_response(200 if body else 404)
            if not body:
                self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))

    def stop():
        server.shutdown()
        server.server_close()

    yield stop
    stop()


def test_a_hub_dataset_is_fetched_and_then_opens_offline(hub):
    def answers():
        table = Table("hf:org/quiz", columns={"question": "Q", "expected": "A"})
        return [(row.where, row.text("expected")) for row in table.rows("question", "expected")]

    assert answers() == [("hf:org/quiz/test.csv row 2", "007")]
    hub()
    assert answers() == [("hf:org/quiz/test.csv row 2", "007")]


def test_hub_errors_get_one_line(hub, refusal):
    assert "neither a folder nor a dataset" in refusal(Table("hf:org/nothing").rows)
    hub()
    assert "Can't get hf:org/quiz from the hub" in refusal(Table("hf:org/quiz").rows)
