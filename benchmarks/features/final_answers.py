"""Worked answers to GSM8K, BIG-Bench Hard and MATH, each after a block of reasoning."""

from collections.abc import Iterator
from itertools import chain

from benchmarks.case import Case, public_rows
from benchmarks.ours import time_scoring
from benchmarks.results import Result


def measure(case: Case) -> Iterator[Result]:
    every = chain(*(public_rows(f"grading/{name}") for name in ("gsm8k", "bbh", "math")))
    rows = [
        {
            "question": row["question"],
            "expected": row["expected"] if isinstance(row["expected"], list) else [row["expected"]],
            "output": f"<think>{row['question']}</think>{row['output']}",
        }
        for row in case.draw(every, 70)
    ]
    yield Result(
        "final-answers",
        len(rows),
        time_scoring(case, "worked", "short_qa", rows, only_scorers="match", review=False),
    )
