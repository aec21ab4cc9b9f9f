"""A function as the model, a DataFrame as the data and a function as a scorer, through to a DataFrame."""

from collections.abc import Iterator
from functools import partial

import harness
from benchmarks.case import Case, Row, need
from benchmarks.free_model import questions, quoted
from benchmarks.ours import Ours
from benchmarks.results import Result
from benchmarks.timing import time_call


def _is_brief(answer: harness.Answer) -> bool:
    return len(answer.text) < 20


def _evaluate(rows: list[Row]) -> int:
    import pandas

    [run] = harness.evaluate(
        "short_qa", quoted, data=pandas.DataFrame(rows), task_options={"scorers": [_is_brief]}
    )
    return len(run.to_pandas())


def measure(case: Case) -> Iterator[Result]:
    need("pandas")
    timing, count = time_call(case.folder, partial(_evaluate, list(questions(case.count(5000), case.seed))))
    yield Result("python-objects", count, Ours(None, timing, case.folder))
