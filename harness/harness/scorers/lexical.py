"""Similarity by shared words alone."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from harness.metrics import Metric
from harness.requests import Failure
from harness.scorers.references import references
from harness.scoring import Answer, Ask, Score, Scorer
from harness.text import words


def jaccard() -> Scorer:
    """Word overlap (Jaccard index) with the nearest reference."""

    def score(answer: Answer) -> Score:
        said = set(words(answer.text))
        sets = (set(words(reference)) for reference in references(answer))
        return Score({"jaccard": max(len(said & each) / (len(said | each) or 1) for each in sets)})

    return Scorer.each(score, "jaccard", needs_expected=True)


def tfidf() -> Scorer:
    """TF-IDF cosine similarity to the reference, with weights from the references alone."""

    def score_all(answers: Sequence[Answer], ask: Ask) -> Iterable[Score | Failure]:
        documents = {text for answer in answers for text in answer.item.expected}
        spread = Counter(word for text in documents for word in set(words(text)))

        def unit(text: str) -> dict[str, float]:
            weights = {
                word: count * (1 + math.log((1 + len(documents)) / (1 + spread[word])))
                for word, count in Counter(words(text)).items()
            }
            length = math.hypot(*weights.values())
            return {word: weight / length for word, weight in weights.items()}

        def score(answer: Answer) -> Score:
            said = unit(answer.text)
            cosines = (
                sum(weight * said.get(word, 0.0) for word, weight in unit(reference).items())
                for reference in references(answer)
            )
            return Score({"tfidf": min(max(cosines), 1.0)})

        return Scorer.each(score).score(answers, ask)

    return Scorer([Metric("tfidf")], score_all, needs_expected=True)
