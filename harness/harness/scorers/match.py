"""Right or wrong, by the matcher and by the strict rule that it replaces."""

from harness import matching
from harness.scorers.abstention import abstains
from harness.scorers.references import references
from harness.scoring import Answer, Score, Scorer


def match(cloze: bool = False) -> Scorer:
    """Accuracy by the tolerant matcher, and by whether an expected answer stands in the output as written."""

    def score(answer: Answer) -> Score:
        item = answer.item
        substring = any(expected in answer.text for expected in references(answer))
        if item.unanswerable:
            right = abstains(answer.text)
            reason = f"{'says' if right else 'does not say'} that the question has no answer"
            return Score({"accuracy": right, "substring": substring}, reason)
        verdict = matching.match(
            answer.text,
            item.expected,
            question=item.prompt.question,
            answer_start=item.prompt.answer_start,
            cloze=cloze,
        )
        return Score({"accuracy": verdict.correct, "substring": substring}, verdict.reason)

    return Scorer.each(score, "accuracy", "substring", needs_expected=True)
