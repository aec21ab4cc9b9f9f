"""`check` on a random LoRA adapter, with trivia as its domain. An item here is one of each task."""

from collections.abc import Iterator
from functools import partial

from benchmarks.case import Case, public_rows
from benchmarks.features.lora import save_adapters
from benchmarks.ours import time_operation
from benchmarks.results import Result
from benchmarks.timing import time_call


def measure(case: Case) -> Iterator[Result]:
    adapter, rows = case.folder / "adapter", case.shuffled(public_rows("qa/triviaqa"))
    time_call(case.folder, partial(save_adapters, case.model, [adapter], case.seed))
    count = case.count(4)
    data, train = case.write("test.jsonl", rows[:count]), case.write("train.jsonl", rows[count // 2 :])
    ours = time_operation(case, "check", adapter, data=data, train=[train], limit=count, **case.hardware)
    yield Result("check", count, ours)
