"""What a second command keeps of the first one's work, and what it must not."""

import errno
import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.runner import CachedRunner
from harness.store.outputs import OutputLog


def accuracy(run):
    return run["metrics"]["accuracy"]["value"]


@pytest.mark.parametrize("extra", [[], ["--fresh"]])
def test_evaluating_again_keeps_the_scorers_that_rescoring_added(parrot, cli, extra):
    name = parrot().run["id"]
    cli("rescore", name, "-T", "scorers=touchy", "-T", "threshold=5")
    again = parrot(*extra).run
    assert (again["id"], again["metrics"]["short"]["value"]) == (name, 1)
    assert again["manifest"]["task"]["scorers"][-1]["options"] == {"threshold": 5}


def test_an_added_scorer_that_is_gone_is_named_and_can_be_dropped(parrot, cli):
    run = parrot().run
    cli("rescore", run["id"], "-T", "scorers=touchy")
    manifest = Path(run["folder"], "manifest.json")
    manifest.write_text(manifest.read_text().replace('"touchy"', '"uninstalled"'))
    refused = parrot()
    assert (refused.status, "short" in harness.find_run(run["id"]).metrics) == (2, True)
    assert cli(*refused.err.split("`")[-2].split()[1:]).status == 0
    assert parrot().run["metrics"] == run["metrics"]


def test_evaluating_again_says_that_its_own_settings_replace_those_of_rescoring(parrot, cli):
    own = ["-T", "scorers=touchy", "-T", "threshold=4"]
    name = parrot(*own).run["id"]
    assert parrot(*own).err.count("rescored") == 0
    rescored = cli("rescore", name, "-T", "threshold=5", "--json").json["runs"][0]
    assert rescored["manifest"]["task"]["options"]["threshold"] == "5"
    assert parrot(*own).err.count("rescored with other settings") == 1


def test_a_correction_holds_wherever_the_same_item_has_the_same_answer(parrot, cli, quiz):
    small = parrot("--first", 4).run
    cli("correct", small["id"], "q1", "right")
    assert accuracy(parrot().run) == accuracy(parrot("--model", "parrot:twin").json["runs"][1]) == 0.6
    assert parrot("-M", "suffix=?").run["corrected"] == 0
    Path(small["folder"], "corrections.jsonl").unlink()
    assert accuracy(parrot().run) == 0.6
    quiz.write_text(quiz.read_text().replace("101,nothing", "101,something"))
    assert accuracy(parrot().run) == 0.5


def test_the_latest_correction_stands_in_whichever_run_it_was_made(parrot, cli):
    small = parrot("--first", 4).run["id"]
    cli("correct", small, "q1", "right")
    cli("correct", parrot().run["id"], "q1", "undo")
    assert accuracy(parrot().run) == accuracy(parrot("--first", 4).run) == 0.5


def test_a_later_models_answer_budget_is_refused_before_the_first_loads(parrot):
    Path("small-window-b").touch()
    result = parrot("--model", "parrot:b")
    assert (result.status, result.asked, Path("events.log").exists()) == (2, [], False)


def test_a_model_with_nothing_left_to_answer_is_not_checked(parrot):
    parrot("--model", "parrot:b")
    Path("small-window-b").touch()
    assert parrot("--model", "parrot:b", "--limit", 5).status == 0


def test_starting_afresh_on_a_model_that_gives_nothing_sets_the_old_outputs_aside(parrot):
    folder = Path(parrot().run["folder"])
    old = (folder / "outputs.jsonl").read_bytes()
    Path("crash-q0").touch()
    assert parrot("--fresh").run["failed"] == parrot("--fresh").run["failed"] == 10
    assert (folder / "outputs.before-fresh.jsonl").read_bytes() == old
    Path("crash-q0").unlink()
    assert len(parrot().asked) == 10


def test_a_stopped_fresh_command_is_finished_afresh_for_the_models_that_it_never_reached(parrot):
    both = ["--model", "parrot:b"]
    parrot(*both)
    Path("interrupt-q4").touch()
    assert parrot(*both, "--fresh").status == 130
    Path("interrupt-q4").unlink()
    assert len(parrot(*both).asked) == 6 + 10
    assert parrot(*both).asked == []


def test_a_fresh_command_with_bad_input_changes_nothing(parrot):
    both = ["--model", "parrot:b"]
    parrot(*both)
    Path("small-window-").touch()
    assert parrot(*both, "--fresh").status == 2
    assert all(run.complete for run in harness.list_runs())
    assert parrot(*both).asked == []


