"""Whole trainings, through the command and the Python API."""

import json
import math
import shutil
import subprocess
import sys

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import harness
from harness import InputError
from harness.store.lineage import read_lineage

SHORT = {"steps": 2, "checkpoints": 1}

PLUGIN = '''
import harness

def shout(data: harness.Data, *, mark: str = "!", times: int = 1) -> harness.Recipe:
    """Learn texts in capitals."""
    rows = [{"text": row.text("text").upper() + mark * times} for row in data.rows("text")]

    def build(session):
        from trl import SFTConfig, SFTTrainer

        return session.trainer(SFTTrainer, SFTConfig, rows)

    return harness.Recipe({"data": rows}, build)

@harness.hookimpl
def harness_trainers():
    return {"shout": shout, "broken": "no_such_module:trainer"}
'''


def weights(folder):
    [file] = folder.glob("*.safetensors")
    return load_file(file)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_four_methods_chain_and_still_load_after_a_move(cli, data, tiny_model, tmp_path, monkeypatch):
    parent = shutil.copytree(tiny_model(chat=True), tmp_path / "work" / "base").name
    monkeypatch.chdir(tmp_path / "work")
    first = {}
    for method in ("dap", "sft", "dpo", "kto"):
        options = [
            "--steps",
            3,
            "--learning-rate",
            0.01,
            "--checkpoints",
            1,
            "--dtype=float32",
            *["--mu", 0] * (method == "kto"),
        ]
        done = cli(
            "train", method, "--model", parent, "--data", data[method], "--out", method, *options, "--json"
        )
        lineage = done.json["lineage"]
        assert (lineage["parent"]["relative"], lineage["seed"]) == (f"../{parent}", 0)
        assert lineage["data"][0]["sources"] == [str(data[method])]
        first[method], parent = lineage["losses"][0], method
    # Each preference trainer starts level with its reference, which is therefore its parent.
    assert (first["dpo"], first["kto"]) == pytest.approx((math.log(2), 0.5), abs=1e-5)

    monkeypatch.chdir(tmp_path)
    moved = (tmp_path / "work").rename(tmp_path / "moved")
    expected = AutoModelForCausalLM.from_pretrained(moved / "base")
    for method in first:
        expected = PeftModel.from_pretrained(expected, moved / method).merge_and_unload()
    torch.testing.assert_close(
        harness.open_model("moved/kto", device="cpu", dtype="float32").load_hf_model().state_dict(),
        expected.state_dict(),
    )

    harness.train("sft", "moved/dap", data["sft"], "moved/sft", overwrite=True, **SHORT)
    with pytest.raises(InputError, match="other weights now"):
        harness.train("kto", "moved/dpo", data["kto"], "again", **SHORT)


def test_dpo_on_an_sft_adapter_starts_from_the_sft_model(built, data, tiny_model, tmp_path):
    tuned = harness.train("sft", tiny_model(), data["sft"], tmp_path / "sft", learning_rate=0.01, **SHORT)
    start = built("dpo", tuned.folder, data["dpo"], dtype="float32").model.unload().cpu()
    expected = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny_model()), tuned.folder)
    torch.testing.assert_close(start.state_dict(), expected.merge_and_unload().state_dict())


def test_a_model_learns_what_evaluation_then_asks_at_each_checkpoint(cli, data, tiny_model, tmp_path):
    rows = [json.loads(line) for line in data["sft"].read_text().splitlines()[:4]]
    (tmp_path / "qa.csv").write_text(
        "question,answer\n" + "".join(f"{r['prompt']},{r['completion']}\n" for r in rows)
    )
    (tmp_path / "qa.yaml").write_text("task: short_qa\ndata: qa.csv\nmax_tokens: 8\n")
    options = ["--full", "--steps", 40, "--batch-size", 4, "--learning-rate", 0.01, "--checkpoints", 2]
    done = cli(
        "train",
        "sft",
        "--model",
        tiny_model(chat=True),
        "--data",
        "qa.csv",
        "--out",
        "out",
        *options,
        "--eval",
        "qa.yaml",
    )
    assert done.status == 0, done.err
    runs = {run.manifest.model.profile.step: run for run in harness.list_runs("runs")}
    assert runs.keys() == {None, 20, 40}
    assert [runs[step].summary.metrics["accuracy"].value for step in (None, 40)] == [0, 1]


