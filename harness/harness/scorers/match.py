"""Right or wrong: by the matcher's rules, and by the grader where the reference is prose."""

from collections.abc import Sequence

from harness.grading import grader_for, needs_grader
from harness.metrics import Metric
from harness.requests import Failure
from harness.scorers.graded import PASS_MARK, grade_correctness, marked, models_for, review_identity
from harness.scorers.references import NO_REFERENCE
from harness.scoring import Answer, Ask, Score, Scorer
from harness.tasks import Item


def match(cloze: bool = False, grader: str | None = None, review: bool = True) -> Scorer:
    """Accuracy: whether the reply's final answer is the expected one, in any wording.

    Args:
        cloze: The output continues a sentence, so its first answer counts.
        grader: The model that grades, in place of the small local NLI model.
        review: Let the grader decide the short answers that the rules are unsure of.
    """
    model, metrics = grader_for(grader), [Metric("accuracy"), Metric("substring")]

    def prose_of(item: Item) -> Sequence[str]:
        return item.expected if not cloze and needs_grader(item.expected) else ()

    def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        scores, unreliable = grade_correctness(
            answers, prose_of, model, ask, cloze, review, partial_credit=False
        )
        return marked(map(_as_accuracy, answers, scores), unreliable, metrics)

    def for_items(items: Sequence[Item]) -> Scorer:
        return Scorer(
            metrics,
            score,
            models=models_for(model, map(prose_of, items)),
            needs_expected=not any(item.expected_calls or item.rubric for item in items),
            identity={**review_identity(model, review), "cloze": cloze},
        )

    return Scorer(metrics, score, for_items=for_items)


def _as_accuracy(answer: Answer, graded: Score | Failure) -> Score | Failure:
    if isinstance(graded, Failure):
        return graded
    if not graded.values:
        return Score({}) if answer.item.rubric else NO_REFERENCE
    values = {"accuracy": graded.values["correctness"] >= PASS_MARK}
    if answer.expected:
        values["substring"] = any(expected in answer.text for expected in answer.expected)
    return Score(values, graded.reason, details=graded.details)