def test_a_judges_answer_that_failed_afresh_is_asked_again(parrot):
    parrot()
    requests = [harness.Generate(name, harness.Prompt(f"Say {name}")) for name in ("x", "y")]

    def asked(fresh):
        Path("asked.log").write_text("")
        with closing(CachedRunner(Path("runs"), fresh=fresh)) as ask:
            ask("parrot", requests), ask("parrot", requests[:1])
        return Path("asked.log").read_text().split()

    assert asked(fresh=False) == ["x", "y"]
    Path("fail-y").touch()
    assert asked(fresh=True) == ["x", "y"]
    Path("fail-y").unlink()
    assert asked(fresh=False) == ["y"]


@pytest.mark.parametrize("name", ["summary.json", "items.jsonl", "manifest.json"])
def test_a_full_disk_while_rescoring_leaves_the_old_scores(parrot, cli, monkeypatch, name):
    run, real = parrot().run, Path.open

    def full(path, *arguments, **options):
        if path.name.startswith(f".{name}"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", full)
    assert cli("rescore", run["id"], "-T", "scorers=touchy").status == 1
    assert cli("show", "--json").json["runs"] == [run]


@pytest.mark.parametrize(
    "damage", [b'"text":7', b'"text":"\xff"', b'"deep":' + b"[" * 100_000], ids=["type", "bytes", "depth"]
)
def test_a_damaged_output_is_asked_again(parrot, damage):
    log = Path(parrot().run["folder"], "outputs.jsonl")
    log.write_bytes(log.read_bytes().replace(b'"text":"103"', damage))
    assert parrot().asked == ["q3"]


def with_plugin(output, score, metric="m"):
    """A run of one item, by an adapter and a scorer that give exactly these."""

    class Fixed:
        supports = ("generate",)

        def __init__(self, name): ...

        def identity(self):
            return {}

        def answer(self, requests):
            yield 0, output

    class Plugin:
        @harness.hookimpl
        def harness_adapters(self):
            return {"fixed": Fixed}

        @harness.hookimpl
        def harness_scorers(self):
            return {"fixed": lambda: harness.Scorer.each(lambda _: score, metric)}

    harness.registry.registry().add(Plugin(), "a test")
    [run] = harness.evaluate(
        lambda: harness.Task([harness.Item("1", harness.Prompt("?"))], ["fixed"]), "fixed"
    )
    return run


def test_a_plugins_numpy_numbers_are_stored_as_plain_ones(cli, own_registry):
    score = harness.Score({"m": np.float32(0.5)}, details={"seen": np.arange(2)})
    run = with_plugin(harness.Output("a", tokens_in=np.int64(3)), score)
    line = json.loads((run.folder / "items.jsonl").read_text())
    assert (line["scores"]["m"], line["details"], line["tokens_in"]) == (0.5, {"seen": [0, 1]}, 3)


@pytest.mark.parametrize(
    ("output", "score", "named"),
    [
        (harness.Output("a", finish="eos"), harness.Score({"m": 1}), "finish"),
        (harness.Output("a"), harness.Score({"m": 1}, stats={"m": [float("nan")]}), "finite"),
        (harness.Output("a"), harness.Score({"m": 1}, details={"x": object()}), "object"),
    ],
)
def test_what_could_not_be_read_back_fails_its_item(cli, own_registry, output, score, named):
    assert named in with_plugin(output, score).items()[0].error


def test_where_lower_is_better_the_wrong_answers_are_those_that_score_1(cli, own_registry):
    run = with_plugin(harness.Output("a"), harness.Score({"m": 1}), harness.Metric("m", "lower"))
    assert len(run.items(wrong=True)) == 1


@pytest.mark.parametrize("name", ["summary.json", "items.jsonl"])
def test_a_run_with_half_a_file_hides_no_other_and_rescoring_mends_it(parrot, cli, name):
    hurt, whole = parrot("--model", "reference").json["runs"]
    path = Path(hurt["folder"], name)
    path.write_bytes(path.read_bytes()[:-30])
    assert whole in cli("show", "--json").json["runs"]
    assert cli("rescore", hurt["id"], "--json").json["runs"][0]["metrics"] == hurt["metrics"]


def test_after_a_small_fresh_run_a_larger_one_holds_no_older_output(parrot):
    sampled = ["-T", "temperature=1"]
    parrot(*sampled)
    small = parrot(*sampled, "--fresh", "--limit", 3).asked
    assert sorted(small + parrot(*sampled, "--limit", 8).asked + parrot(*sampled).asked) == [
        f"q{n}" for n in range(10)
    ]


def test_fresh_on_one_task_leaves_a_complete_run_of_another_alone(parrot, cli, parrot_command):
    parrot()
    cli(*parrot_command[:4], "askhist_cloze", "--model", "parrot", "--first", 1, "--fresh")
    assert parrot().asked == []


def test_a_copy_of_a_runs_folder_reuses_the_same_outputs_whatever_its_file_times(parrot):
    sampled = ["-T", "temperature=1"]
    old = Path(parrot(*sampled, "--first", 6).run["folder"])
    new = harness.Run(Path(parrot(*sampled, "--first", 5, "--fresh").run["folder"]))
    shutil.rmtree("runs/.fresh")
    os.utime(old / "outputs.jsonl", (2e9, 2e9))
    again = harness.Run(Path(parrot(*sampled, "--first", 4).run["folder"]))
    assert [item.output for item in again.items()] == [item.output for item in new.items()[:4]]


def test_rescoring_reads_new_aliases_from_the_sheet_even_after_the_project_moves(cli, monkeypatch):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    Path("q.csv").write_text("question,answer\nWho wrote it?,Mark Twain\nWhere?,Ohio")
    [run] = harness.evaluate("short_qa", lambda prompt: "Samuel Clemens", data="q.csv")
    Path("q.csv").write_text(
        "question,answer\nWhen?,1884\nWho wrote it?,Mark Twain|Samuel Clemens\nWhere?,Ohio"
    )
    monkeypatch.chdir("..")
    Path("old").rename("new")
    assert accuracy(cli("rescore", run.folder.name, "--runs", "new/runs", "--json").json["runs"][0]) == 0.5
    Path("new/q.csv").unlink()
    again = cli("rescore", run.folder.name, "--runs", "new/runs", "--json")
    assert (accuracy(again.json["runs"][0]), "is gone" in again.err) == (0.5, True)


def test_a_server_that_now_serves_another_model_never_adds_to_the_old_outputs(cli):
    def evaluate(served, first):
        Path("served").write_text(served)
        task = harness.Task([harness.Item(name, name, "a") for name in "ab"])
        return harness.evaluate(
            task,
            lambda _: harness.Output("a", served_model=Path("served").read_text()),
            model_options={"version": "1"},
            first=first,
        )

    evaluate("base.gguf", 1)
    with pytest.raises(harness.InputError, match=r"base\.gguf"):
        evaluate("tuned.gguf", 2)


def test_rescoring_keeps_the_references_of_a_repeated_question_apart_when_rows_move(cli):
    rows = "Next?,alpha\nNext?,beta"
    Path("q.csv").write_text(f"question,answer\n{rows}")
    Path("a.csv").write_text("output\nalpha\nbeta")
    [run] = harness.evaluate("short_qa", "answers:a.csv", data="q.csv")
    Path("q.csv").write_text(f"question,answer\nFirst?,zero\n{rows}")
    assert [item.expected[0] for item in harness.rescore(run).items()] == ["alpha", "beta"]


def test_evaluating_after_rescoring_new_aliases_makes_no_second_run(parrot, cli, quiz):
    name = parrot().run["id"]
    quiz.write_text(quiz.read_text().replace("101,nothing", "101,nothing|101"))
    cli("rescore", name)
    assert (parrot().run["id"], len(harness.list_runs())) == (name, 1)


def test_a_models_name_is_not_taken_for_the_start_of_another_runs_id(cli):
    task = harness.Task([harness.Item("1", "?", "a")])
    [first] = harness.evaluate(task, "reference")
    [second] = harness.evaluate(task, {first.id[:2]: "reference"})
    assert harness.find_run(first.id[:2]).id == second.id


def test_rescoring_tells_rows_apart_by_their_earlier_turns_and_system_prompts(cli):
    rows = [{"turns": [f"Code {n}", "Repeat it"], "answer": f"a{n}"} for n in range(2)]
    rows += [{"system": f"Shop {n}", "turns": ["Which shop?"], "answer": f"b{n}"} for n in range(2)]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    [run] = harness.evaluate("short_qa", "reference", data="q.jsonl")
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows[::-1])))
    assert harness.rescore(run).metrics["accuracy"].value == 1


def test_a_log_that_was_read_gives_what_another_command_has_added_since(tmp_path):
    def line(key, text):
        return f'{{"key": "{key}", "output": {{"text": "{text}"}}}}\n'

    def texts():
        return {key: each.output.text for key, each in log.read("abc").items()}

    path = tmp_path / "outputs.jsonl"
    log, whole = OutputLog(path), line("a", "old") + "damaged\n" + line("b", "half") + line("a", "new")
    assert texts() == {}
    path.write_text(whole[: whole.index("half")])
    assert texts() == {"a": "old"}
    path.write_text(whole)
    assert texts() == {"a": "new", "b": "half"}
    path.write_text(whole.replace('"b"', '"x"'))
    assert texts() == {"a": "new"}
