"""The verdict on one reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.matching.folding import fold


@dataclass(frozen=True)
class Verdict:
    correct: bool
    reason: str


def match(
    output: str, expected: Sequence[str], *, question: str = "", answer_start: str = "", cloze: bool = False
) -> Verdict:
    """Whether `output` gives one of the `expected` alternatives."""
    for answer in expected:
        if fold(answer) and f" {fold(answer)} " in f" {fold(output)} ":
            return Verdict(True, f'says "{answer}"')
    return Verdict(False, "does not give the expected answer")
