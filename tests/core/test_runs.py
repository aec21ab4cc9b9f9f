import json
import os
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from scipy.stats import binomtest

import harness
from harness.progress import progress

HARNESS = [sys.executable, "-m", "harness"]


def items_of(run):
    return [json.loads(line) for line in Path(run["items"]).read_text().splitlines()]


def wait_for_outputs(process, count):
    deadline = time.monotonic() + 120
    while sum(len(path.read_bytes().splitlines()) for path in Path().glob("runs/*/outputs.jsonl")) < count:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_json_has_the_promised_fields_and_a_wilson_interval(parrot):
    result = parrot()
    run, wilson = result.run, binomtest(5, 10).proportion_ci(method="wilson")
    assert (result.status, run["task"], run["model"], run["n"], run["failed"]) == (
        0,
        "short_qa",
        "parrot",
        10,
        0,
    )
    assert run["metrics"]["accuracy"] == pytest.approx(
        {"value": 0.5, "low": wilson.low, "high": wilson.high, "n": 10}
    )
    assert {"load", "model"} <= run["seconds"].keys()
    assert run["groups"]["b"]["accuracy"]["n"] == 4
    assert (run["tokens_in"], run["tokens_out"], run["cost"]) == (30, 10, None)
    first = items_of(run)[0]
    assert (first["id"], first["output"], first["expected"], first["error"]) == ("q0", "100", ["100"], None)
    assert first["scores"]["accuracy"] == 1
    assert "Say 100" in first["prompt"]
    assert first["reason"]


def test_a_repeated_command_asks_nothing_and_names_the_same_run(parrot):
    first, second = parrot(), parrot()
    assert (len(first.asked), second.asked) == (10, [])
    assert (second.run["id"], second.run["metrics"]) == (first.run["id"], first.run["metrics"])


def test_a_larger_limit_asks_only_the_new_items(parrot):
    assert parrot("--first", 7).asked == [f"q{n}" for n in range(7)]
    assert parrot().asked == ["q7", "q8", "q9"]


@pytest.mark.parametrize(
    "change",
    [
        ["--fresh"],
        ["--runs", "elsewhere"],
        ["-M", "suffix=!"],
        ["-T", "temperature=0.5"],
        ["-T", "max_tokens=7"],
        ["-T", "seed=1"],
        ["-T", "instruction=Be brief."],
        ["--shots", "1"],
    ],
)
def test_nothing_stale_is_reused(parrot, change):
    parrot()
    assert len(parrot(*change).asked) == 10


def test_options_that_cannot_change_an_output_keep_it(parrot):
    parrot()
    assert parrot("-M", "pause=0.001").asked == []


def test_an_edited_question_is_asked_again_and_an_edited_answer_only_scored_again(parrot, quiz):
    parrot()
    quiz.write_text(quiz.read_text().replace("Say 100", "Now say 100").replace("101,nothing", "101,101"))
    result = parrot()
    assert (result.asked, result.run["metrics"]["accuracy"]["value"]) == (["q0"], 0.6)


def test_four_samples_of_one_prompt_keep_four_outputs(parrot):
    options = ["--limit", 1, "-T", "samples=4", "-T", "temperature=1"]
    outputs = [item["output"] for item in items_of(parrot(*options).run)]
    assert len(set(outputs)) == 4
    assert [item["output"] for item in items_of(parrot(*options).run)] == outputs


def test_a_failed_item_fails_alone_is_never_scored_and_is_tried_again(parrot):
    Path("fail-q0").touch()
    result = parrot()
    assert (result.status, result.run["failed"], result.run["complete"]) == (1, 1, False)
    assert result.run["metrics"]["accuracy"]["value"] == pytest.approx(4 / 9)
    assert (items_of(result.run)[0]["scores"], items_of(result.run)[0]["error"]) == ({}, "The parrot choked.")
    assert "The parrot choked." in result.err
    Path("fail-q0").unlink()
    again = parrot()
    assert (again.status, again.asked, again.run["id"]) == (0, ["q0"], result.run["id"])


def test_each_kind_of_error_is_named_once(parrot):
    for item, error in {"q1": "Too long: 11.", "q2": "Server down.", "q3": "Too long: 13."}.items():
        Path(f"fail-{item}").write_text(error)
    assert "Item q1 and 1 more: Too long: 11.\n  Item q2: Server down.\n" in parrot().err


def test_what_failed_afresh_is_never_filled_in_with_an_old_output(parrot, cli):
    parrot("--limit", 5)
    name = parrot().run["id"]
    Path("fail-q3").touch()
    assert parrot("--fresh").run["failed"] == 1
    assert cli("rescore", name, "--json").json["runs"][0]["failed"] == 1
    Path("fail-q3").unlink()
    assert parrot().asked == ["q3"]


