"""How near an answer's meaning is to the reference's, by an embedding model."""

import math
from collections.abc import Iterator, Sequence

from harness.metrics import Metric
from harness.requests import Embed, Failure, Result
from harness.scorers.references import NO_REFERENCE
from harness.scoring import Answer, Ask, Score, Scorer

# It agrees with people on English pairs as well as larger English models do, and knows 50 languages.
DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# A vector takes some 12 kB as Python floats, so only so many are held at once.
_ANSWERS_AT_ONCE = 2000


def similarity(embedder: str = DEFAULT_EMBEDDER) -> Scorer:
    """Embedding cosine similarity to the nearest reference.

    Args:
        embedder: An embedding model's folder or hub name, or openai:NAME.
    """

    def score(answers: Sequence[Answer], ask: Ask) -> Iterator[Score | Failure]:
        for first in range(0, len(answers), _ANSWERS_AT_ONCE):
            some = answers[first : first + _ANSWERS_AT_ONCE]
            needed = (text for each in some if each.text.strip() for text in _texts(each))
            texts = list(dict.fromkeys(needed))
            vectors = dict(zip(texts, ask(embedder, [Embed("", text) for text in texts]), strict=True))
            for answer in some:
                if not answer.item.expected:
                    yield NO_REFERENCE
                elif not answer.text.strip():
                    yield Score({"similarity": 0.0}, no_answer=True)
                else:
                    yield _nearest([vectors[text] for text in _texts(answer)])

    metric = Metric("similarity", bounds=(-1.0, 1.0))
    return Scorer([metric], score, models={embedder: "embed"}, needs_expected=True)


def _texts(answer: Answer) -> list[str]:
    return [answer.text.strip(), *answer.item.expected]


def _nearest(results: Sequence[Result]) -> Score | Failure:
    import numpy as np

    vectors = []
    for result in results:
        if isinstance(result, Failure):
            return result
        if not (length := math.hypot(*result.vector)):
            return Failure("The embedder gave a vector of length 0.")
        vectors.append(np.array(result.vector) / length)
    cosine = max(float(vectors[0] @ reference) for reference in vectors[1:])
    return Score({"similarity": min(max(cosine, -1.0), 1.0)})
