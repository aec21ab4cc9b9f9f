"""How likely the model finds the right answer."""

from harness.metrics import Metric
from harness.scoring import Answer, Score, Scorer


def expected_logprob() -> Scorer:
    """The log-probability of the expected answer, which shows smaller gains than accuracy."""

    def score(answer: Answer) -> Score:
        [logprob] = answer.output.logprobs
        assert logprob is not None
        return Score({"logprob": logprob})

    return Scorer.each(score, Metric("logprob", bounds=(None, 0.0)), reads="expected")
