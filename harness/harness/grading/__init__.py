"""Grades prose claim by claim, with an entailment model or a chat model."""

from collections.abc import Sequence

from harness.grading.chat import ChatGrader
from harness.grading.claims import ClaimCheck, Grader
from harness.grading.entailment import DEFAULT_MODELS, EntailmentGrader
from harness.matching import is_prose
from harness.requests import Failure
from harness.scoring import Ask

__all__ = ["needs_grader", "supports"]

GRADING_VERSION = 3
"""Raise it with any change that moves a score, so that old and new scores are not compared."""

# Of a sentence. They spare a large sheet of short answers the slower test.
_FEWEST_SPACES, _FEWEST_CHARACTERS = 3, 12


def grader_for(spec: str | None) -> Grader:
    """`classifier:NAME` is an entailment model, like the default. Any other spec is a chat model."""
    if not spec or spec in DEFAULT_MODELS or spec.startswith("classifier:"):
        return EntailmentGrader(spec or None)
    return ChatGrader(spec)


def needs_grader(references: Sequence[str]) -> bool:
    """Whether a right-or-wrong verdict needs the grader: only where every reference is a full sentence.

    A clause cut from a passage, as in SQuAD, starts in lower case and has no full stop.
    """
    return bool(references) and all(
        (text.count(" ") >= _FEWEST_SPACES if text.isascii() else len(text) >= _FEWEST_CHARACTERS)
        and (text.endswith((".", "!")) or not text[0].islower())
        and is_prose(text)
        for text in references
    )


def supports(pairs: Sequence[tuple[str, str]], ask: Ask, grader: str | None = None) -> list[bool | Failure]:
    """For each passage and statement, whether the passage supports the statement.

    A statement may be a question followed by its answer. `ask` is a `CachedRunner`.
    """
    checks = [ClaimCheck(passage, statement) for passage, statement in pairs]
    grades = grader_for(grader).grade_claims(checks, ask)
    return [each if isinstance(each, Failure) else each.verdict == "supported" for each in grades]
