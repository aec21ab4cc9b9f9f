"""The matcher's speed on EVOUNA, and its agreement with published verdicts on held-out questions."""

import zlib
from collections.abc import Iterator
from functools import partial

from benchmarks.case import Case, Row, public_rows
from benchmarks.ours import time_scoring
from benchmarks.results import Aim, Result
from benchmarks.timing import clocked, time_call
from harness.matching import is_prose, match

_TRIVIA = {"matching/evouna_nq": 401, "matching/evouna_tq": 200}
_WORKED = ("gsm8k", "bbh", "math", "financebench", "reasoned_answers")


def _references(row: Row) -> list[str]:
    return [row["expected"]] if isinstance(row["expected"], str) else row["expected"]


def _verdicts(rows: list[Row]) -> list[bool]:
    return [match(row["output"], _references(row), question=row["question"]).correct for row in rows]


def _agreement(name: str) -> str:
    """A hash of the question holds out a fifth of EVOUNA and two fifths of the rest. No rule saw those."""
    first = 4 if name in _TRIVIA else 3
    rows = [row for row in public_rows(name) if zlib.crc32(row["question"].encode()) % 5 >= first]
    if name.startswith("grading/"):  # The grader takes the rest.
        rows = [row for row in rows if row.get("numeric", not all(map(is_prose, _references(row))))]
    pairs = [(row["correct"], verdict) for row, verdict in zip(rows, _verdicts(rows), strict=True)]
    agreed, wrong = sum(a == b for a, b in pairs), [verdict for right, verdict in pairs if not right]
    return (
        f"{name}, held out: agrees on {agreed} of {len(rows)} ({agreed / len(rows):.1%}); "
        f"accepts {sum(wrong)} of {len(wrong)} wrong answers"
    )


def measure(case: Case) -> Iterator[Result]:
    """Size 10 times all of EVOUNA, and adds the agreement."""
    rows = [row for name, usual in _TRIVIA.items() for row in case.draw(public_rows(name), usual)]
    short = [row for row in rows if not all(map(is_prose, _references(row)))]
    ours = time_scoring(case, "matcher", "short_qa", short, only_scorers="match", review=False)
    _, (seconds, _) = time_call(case.folder, partial(clocked, partial(_verdicts, rows)))
    # Among fewer answers, loading the matcher would decide the rate.
    whole = len(rows) >= 4000
    aims = [Aim("verdicts a second:", len(rows) / seconds, "least", 5000)] if whole else []
    names = [*_TRIVIA, *(f"grading/{name}" for name in _WORKED)] if whole else []
    yield Result("matcher", len(short), ours, notes=list(map(_agreement, names)), aims=aims)
