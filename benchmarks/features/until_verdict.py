"""The time to a verdict on 5-shot choices, beside lm-eval running both models on every item."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import harness
from benchmarks.case import Case, Row, sermon_passages
from benchmarks.features.workloads import CHOICE, Workload, beside_lm_eval
from benchmarks.ours import one_way, time_eval
from benchmarks.results import Peer, Result

PAIRS = {
    "clear": ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M"],
    "close": ["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct"],
}
PEER_ITEMS = 24
"""lm-eval is too slow to run in full on a CPU, so its time in the model is scaled up from so many items."""


def _rows(case: Case) -> list[Row]:
    """Shaped like HellaSwag: twenty words of a sermon, the next five, and five from three other places."""
    passages = [passage.split() for passage in case.shuffled(sermon_passages(25))]
    endings = [" ".join(words[20:]) for words in passages]
    return [
        {"id": n, "question": " ".join(words[:20]), "choices": [endings[n - k] for k in (0, 901, 902, 903)]}
        | {"label": 0}
        for n, words in enumerate(passages)
    ]


def _lm_eval_in_full(case: Case, task: Path, models: list[str], rows: list[Row]) -> Peer:
    count = len(rows)
    workload = Workload(
        task, [CHOICE], case.batches((8, 32), (64, 256)), None, lambda n: rows[int(n)]["choices"]
    )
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
    every = _rows(case)
    rows, shots, models = every[:-5][: case.count(2000)], case.write("shots.jsonl", every[-5:]), PAIRS[pair]
    task = case.task("choices", "multiple_choice", rows, shots=5, shots_data=shots, chat=False, key="index")
    ours = time_eval(case, pair, task, models, until_verdict=True, **case.hardware)
    runs = ours.runs()
    notes = [harness.compare([runs["choices", model] for model in models])[0].sentence]
    peer = _lm_eval_in_full(case, task, models, rows) if case.wants("peer") else None
    if peer:
        notes.append(f"lm-eval's times are extrapolated from {PEER_ITEMS} items of each model")
    yield Result(f"verdict-{pair}", len(rows), ours, peer, notes, whole_aim=50 if pair == "clear" else None)
