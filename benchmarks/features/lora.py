"""A sweep of eight random LoRAs of rank 64 in one command, beside one lm-eval command for each."""

import operator
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

from benchmarks.case import Case
from benchmarks.features.workloads import beside_lm_eval, cloze
from benchmarks.ours import one_way, time_eval
from benchmarks.results import Aim, Peer, Result
from benchmarks.timing import time_call

ADAPTERS = 8


def save_adapters(base: str, folders: list[Path], seed: int) -> None:
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    config = LoraConfig(task_type="CAUSAL_LM", r=64, lora_alpha=16, target_modules="all-linear")
    tuned = get_peft_model(AutoModelForCausalLM.from_pretrained(base, dtype="float32"), config)
    torch.manual_seed(seed)
    for folder in folders:
        for weight in tuned.parameters():
            if weight.requires_grad:
                torch.nn.init.normal_(weight, std=0.03)
        tuned.save_pretrained(folder, save_embedding_layers=False)


def measure(case: Case) -> Iterator[Result]:
    workload, adapters = cloze(case, 10), [case.folder / f"adapter-{n}" for n in range(ADAPTERS)]
    time_call(case.folder, partial(save_adapters, case.model, adapters, case.seed))
    base = time_eval(one_way(case), "base", workload.task, case.model, **case.hardware).run
    ours = time_eval(case, "sweep", workload.task, adapters, **case.hardware)
    runs, peer = sorted(ours.runs().values(), key=lambda run: run.model), None
    share = statistics.median(run.summary.seconds.model for run in runs) / base.summary.seconds.model
    notes = [f"seconds to load: {' '.join(f'{run.summary.seconds.load:.2f}' for run in runs)}"]
    if case.wants("peer"):
        tried = list(zip(runs, adapters, strict=True))[: case.peer_commands]
        peers = [beside_lm_eval(case, workload, run, f",peft={adapter}")[0] for run, adapter in tried]
        seconds = ADAPTERS * statistics.mean(each.timing.seconds for each in peers)
        in_model = ADAPTERS * statistics.mean(each.timing.model_seconds or 0 for each in peers)
        timing = replace(peers[0].timing, seconds=seconds, model_seconds=in_model)
        peer = Peer("lm-eval", timing, reduce(operator.and_, (each.agreement for each in peers)))
        notes += [f"lm-eval's times are extrapolated from {len(peers)} of {ADAPTERS} commands"] * (
            len(peers) < ADAPTERS
        )
    aims = [Aim("the median adapter's time over its base's:", share, "most", 1.1)]
    yield Result("lora", base.summary.n, ours, peer, notes, aims, whole_aim=4)