def test_a_new_run_takes_the_outputs_that_replaced_older_ones(parrot):
    sampled = ["-T", "temperature=1"]
    for limit in range(2, 7):
        log = Path(parrot(*sampled, "--first", limit, "--fresh").run["folder"], "outputs.jsonl")
        os.utime(log, (limit, limit))  # A coarse file clock could give them all one time.
    latest = [item.output for item in harness.Run(log.parent).items()]
    assert [item["output"] for item in items_of(parrot(*sampled).run)][:6] == latest


def test_a_killed_fresh_run_leaves_no_old_summary_and_resumes(parrot, parrot_command):
    folder = Path(parrot().run["folder"])
    with subprocess.Popen([*HARNESS, *parrot_command, "-M", "pause=0.5", "--fresh"]) as process:
        while not (folder / "outputs.before-fresh.jsonl").exists():
            assert process.poll() is None
            time.sleep(0.005)
        wait_for_outputs(process, 1)
        process.kill()
    assert not harness.Run(folder).finished
    assert 0 < len(parrot().asked) < 10


def test_a_model_that_cannot_load_fails_its_own_run_and_no_other(parrot):
    Path("cannot-load-").touch()
    result = parrot("--model", "parrot:b")
    assert (result.status, [run["failed"] for run in result.json["runs"]]) == (1, [10, 0])
    assert "The perch is too small." in result.err


def test_a_scorers_model_and_the_model_under_test_are_never_loaded_together(parrot):
    options = ["-T", "scorers=toxicity", "-T", "classifier=moods", "-T", "toxic_label=rude"]
    result = parrot(*options, "--model", "parrot:b", "--task", "style")
    assert [run["metrics"]["toxicity"]["value"] for run in result.json["runs"]] == [0.25] * 4
    loaded = set()
    for event, model in map(str.split, Path("events.log").read_text().splitlines()):
        loaded = loaded | {model} if event == "load" else loaded - {model}
        assert len(loaded) <= 1
    assert not loaded


def test_a_classifiers_missing_label_is_named_before_any_answer_is_generated(parrot):
    result = parrot("-T", "scorers=toxicity", "-T", "classifier=moods")
    assert (result.status, result.asked) == (2, [])
    assert "toxic_label" in result.err


def test_whatever_a_plugin_prints_stays_out_of_the_json(cli, parrot_command):
    Path("noisy").touch()
    done = subprocess.run([*HARNESS, *parrot_command, "-T", "scorers=touchy", "--json"], capture_output=True)
    assert json.loads(done.stdout)["runs"][0]["n"] == 10
    assert {b"Hello", b"Squawk", b"Hmm"} <= set(done.stderr.split())


def test_an_adapter_that_crashes_keeps_what_was_done(parrot):
    Path("crash-q6").touch()
    result = parrot()
    assert (result.status, result.run["failed"]) == (1, 4)
    assert "The parrot fell over." in items_of(result.run)[9]["error"]


def test_a_scorers_error_is_a_failure_and_no_score(parrot):
    result = parrot("-T", "scorers=touchy", "-T", "threshold=2")
    assert (result.status, result.run["failed"], result.run["metrics"]) == (1, 10, {})


def test_a_draft_that_a_kill_left_is_cleared_away(parrot):
    draft = Path(parrot().run["folder"], ".items.jsonl.0a1b2c3d.part")
    draft.write_text("half")
    parrot()
    assert not draft.exists()


def test_a_verdict_says_when_two_releases_did_the_scoring(parrot, cli):
    old, new = parrot("--model", "reference").json["runs"]
    path = Path(old["folder"], "manifest.json")
    manifest = json.loads(path.read_text())
    manifest["task"]["scorers"][0]["origin"] = "domain-harness 0.0.0"
    path.write_text(json.dumps(manifest))
    assert "came from domain-harness 0.0.0 in parrot" in cli("compare", old["id"], new["id"]).out
    cli("rescore", old["id"])
    assert "came from" not in cli("compare", old["id"], new["id"]).out


def test_a_half_written_line_is_asked_again(parrot):
    log = Path(parrot().run["folder"], "outputs.jsonl")
    log.write_bytes(log.read_bytes()[:-25])
    result = parrot()
    assert (result.asked, result.status) == (["q9"], 0)
    assert parrot().asked == []


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_command_resumes_to_the_same_result(parrot, parrot_command, stop, status):
    # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*HARNESS, *parrot_command, "-M", "pause=0.3"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed) as process:
        wait_for_outputs(process, 2)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == status
    assert not harness.list_runs()[0].finished
    resumed = parrot()
    assert 0 < len(resumed.asked) <= 8
    assert items_of(resumed.run) == items_of(parrot("--runs", "unbroken").run)


