"""`harness.EvalCallback` in plain transformers and trl trainers."""

import re
import runpy
import sys

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    EarlyStoppingCallback,
    Trainer,
    TrainingArguments,
    set_seed,
)

import harness

ROWS = [{"question": "Who rows?", "answer": "Ada"}, {"question": "What sank?", "answer": "Heron"}]
METRIC = "eval_short_qa_exact_match"


@pytest.fixture
def callback(tmp_path):
    def make(**options):
        settings = {"data": ROWS, "task_options": {"max_tokens": 8}, "runs": tmp_path / "runs"}
        return harness.EvalCallback("short_qa", **settings | options)

    return make


@pytest.fixture
def plain(tiny_model, tmp_path):
    """A transformers Trainer that learns the answers, with dropout, and is given no tokenizer."""

    def make(callbacks, held_out=False, **options):
        tokenizer = AutoTokenizer.from_pretrained(tiny_model("gpt2"))
        texts = [f"Question: {row['question']}\nAnswer: {row['answer']}<|end|>" for row in ROWS]
        rows = [{"input_ids": ids, "labels": ids} for ids in tokenizer(texts).input_ids]
        settings = {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1, "use_cpu": True}
        settings |= {"max_steps": 4, "learning_rate": 0.01, "disable_tqdm": True, "report_to": "none"}
        return Trainer(
            AutoModelForCausalLM.from_pretrained(tiny_model("gpt2")),
            TrainingArguments(tmp_path / "out", **settings | options),
            train_dataset=rows,
            eval_dataset=rows if held_out else None,
            callbacks=callbacks,
        )

    return make


def logged(trainer, name):
    return {entry["step"]: entry[name] for entry in trainer.state.log_history if name in entry}


def test_tensorboard_gets_the_scores_and_the_best_checkpoint_is_chosen_by_them(plain, callback, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    def rising(answer):
        return float(trainer.state.global_step == 2)

    options = {"eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "max_steps": 20}
    options |= {"load_best_model_at_end": True, "metric_for_best_model": "short_qa_rising"}
    watching = callback(task_options={"max_tokens": 4, "scorers": [rising]})
    trainer = plain([EarlyStoppingCallback(2), watching], held_out=True, report_to="tensorboard", **options)
    trainer.train()

    [events] = (tmp_path / "out").rglob("events.out.*")
    scalars = EventAccumulator(str(events)).Reload().Scalars("eval/short_qa_rising")
    assert [(each.step, each.value) for each in scalars] == [(0, 0), (2, 1), (4, 0), (6, 0)]
    assert trainer.state.best_model_checkpoint.endswith("checkpoint-2")
    assert METRIC in trainer.evaluate()
    assert watching.runs[-1].manifest.model.profile.step == 2


def test_without_a_held_out_set_it_runs_at_each_save_and_the_site_draws_a_curve(
    plain, callback, cli, tmp_path
):
    watching = callback()
    trainer = plain([watching], max_steps=150, save_steps=100, metric_for_best_model=METRIC)
    trainer.train()
    scores = logged(trainer, METRIC)
    assert (list(scores), scores[0], scores[150]) == ([0, 100, 150], 0, 1)
    assert trainer.state.best_model_checkpoint.endswith("100" if scores[100] == 1 else "150")

    plain([callback(name="second")], max_steps=1).train()
    assert cli("leaderboard", "--out", "site").status == 0
    [page] = (tmp_path / "site").glob("task-*.html")
    curves = [re.findall(r"Step (\d+): ", each) for each in page.read_text().split("<figure")]
    assert sorted(sorted(set(each)) for each in curves if each) == [["0", "1"], ["0", "100", "150"]]


def sft_with_lora(tiny_model, tmp_path, callbacks):
    from datasets import Dataset
    from peft import LoraConfig
    from trl import SFTConfig, SFTTrainer

    set_seed(0)
    options = {"max_steps": 4, "per_device_train_batch_size": 1, "learning_rate": 0.01, "logging_steps": 1}
    return SFTTrainer(
        str(tiny_model(chat=True)),
        SFTConfig(
            tmp_path / "out", use_cpu=True, bf16=True, disable_tqdm=True, neftune_noise_alpha=5, **options
        ),
        train_dataset=Dataset.from_list(
            [{"prompt": row["question"], "completion": row["answer"]} for row in ROWS]
        ),
        peft_config=LoraConfig(lora_dropout=0.3, task_type="CAUSAL_LM"),
        callbacks=callbacks,
    )


@pytest.mark.parametrize("library", ["transformers", "trl"])
def test_training_ends_with_the_same_weights_and_logs(plain, callback, tiny_model, tmp_path, library):
    trainers = []
    for callbacks in ([], [callback(every=1)]):
        if library == "trl":
            trainers.append(sft_with_lora(tiny_model, tmp_path, callbacks))
        else:
            trainers.append(plain(callbacks, logging_steps=1))
        trainers[-1].train()
    alone, watched = trainers
    torch.testing.assert_close(watched.model.state_dict(), alone.model.state_dict(), atol=0, rtol=0)
    assert list(logged(watched, METRIC)) == [0, 1, 2, 3, 4]
    for name in ("loss", "mean_token_accuracy"):
        assert logged(watched, name) == logged(alone, name)


def test_two_callbacks_with_one_task_must_be_told_apart(plain, callback):
    with pytest.raises(harness.InputError, match="prefix"):
        plain([callback(), callback(data=ROWS[:1])], max_steps=1).train()
    trainer = plain([callback(), callback(data=ROWS[:1], prefix="first")], max_steps=1)
    trainer.train()
    assert list(logged(trainer, METRIC)) == list(logged(trainer, "eval_first_short_qa_exact_match")) == [0, 1]


def test_a_misspelt_task_is_named_before_the_first_step(plain):
    trainer = plain([harness.EvalCallback("short_qq")])
    with pytest.raises(harness.InputError, match="short_qa"):
        trainer.train()
    assert trainer.state.global_step == 0


def test_it_needs_neither_trl_nor_datasets(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("harness_plugins.training.")]:
        monkeypatch.delitem(sys.modules, name)
    for name in ("trl", "datasets"):
        monkeypatch.setitem(sys.modules, name, None)
    assert runpy.run_module("harness_plugins.training.callback")["EvalCallback"]("short_qa").runs == []