@pytest.mark.parametrize("method", ["sft", "dpo"])
def test_each_checkpoint_is_evaluated_before_training_goes_on(
    data, tiny_model, tmp_path, monkeypatch, method
):
    from harness_plugins.training.output import OutputFolder

    # GPT-2 has dropout, so the random state matters too.
    given = method, tiny_model("gpt2"), data[method]
    options = {"epochs": 2, "batch_size": 4, "checkpoints": 3, "learning_rate": 0.003, "dtype": "float32"}
    whole = harness.train(*given, tmp_path / "whole", **options)
    runs, saved, scored = tmp_path / "runs", OutputFolder.saved, {}

    def watched(output, lineage, keep):
        scored[lineage.step] = {run.manifest.model.profile.step for run in harness.list_runs(runs)}
        saved(output, lineage, keep)

    monkeypatch.setattr(OutputFolder, "saved", watched)
    paused = harness.train(*given, tmp_path / "out", eval="askhist_cloze", eval_limit=2, runs=runs, **options)
    assert scored == {2: set(), 4: {None, 2}, 6: {None, 2, 4}}
    assert [run.manifest.model.profile.step for run in paused.runs] == [None, 2, 4, 6]
    assert paused.lineage.losses == pytest.approx(whole.lineage.losses, abs=1e-5)
    assert paused.lineage.held_out.keys() == whole.lineage.held_out.keys()
    torch.testing.assert_close(weights(paused.folder), weights(whole.folder))