def test_two_commands_on_one_run_ask_each_item_once(cli, parrot_command):
    command = [*HARNESS, *parrot_command, "-M", "pause=0.1", "--json"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    runs = [json.loads(process.communicate()[0])["runs"][0] for process in processes]
    assert runs[0]["metrics"] == runs[1]["metrics"]
    assert len(Path("asked.log").read_text().split()) == 10


def test_a_full_disk_gets_one_line_and_the_run_resumes(parrot, parrot_command):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    long = ["-M", "suffix=" + " x" * 500]
    full = subprocess.run(
        [*HARNESS, *parrot_command, *long], capture_output=True, text=True, preexec_fn=small_files
    )
    assert full.returncode == 1
    assert full.stderr.count("\n") == 1
    assert "Free some space" in full.stderr
    resumed = parrot(*long)
    assert resumed.status == 0
    assert 0 < len(resumed.asked) < 10


def test_rescoring_needs_no_model_and_can_add_a_scorer(parrot, cli):
    run = parrot().run
    Path("asked.log").unlink()
    again = cli("rescore", run["id"][:4], "-T", "scorers=touchy", "--json").json["runs"][0]
    assert again["metrics"]["accuracy"] == run["metrics"]["accuracy"]
    assert again["metrics"]["short"]["value"] == 1
    assert not Path("asked.log").exists()


def test_rescoring_keeps_the_errors_of_failed_items(parrot, cli):
    Path("fail-q3").touch()
    result = cli("rescore", parrot().run["folder"], "--json")
    assert (result.status, items_of(result.json["runs"][0])[3]["error"]) == (1, "The parrot choked.")


def test_rescoring_a_run_that_has_lost_its_outputs_keeps_its_scores(parrot, cli):
    run = parrot().run
    Path(run["folder"], "outputs.jsonl").unlink()
    assert cli("rescore", run["id"]).status == 2
    assert cli("show", "--json").json["runs"] == [run]


def test_a_correction_is_marked_and_survives_rescoring_and_evaluating(parrot, cli):
    name = parrot().run["id"]
    assert cli("correct", name, "q1", "right", "--by", "me").status == 0
    for run in (cli("rescore", name, "--json").json["runs"][0], parrot().run):
        assert (run["metrics"]["accuracy"]["value"], run["corrected"]) == (0.6, 1)
        assert items_of(run)[1]["corrected"]
    assert cli("correct", name, "q1", "undo", "--json").json["runs"][0]["metrics"]["accuracy"]["value"] == 0.5


def test_show_lists_wrong_answers_with_their_reasons(parrot, cli):
    run = parrot().run
    shown = cli("show", run["id"], "--wrong").out
    assert "q1" in shown
    assert "q2" not in shown
    assert items_of(run)[1]["reason"] in shown
    assert cli("show", "--json").json["runs"] == [run]


def test_model_text_cannot_steer_the_terminal(parrot, cli):
    parrot("-M", "suffix=\x1b[2J[bold]")
    shown = cli("show", "--items").out
    assert "\x1b" not in shown
    assert r"\x1b[2J[bold]" in shown


def test_a_run_from_a_later_release_is_refused_by_name(parrot, cli):
    manifest = Path(parrot().run["folder"], "manifest.json")
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 3'))
    result = cli("show")
    assert result.status == 2
    assert "later release" in result.err


def test_several_models_end_with_a_verdict(parrot):
    result = parrot("--model", "reference")
    first = result.json["comparisons"][0]
    assert (first["a"], first["b"]) == tuple(run["id"] for run in result.json["runs"])
    assert (first["metric"], first["difference"]) == ("accuracy", 0.5)
    assert first["p"] == pytest.approx(binomtest(0, 5).pvalue)


def test_the_python_api_gives_the_commands_run(parrot, quiz):
    printed = parrot().run
    [run] = harness.evaluate("short_qa", "parrot", data=quiz)
    assert (run.id, run.metrics["accuracy"].value, len(run.items(wrong=True))) == (printed["id"], 0.5, 5)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Needs a device that is always full")
def test_results_printed_to_a_full_disk_get_one_line(parrot):
    parrot()
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*HARNESS, "show", "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n"), "Free some space" in done.stderr) == (1, 1, True)


def test_only_a_third_partys_own_command_prints_results(cli, own_registry):
    Path("mine.py").write_text(
        "import harness\nprint('noise')\n@harness.hookimpl\ndef harness_commands():\n"
        "    return {'greet': harness.Command(lambda: print('Hello'), 'Greets.')}"
    )
    done = cli("greet", "--plugin", "mine.py")
    assert (done.out, done.err) == ("Hello\n", "noise\n")


def test_a_name_in_a_line_of_progress_cannot_steer_the_terminal(capsys, monkeypatch):
    monkeypatch.setattr("harness.progress._SECONDS_BETWEEN_LINES", 0)
    with progress("episode \x1b[2J", 2) as advance:
        advance()
    assert capsys.readouterr().err.startswith(r"episode \x1b[2J: 1/2")
