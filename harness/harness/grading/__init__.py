"""Grades prose claim by claim, with an entailment model or a chat model."""

from collections.abc import Sequence

from harness.grading.chat import ChatGrader
from harness.grading.claims import ClaimCheck, Grader
from harness.grading.entailment import DEFAULT_GRADER, EntailmentGrader
from harness.requests import Failure
from harness.scoring import Ask

__all__ = ["DEFAULT_GRADER", "supports"]

GRADING_VERSION = 1
"""Raise it with any change that moves a score, so that old and new scores are not compared."""


def grader_for(spec: str | None) -> Grader:
    """`classifier:NAME` is an entailment model, like the default. Any other spec is a chat model."""
    if not spec or spec == DEFAULT_GRADER or spec.startswith("classifier:"):
        return EntailmentGrader(spec or DEFAULT_GRADER)
    return ChatGrader(spec)


def supports(pairs: Sequence[tuple[str, str]], ask: Ask, grader: str | None = None) -> list[bool | Failure]:
    """For each passage and statement, whether the passage supports the statement.

    A statement may be a question followed by its answer. `ask` is a `CachedRunner`.
    """
    checks = [ClaimCheck(passage, statement) for passage, statement in pairs]
    grades = grader_for(grader).grade_claims(checks, ask)
    return [each if isinstance(each, Failure) else each.verdict == "supported" for each in grades]
