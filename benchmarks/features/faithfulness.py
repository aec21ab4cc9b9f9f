"""`faithfulness` on one sentence of a SQuAD passage, checked against that passage."""

from collections.abc import Iterator

from benchmarks.case import Case, public_rows
from benchmarks.ours import time_scoring
from benchmarks.results import Result
from harness.text import sentences


def measure(case: Case) -> Iterator[Result]:
    every = (
        {
            "question": row["question"],
            "context": row["context"],
            "expected": row["answers"],
            "output": sentence,
        }
        for row in public_rows("qa/squad_history")
        for sentence in sentences(row["context"])
        if row["answers"] and row["answers"][0] in sentence
    )
    rows = case.draw(every, 8)
    ours = time_scoring(case, "faithfulness", "short_qa", rows, only_scorers="faithfulness")
    yield Result("faithfulness", len(rows), ours)
