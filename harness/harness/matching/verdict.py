"""The verdict on one reply: look for the answer in each way, and take the first mention that stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.matching.answers import forms
from harness.matching.continuations import digression
from harness.matching.dates import as_date, same_dates
from harness.matching.objections import objection
from harness.matching.overlap import reordered, reworded
from harness.matching.passages import Passage, quoted
from harness.matching.people import people
from harness.matching.phrases import peoples, phrases
from harness.matching.quantities import as_quantity, same_quantities
from harness.matching.replies import Mention, Reply
from harness.matching.shortening import shortened
from harness.requests import Decoding


@dataclass(frozen=True)
class Verdict:
    correct: bool
    reason: str


def match(
    output: str, expected: Sequence[str], *, question: str = "", answer_start: str = "", cloze: bool = False
) -> Verdict:
    """Whether `output` gives one of the `expected` alternatives, and why.

    With `cloze`, the output continues `answer_start` and its first answer counts. Otherwise it is a whole
    reply to `question`, and the answer may stand anywhere in it.
    """
    output = Decoding(first_line=cloze).cut(output)[0].strip()
    if not output:
        return Verdict(False, "gives no answer")
    reply = Reply(output, expected, question, answer_start, cloze)
    refusal = ""
    # The alternative that the reply spells out is likeliest to settle it, and makes the plainest reason.
    lower = output.lower()
    for text in sorted(expected, key=lambda text: text.lower() not in lower):
        for verdict in _verdicts(text, output, reply):
            if verdict.correct:
                return verdict
            refusal = refusal or verdict.reason
    wanted = quoted(expected[0]) if expected else "any expected answer"
    return Verdict(False, refusal or f"does not say {wanted}")


def _verdicts(expected: str, output: str, reply: Reply) -> Iterator[Verdict]:
    """A verdict on each mention of one alternative."""
    if output == expected.strip():
        yield Verdict(True, f"says {quoted(expected)}")
    worded = False
    refused: set[int] = set()  # Words under an objection, which no shorter form of the answer may use.
    for answer in forms(expected):
        worded = True
        for found in _mentions(answer, reply):
            if found.end <= reply.begin or {found.start, found.end - 1} <= refused:
                continue
            if found.fault:
                said = reply.passage.quote(found.start, found.end)
                yield Verdict(False, f"{said} is {found.fault} {quoted(expected)}")
            elif why := objection(found, answer, reply) or (reply.cloze and digression(found, answer, reply)):
                refused.update(range(found.start, found.end))
                yield Verdict(False, why)
            else:
                yield Verdict(True, _reason(found, expected, reply))
    if not worded and _says_sign(expected.strip(), output):
        yield Verdict(True, f"says {quoted(expected)}")


def _mentions(answer: Passage, reply: Reply) -> Iterator[Mention]:
    """The surest kinds of mention come first."""
    if date := as_date(answer, reply):
        yield from same_dates(answer, date, reply)
    elif (place := as_quantity(answer)) is not None:
        yield from same_quantities(answer, place, reply)
    else:
        rivalled = False
        for find in (phrases, people, shortened, reordered, peoples):
            for found in find(answer, reply):
                rivalled = rivalled or bool(found.fault)
                yield found
        if not rivalled:
            yield from reworded(answer, reply)


def _says_sign(sign: str, output: str) -> bool:
    """For an answer with no word in it, such as "*" or the letter "A"."""
    alone = r"(?![\w*]| [a-z])" if sign.isalpha() else r"(?![\w*])"
    return bool(sign and re.search(rf"(?<![\w*]){re.escape(sign)}{alone}", output))


def _reason(found: Mention, expected: str, reply: Reply) -> str:
    said, wanted = reply.passage.quote(found.start, found.end), quoted(expected)
    return (
        f"says {said}"
        if said.lower() == wanted.lower()
        else f"says {said}, {found.how or 'a form of'} {wanted}"
    )
