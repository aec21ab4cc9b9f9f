"""The model writes questions from SQuAD's passages, and the filters and the grader check them."""

from collections.abc import Iterator

from benchmarks.case import Case, public_rows, read_rows
from benchmarks.ours import time_operation
from benchmarks.results import Result


def measure(case: Case) -> Iterator[Result]:
    passages = case.shuffled(dict.fromkeys(row["context"] for row in public_rows("qa/squad_history")))
    source, limit = case.write("passages.jsonl", ({"text": text} for text in passages)), case.count(3)
    ours = time_operation(
        case,
        "make-qa",
        source,
        model=case.model,
        out="items.jsonl",
        limit=limit,
        seed=case.seed,
        **case.hardware,
    )
    yield Result(
        "make-qa", limit, ours, notes=[f"{len(read_rows(ours.folder / 'items.jsonl'))} questions kept"]
    )
