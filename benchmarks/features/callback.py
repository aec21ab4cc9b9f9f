"""`EvalCallback` in a plain Trainer: what it adds to one step of training, beside two plain evaluations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import harness
from benchmarks.case import Case
from benchmarks.features.workloads import cloze
from benchmarks.ours import Ours, one_way, time_eval
from benchmarks.results import Aim, Result
from benchmarks.timing import time_call


def _train(case: Case, task: Path) -> float:
    """The seconds that its evaluations, before the step and after it, spent in the model."""
    from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

    tokenizer = AutoTokenizer.from_pretrained(case.model)
    model = AutoModelForCausalLM.from_pretrained(case.model, dtype=case.dtype)
    ids = tokenizer("One short sentence to learn.").input_ids
    arguments = TrainingArguments("out", max_steps=1, save_strategy="no", use_cpu=case.device == "cpu")
    callback = harness.EvalCallback(task)
    rows = [{"input_ids": ids, "labels": ids}]
    Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[callback]).train()
    return float(sum(run.summary.seconds.model for run in callback.runs))


def measure(case: Case) -> Iterator[Result]:
    task = cloze(case, 10).task
    timing, in_model = time_call(case.folder, partial(_train, case, task))
    plain = time_eval(one_way(case), "plain", task, case.model, **case.hardware).run
    share = Aim("time in the model over eval's:", in_model / (2 * plain.summary.seconds.model), "most", 1.25)
    ours = Ours(None, replace(timing, model_seconds=in_model), case.folder)
    yield Result("callback", plain.summary.n, ours, aims=[share])
