"""Controls: cases with a known verdict, made from the user's own texts, that test a grader on this data."""

import re
from collections.abc import Iterable
from zlib import crc32

from harness.grading.claims import ClaimCheck, Grader, split_claims
from harness.grading.evidence import coverage
from harness.requests import Failure
from harness.scoring import Ask

_MOST_TEXTS = 8
_NUMBER = re.compile(r"(?<![A-Za-z\d.,])[1-9]\d{0,8}(?![A-Za-z\d])")
_UNRELATED = "The ferry was painted green last spring."


def why_unreliable(grader: Grader, texts: Iterable[str], ask: Ask) -> str:
    """One sentence if the grader can't tell these texts from wrong ones, else an empty string.

    It must accept exact copies of a claim 50 points more often than another item's claim, or a copy with a
    number changed.
    """
    # A hash picks the same texts whatever their order.
    sample = sorted(set(texts), key=lambda text: (crc32(text.encode(errors="replace")), text))[:_MOST_TEXTS]
    claims = [max(each, key=_has_number) for text in sample if (each := split_claims(text))]
    if not claims:
        return ""
    controls = {
        "": [ClaimCheck(claim, claim) for claim in claims],
        "another item's text": [ClaimCheck(_least_related(claim, claims), claim) for claim in claims],
        "a copy with a number changed": [
            ClaimCheck(_NUMBER.sub(lambda number: str(int(number[0]) * 2 + 3), claim, count=1), claim)
            for claim in filter(_has_number, claims)
        ],
    }
    grades = iter(grader.grade_controls([check for checks in controls.values() for check in checks], ask))
    verdicts = {name: [next(grades) for _ in checks] for name, checks in controls.items()}
    # A control that could not be graded counts against the grader.
    accepted = sum(
        not isinstance(grade, Failure) and grade.verdict == "supported" for grade in verdicts.pop("")
    )
    # The entailment grader accepts real copies by rule, so only a chat model must get nearly all of them.
    least = 0.75 * len(claims) if grader.kind == "generate" else 0
    for name, found in verdicts.items():
        missed = sum(isinstance(grade, Failure) or grade.verdict == "supported" for grade in found)
        if found and (accepted < least or accepted / len(claims) - missed / len(found) < 0.5):
            return (
                f"The grader can't read this data: on controls it accepted {accepted} of {len(claims)} exact "
                f"copies and rejected {name} in {len(found) - missed} of {len(found)} cases, so name a "
                "stronger model with --grader."
            )
    return ""


def _has_number(claim: str) -> bool:
    return bool(_NUMBER.search(claim))


def _least_related(claim: str, claims: Iterable[str]) -> str:
    """Two items may well share an answer, so the one with the fewest of the claim's words is taken."""
    other = min(claims, key=lambda each: coverage(claim, each))
    return other if coverage(claim, other) < 0.5 else _UNRELATED
