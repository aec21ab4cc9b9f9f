"""The time to a verdict on 5-shot choices, beside lm-eval running both models on every item."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import harness
from benchmarks.case import Case, Row, public
from benchmarks.features.workloads import CHOICE, Workload, beside_lm_eval
from benchmarks.ours import one_way, time_eval
from benchmarks.results import Peer, Result

BASE = "HuggingFaceTB/SmolLM2-135M"
RIVALS = {"clear": "Qwen/Qwen2.5-0.5B", "close": "HuggingFaceTB/SmolLM2-135M-Instruct"}
PEER_ITEMS = 16
"""lm-eval would take hours on a CPU, so its time in the model is scaled up from so many items."""


def _rows(folder: str) -> Iterator[Row]:
    for file in sorted(public(folder).glob("*.csv")):
        with file.open(encoding="utf-8", newline="") as source:
            for row in csv.DictReader(source):
                if all(row[letter].strip() for letter in "ABCD"):
                    yield {name: row[name] for name in ("Question", *"ABCD", "Answer")}


def _lm_eval_in_full(case: Case, task: Path, models: list[str], count: int) -> Peer:
    workload = Workload(task, [CHOICE], case.batches((1, 4), (4, 16, 64)), None, lambda _: list("ABCD"))
    sample = time_eval(one_way(case), "sample", task, models, limit=PEER_ITEMS, **case.hardware).runs()
    first, second = (
        beside_lm_eval(replace(case, model=model), workload, run)[0] for (_, model), run in sample.items()
    )
    measured = (first.timing.model_seconds or 0) + (second.timing.model_seconds or 0)
    in_model = measured * count / min(count, PEER_ITEMS)
    seconds = first.timing.seconds + second.timing.seconds - measured + in_model
    agreement = first.agreement and second.agreement and first.agreement & second.agreement
    return Peer("lm-eval", replace(first.timing, seconds=seconds, model_seconds=in_model), agreement)


def measure(case: Case, pair: str) -> Iterator[Result]:
    rows = case.draw(_rows("cmmlu/test"), 2000)
    shots = case.write("shots.jsonl", case.shuffled(_rows("cmmlu/dev"))[:5])
    task = case.task("choices", "multiple_choice", rows, shots=5, shots_data=shots, chat=False)
    models = [BASE, RIVALS[pair]]
    ours = time_eval(case, pair, task, models, until_verdict=True, **case.hardware)
    runs = ours.runs()
    notes = [harness.compare([runs["choices", model] for model in models])[0].sentence]
    peer = _lm_eval_in_full(case, task, models, len(rows)) if case.wants("peer") else None
    if peer:
        notes.append(f"lm-eval's times are extrapolated from {PEER_ITEMS} items of each model")
    yield Result(f"verdict-{pair}", len(rows), ours, peer, notes, whole_aim=50 if pair == "clear" else None)
