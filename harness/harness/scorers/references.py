"""An item with no expected answer fails under a scorer that needs one. It does not score 0."""

from harness.errors import InputError
from harness.requests import Failure
from harness.scoring import Answer

NO_REFERENCE = Failure("The item has no expected answer.")


def references(answer: Answer) -> tuple[str, ...]:
    if not answer.item.expected:
        raise InputError(NO_REFERENCE.error)
    return answer.item.expected
