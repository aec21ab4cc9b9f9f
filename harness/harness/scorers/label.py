"""Whether the model gives the right label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from harness.matching import RULES_VERSION
from harness.matching.choices import labels_named
from harness.metrics import Metric
from harness.requests import likeliest
from harness.scoring import Answer, Report, Score, Scorer

_NONE = "(no answer)"


def label(likelihood: bool = False) -> Scorer:
    """Classification accuracy, macro F1 and a confusion matrix.

    Args:
        likelihood: Pick the label with the highest log-probability, in place of reading a reply.
    """
    macro_f1 = Metric("macro_f1", formula="macro_f1")
    reads, identity = "choice" if likelihood else "answer", {"rules": RULES_VERSION, "likelihood": likelihood}
    return Scorer.each(_score, "accuracy", macro_f1, reads=reads, reports=_confusion, identity=identity)


def _score(answer: Answer) -> Score:
    labels, [right] = answer.item.labels, answer.item.expected
    named = [labels[n] for n in likeliest(answer.output.logprobs) or labels_named(answer.text, labels)]
    given = named[0] if len(named) == 1 else None
    if given is not None:
        reason = f'gives "{given}"' + ("" if given == right else f', not "{right}"')
    else:
        reason = f"names several labels: {', '.join(named)}" if named else "names no label"
    counts = [
        int(hit)
        for each in labels
        for hit in (each == given == right, each == given != right, each == right != given)
    ]
    details = {"label": given} | ({"output": given} if answer.output.logprobs else {})
    return Score({"accuracy": given == right}, reason, given is None, {"macro_f1": counts}, details)


def _confusion(answers: Sequence[Answer], scores: Sequence[Score]) -> list[Report]:
    pairs = Counter(
        (answer.item.expected[0], score.details["label"])
        for answer, score in zip(answers, scores, strict=True)
    )
    labels: list[Any] = list(answers[0].item.labels)
    rows = [[right, *(pairs[right, given] for given in (*labels, None))] for right in labels]
    return [Report("Confusion matrix", ["expected \\ given", *labels, _NONE], rows)]
