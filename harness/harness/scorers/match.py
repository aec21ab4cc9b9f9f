"""Right or wrong, by the matcher and by the strict rule that it replaces."""

from harness import matching
from harness.scoring import Answer, Score, Scorer


def match(cloze: bool = False) -> Scorer:
    """Accuracy by the tolerant matcher, and by whether an expected answer stands in the output as written."""

    def score(answer: Answer) -> Score:
        item = answer.item
        if not item.expected:
            raise ValueError("The item has no expected answer.")
        verdict = matching.match(
            answer.text,
            item.expected,
            question=item.prompt.question,
            answer_start=item.prompt.answer_start,
            cloze=cloze,
        )
        substring = any(expected in answer.text for expected in item.expected)
        return Score({"accuracy": verdict.correct, "substring": substring}, verdict.reason)

    return Scorer.each(score, "accuracy", "substring")
