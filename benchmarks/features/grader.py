"""`open_qa` with its default scorers, on saved answers of three sentences."""

import re
from collections.abc import Iterator
from itertools import permutations

from benchmarks.case import Case, public_rows
from benchmarks.ours import time_scoring
from benchmarks.results import Aim, Result


def measure(case: Case) -> Iterator[Result]:
    """A reference is three verses, and its answer the same verses in another translation."""
    verses = public_rows("similarity/mark1")
    # Also every second and third verse, or there would be too few items for ten times the usual size.
    passages = [verses[start::step][:3] for step in (1, 2, 3) for start in range(len(verses) - 2 * step)]
    translations = ["asv", "bbe", "kjv", "web", "ylt"]
    rows = [
        {
            "question": "What happened next?",
            "expected": [" ".join(_sentence(verse[first]) for verse in three)],
            "output": " ".join(_sentence(verse[second]) for verse in three),
        }
        for first, second in permutations(translations, 2)
        for three in passages
    ]
    rows = case.draw(rows, 200)
    ours = time_scoring(case, "grader", "open_qa", rows)
    aims = [Aim("seconds for 200 answers:", ours.first.seconds, "most", 120)] if len(rows) == 200 else []
    yield Result("grader", len(rows), ours, aims=aims)


def _sentence(verse: str) -> str:
    """A verse's first 16 words, as one sentence."""
    return " ".join(re.findall(r"[\w'’]+,?", verse)[:16]).rstrip(",").capitalize() + "."