def test_the_precision_is_not_taken_from_accelerates_configuration(built, data, tiny_model, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    assert not built("sft", tiny_model(), data["sft"], dtype="float32").accelerator.native_amp


@pytest.mark.parametrize("method", ["dap", "sft", "dpo", "kto"])
def test_the_defaults_work_and_move_the_weights(data, tiny_model, tmp_path, method):
    trained = harness.train(method, tiny_model(), data[method], tmp_path / "out")
    third = trained.lineage.steps // 3
    assert sum(trained.lineage.losses[-third:]) < sum(trained.lineage.losses[:third])
    assert all(weight.any() for weight in weights(trained.folder).values())
    assert not any(file.suffix == ".pt" for file in contents(trained.folder))


def test_dpo_keeps_the_checkpoint_with_the_best_reward_accuracy(data, table, tiny_model, tmp_path):
    rows = [json.loads(line) for line in data["dpo"].read_text().splitlines()]
    opposite = table([row | {"chosen": row["rejected"], "rejected": row["chosen"]} for row in rows])
    options = {"steps": 4, "batch_size": 4, "checkpoints": 4, "learning_rate": 0.003, "dtype": "float32"}
    trained = harness.train("dpo", tiny_model(), data["dpo"], tmp_path / "out", held_out=opposite, **options)
    assert (trained.lineage.step, trained.lineage.steps) == (1, 4)
    torch.testing.assert_close(weights(trained.folder), weights(trained.checkpoints[0]), atol=0, rtol=0)


@pytest.mark.parametrize("method", ["sft", "dpo", "kto"])
def test_a_prompt_that_fills_the_limit_is_dropped_and_counted(data, table, tiny_model, tmp_path, method):
    long = table([json.loads(data[method].read_text().splitlines()[0]) | {"prompt": "x" * 100}])
    trained = harness.train(
        method, tiny_model(), [data[method], long], tmp_path / "out", max_length=80, epochs=1
    )
    assert trained.lineage.counts["dropped"] == 1
    assert all(map(math.isfinite, trained.lineage.losses))
    with pytest.raises(InputError, match="Every prompt fills"):
        harness.train(method, tiny_model(), long, tmp_path / "out", max_length=80, overwrite=True)
    assert read_lineage(tmp_path / "out") == trained.lineage


@pytest.mark.parametrize(
    ("method", "full", "where", "call"),
    [
        ("sft", False, "transformers.Trainer._save_rng_state", 2),
        ("sft", True, "transformers.Trainer._save_rng_state", 3),
        ("dpo", True, "transformers.Trainer._save_rng_state", 2),
        ("kto", False, "transformers.Trainer._save_rng_state", 1),
        ("dpo", False, "harness_plugins.training.output.OutputFolder.finish", 1),
    ],
)
def test_an_interrupted_training_ends_as_an_unbroken_one(
    data, tiny_model, tmp_path, monkeypatch, method, full, where, call
):
    import pkgutil

    options = {"epochs": 2, "batch_size": 4, "checkpoints": 3, "full": full, "learning_rate": 0.003}
    options["dtype"] = "float32"
    whole = harness.train(method, tiny_model(), data[method], tmp_path / "whole", **options)
    real, calls = pkgutil.resolve_name(where), iter(range(1, 100))

    def dying(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(where, dying)
        harness.train(method, tiny_model(), data[method], tmp_path / "out", **options)
    before = {each: each.stat().st_mtime_ns for each in tmp_path.glob("out/checkpoint-*/lineage.json")}
    assert len(before) == (3 if where.endswith("finish") else call - 1)
    with pytest.raises(InputError, match="seed was 0"):
        harness.train(method, tiny_model(), data[method], tmp_path / "out", seed=1, **options)

    resumed = harness.train(method, tiny_model(), data[method], tmp_path / "out", **options)
    assert resumed.lineage.losses == pytest.approx(whole.lineage.losses, abs=1e-5)
    torch.testing.assert_close(weights(resumed.folder), weights(whole.folder))
    assert before == {each: each.stat().st_mtime_ns for each in before}


def test_a_finished_command_does_nothing_and_imports_no_torch(data, tiny_model, tmp_path):
    harness.train("sft", tiny_model(), data["sft"], tmp_path / "out", **SHORT)
    before = contents(tmp_path / "out")
    copy = shutil.copy(data["sft"], tmp_path / "renamed.jsonl")
    command = [
        "train",
        "sft",
        "--model",
        tiny_model(),
        "--data",
        copy,
        "--out",
        "out",
        "--steps",
        "2",
        "--checkpoints",
        "1",
    ]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "already trained" in done.stdout
    assert "torch" not in done.stderr
    assert contents(tmp_path / "out") == before


def test_another_training_replaces_an_output_only_when_asked(data, tiny_model, tmp_path):
    out = tmp_path / "out"
    harness.train("sft", tiny_model(), data["sft"], out, **SHORT)
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    for model, path, options, said in [
        (tiny_model(), data["sft"], {"lora_rank": 4}, "lora_rank was 16"),
        (tiny_model(), [data["sft"], data["sft"]], {}, "its data"),
        (tiny_model(seed=1), data["sft"], {}, "its parent"),
        (out, data["sft"], {"overwrite": True}, "holds the model to train"),
        (out / "checkpoint-2", data["sft"], {"overwrite": True}, "holds the model to train"),
    ]:
        with pytest.raises(InputError, match=said):
            harness.train("sft", model, path, out, **SHORT, **options)
    with pytest.raises(InputError, match="-M base"):
        harness.train(
            "sft", out, data["sft"], tmp_path / "next", model_options={"base": str(tiny_model(seed=1))}
        )
    with pytest.raises(InputError, match="holds a model already"):
        harness.train("sft", tiny_model(), data["sft"], shutil.copytree(tiny_model(), tmp_path / "other"))
    assert contents(out) == before

    trained = harness.train("sft", tiny_model(), data["sft"], out, steps=1, full=True, overwrite=True)
    assert [each.name for each in trained.checkpoints] == ["checkpoint-1"]
    assert not (out / "adapter_config.json").exists()
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("method", "options", "said"),
    [
        ("sft", ["--epochs", "0"], "above 0"),
        ("sft", ["--learning-rate", "nan"], "above 0"),
        ("sft", ["--schedule", "cosin"], '"cosine"'),
        ("sft", ["--replay-share", "0.1"], "--replay"),
        ("sft", ["--replay-share", "2"], "between 0 and 1"),
        ("sft", ["--max-length", "9999"], "2048"),
        ("sft", ["--lora-targets", "q_proj,nope"], '"nope"'),
        ("sft", ["--eval", "short_qq"], '"short_qa"'),
        ("sft", ["--dtype", "float16", "--device", "cpu"], "float32"),
        ("sft", ["--learning-rate", "1e30", "--full"], "not finite"),
        ("kto", ["--batch-size", "1"], "--batch-size 2"),
        ("kto", ["--mu", "-1"], "0 or more"),
    ],
)
def test_a_bad_option_gets_one_line_and_no_model(cli, data, tiny_model, tmp_path, method, options, said):
    done = cli("train", method, "--model", tiny_model(), "--data", data[method], "--out", "out", *options)
    assert done.status == 2
    assert said in done.err.splitlines()[-1]
    assert not read_lineage(tmp_path / "out")


def test_a_strangers_trainer_gets_its_options_and_all_the_rest(
    cli, data, tiny_model, tmp_path, own_registry, monkeypatch
):
    monkeypatch.delitem(sys.modules, "harness_plugins.training.command", raising=False)
    (tmp_path / "mine.py").write_text(PLUGIN)
    given = [
        "--plugin",
        "mine.py",
        "--model",
        tiny_model(),
        "--data",
        data["dap"],
        "--out",
        "out",
        "--steps",
        2,
    ]
    lineage = cli("train", "shout", *given, "--times", 3, "--json").json["lineage"]
    assert (lineage["method"], lineage["settings"]["times"], len(lineage["losses"])) == ("shout", 3, 2)
    assert "no_such_module" in cli("train", "broken", *given).err


def test_training_sends_no_telemetry(data, tiny_model, tmp_path, monkeypatch):
    from huggingface_hub.utils import _telemetry

    started = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(_telemetry, "_start_telemetry_thread", lambda: started.append(True))
    harness.train("sft", tiny_model(), data["sft"], tmp_path / "out", **SHORT)
    assert not started
