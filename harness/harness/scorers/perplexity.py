"""How well the model predicts whole texts."""

import math
import re

from harness.metrics import Metric
from harness.scoring import Answer, Score, Scorer
from harness.text import is_chinese, spaced


def perplexity() -> Scorer:
    """Bits per byte, which is comparable across tokenizers, and token and word perplexity."""
    return Scorer.each(
        _score,
        Metric("bits_per_byte", "lower", "ratio", bounds=(0.0, None)),
        Metric("token_perplexity", "lower", "perplexity", bounds=(1.0, None)),
        Metric("word_perplexity", "lower", "perplexity", bounds=(1.0, None)),
        reads="text",
    )


def _score(answer: Answer) -> Score:
    [text], [logprob] = answer.item.expected, answer.output.logprobs
    if logprob is None:
        raise ValueError("The model gave no log-probability for the text.")
    bits, size = -logprob / math.log(2), len(text.encode())
    # lm-eval's count, which would take a whole Chinese paragraph for one word.
    words = len(re.split(r"\s+", spaced(text).strip() if is_chinese(text) else text))
    stats = {"bits_per_byte": (bits, size), "word_perplexity": (-logprob, words)}
    if answer.output.lengths:
        stats["token_perplexity"] = (-logprob, answer.output.lengths[0])
    return Score({"bits_per_byte": bits / size}, stats=stats)
