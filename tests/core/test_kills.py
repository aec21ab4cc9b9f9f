"""Commands killed at seeded moments. Each then resumes to what an unbroken one gives.

Set HARNESS_KILL_SEED to try other moments.
"""

import json
import os
import random
from pathlib import Path

import pytest
from killing import kill_at, writes_of

import harness

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
SEED = int(os.environ.get("HARNESS_KILL_SEED", "0"))
CLERK = ["--plugin", TESTS / "core" / "clerk.py"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def survives(cli, tmp_path, monkeypatch, own_registry):
    """Kills a command before one of its writes, each time in a new folder, and runs it again.

    Every other kill is drawn among the lines that write, and not the writes, so that rare steps are met.
    A kill counts only if the command had changed its files and had more to change.
    """

    def check(kills, arguments, result, prepare=lambda: None):
        def enter(name):
            (tmp_path / name).mkdir()
            monkeypatch.chdir(tmp_path / name)
            prepare()

        def finish():
            done = cli(*arguments, "--json")
            assert done.status == 0, done.err
            return result(done.json)

        enter("unbroken")
        unbroken = finish()
        enter("watched")
        writes, draw, landed = writes_of(arguments, tmp_path / "writes.json"), random.Random(SEED), 0
        for attempt in range(5 * kills):
            [line] = draw.choices(list(writes), writes.values() if attempt % 2 else None)
            enter(f"killed-{attempt}")
            before, count = files(), draw.randint(1, writes[line])
            killed = kill_at(arguments, line, count)
            left = files()
            assert finish() == unbroken, f"after a kill at write {count} of {line}"
            landed += killed and any(left.values()) and before != left != files()
            if landed == kills:
                return
        pytest.fail(f"Only {landed} of {kills} kills came in the midst of the work.")

    return check


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def questions(path, count):
    return write_rows(path, [{"question": f"Say {n}", "expected": str(n - n % 2)} for n in range(count)])


def scored(found):
    return [(run["id"], run["metrics"], Path(run["items"]).read_text()) for run in found["runs"]]


def weights(folder):
    from safetensors.numpy import load_file

    return {name: each.tolist() for name, each in load_file(f"{folder}/adapter_model.safetensors").items()}


def work():
    """The distinct requests that the clerks answered. A kill may cost the one that was on its way."""
    asked = Path("asked.log").read_text().split()
    assert len(asked) <= len(set(asked)) + 1
    return set(asked)


def boats(path, count, answer="Skipper{n}"):
    return write_rows(
        path, [{"question": f"Who owns boat {n}?", "answer": answer.format(n=n)} for n in range(count)]
    )


def harbour_notes(path):
    lines = (f"Skipper{n} moors the boat at berth {n} beside Quay{n} in {1900 + n}." for n in range(24))
    path.write_text("\n\n".join(lines))
    return path


def test_a_killed_evaluation_gives_the_same_items(survives, tmp_path):
    data, plugin = questions(tmp_path / "quiz.jsonl", 400), TESTS / "core" / "parrot.py"
    models = ["parrot", "parrot:other"]

    def items(found):
        # The parrot logs what it is asked. A kill may cost the one answer that was on its way.
        assert 800 <= len(Path("asked.log").read_text().split()) <= 801
        return scored(found)

    survives(
        10, ["eval", "--plugin", plugin, "--task", "short_qa", "--data", data, "--model", *models], items
    )


def test_a_killed_grader_gives_the_same_grades(survives, tmp_path):
    data = boats(tmp_path / "boats.jsonl", 20, "The boat belongs to Skipper{n}. It is moored at berth {n}.")
    command = ["eval", *CLERK, "--task", "open_qa", "--data", data, "--model", "clerk:4", "clerk:8"]

    def grades(found):
        assert [0 < run["metrics"]["correctness"]["value"] < 1 for run in found["runs"]] == [True, True]
        return scored(found), found["comparisons"], work()

    survives(10, [*command, "--grader", "clerk:grader", "-T", "only_scorers=correctness"], grades)


def test_a_killed_until_verdict_stops_at_the_same_item(survives, tmp_path):
    data = boats(tmp_path / "boats.jsonl", 200)
    command = ["eval", *CLERK, "--task", "short_qa", "--data", data, "--until-verdict"]

    def verdicts(found):
        assert 32 < found["runs"][0]["n"] < 200
        return scored(found), found["comparisons"], work()

    survives(10, [*command, "--model", "clerk:4", "clerk:6", "clerk:0"], verdicts)


def test_a_killed_make_qa_gives_the_same_tables(survives, tmp_path):
    models = ["--model", "clerk:writer", "--grader", "clerk:grader"]
    # A kill may come after a table is in place, and only --overwrite replaces one.
    files = ["--out", "qa.csv", "--train-out", "train.csv", "--overwrite"]

    def tables(found):
        assert (len(found["items"]), found["training_rows"]) == (12, 12)
        return found["dropped"], Path("qa.csv").read_bytes(), Path("train.csv").read_bytes(), work()

    survives(
        10, ["make-qa", harbour_notes(tmp_path / "notes.txt"), *CLERK, *models, *files, "--limit", 12], tables
    )


@pytest.mark.parametrize("source", ["--data", "--docs"])
def test_a_killed_check_gives_the_same_report(survives, tmp_path, source):
    embedder = TESTS / "corpus" / "bag_plugin.py"
    harness.load_plugin(embedder)
    harness.corpus_add(tmp_path / "corpus", harbour_notes(tmp_path / "notes.txt"), embedder="bag:words")
    place = boats(tmp_path / "boats.jsonl", 30) if source == "--data" else tmp_path / "corpus"
    command = ["check", "clerk:8", "--base", "clerk:4", *CLERK, "--plugin", embedder, source, place]

    def report(found):
        assert {each["area"] for each in found["comparisons"]} == {"domain", "general"}
        pages = sorted(str(path) for path in Path("site").rglob("*.html"))
        return scored(found), found["comparisons"], Path("check.md").read_text(), pages, work()

    survives(
        5, [*command, "--general", "general_instructions", "--limit", 40, "--summary", "check.md"], report
    )


def test_a_killed_judgement_gives_the_same_verdicts(survives, tmp_path):
    data, draw = questions(tmp_path / "quiz.jsonl", 200), random.Random(0)
    models = [
        f"answers:{write_rows(tmp_path / name, [{'output': draw.choice(kinds)} for _ in range(200)])}"
        for name, kinds in {"a.jsonl": ["good", "poor"], "b.jsonl": ["good one", "bad"]}.items()
    ]

    def evaluate(folder="runs"):
        return [run.id for run in harness.evaluate("short_qa", models, data=data, runs=folder)]

    def verdicts(_):
        from harness.comparison import contests

        return contests("runs")

    plugin = TESTS / "judging" / "umpire.py"
    arguments = ["judge", *evaluate("first"), "--judge", "umpire:truth", "--plugin", plugin]
    survives(10, arguments, verdicts, evaluate)


def test_a_killed_corpus_gives_the_same_passages(survives, tmp_path):
    from harness_plugins.corpus.export import rows

    (tmp_path / "books").mkdir()
    for book in range(6):
        lines = (f"Book {book} has line {line}, " + "and so on, " * 8 + "to its end." for line in range(150))
        (tmp_path / "books" / f"{book}.txt").write_text(" ".join(lines))
    options = [
        "--embedder",
        "bag:words",
        "--chunk-tokens",
        64,
        "--plugin",
        TESTS / "corpus" / "bag_plugin.py",
    ]

    def contents(_):
        return list(rows("c", chunks=True)), harness.corpus_search("c", "Book 3 has line 77")

    survives(10, ["corpus", "add", "c", tmp_path / "books", *options], contents)


def test_a_killed_training_gives_the_same_weights(survives, tmp_path, tiny_model):
    data = questions(tmp_path / "quiz.jsonl", 16)
    options = ["--out", "out", "--steps", 8, "--checkpoints", 8, "--batch-size", 2]
    survives(
        10, ["train", "sft", "--model", tiny_model(), "--data", data, *options], lambda _: weights("out")
    )


def test_a_killed_study_gives_the_same_weights_and_items(survives, tmp_path, tiny_model):
    data, model = str(questions(tmp_path / "quiz.jsonl", 16)), str(tiny_model())
    stage = {"train": "sft", "model": model, "data": data, "batch_size": 2, "steps": 6, "checkpoints": 6}
    study = {
        "tasks": {"Quiz": {"task": "short_qa", "data": data, "max_tokens": 4}},
        "stages": {"tuned": stage},
        "contestants": {"Base": model, "Tuned": "$tuned"},
    }
    (tmp_path / "s.yaml").write_text(json.dumps(study))
    survives(
        10, ["study", tmp_path / "s.yaml"], lambda found: (scored(found), weights("studies/s/models/tuned"))
    )
