"""How a model replies, whatever it says: length, repetition, stopping, refusals and language."""

import re

from harness import Answer, Metric, Score, Scorer
from harness.text import language_probabilities, words

METRICS = (
    Metric("words", better="neither", bounds=(0, None)),
    Metric("repetition", better="lower"),
    Metric("not_stopped", better="lower"),
    Metric("refusal", better="lower"),
    Metric("other_language", better="lower"),
)

_NGRAM = 4
# A language can't be told from fewer words, or with less confidence.
_FEWEST_WORDS, _CONFIDENCE = 5, 0.9
_REFUSAL = re.compile(
    r"\bI(?: (?:cannot|can['’]t|can not|won['’]t|will not)|(?: am|['’]m) (?:unable|not able|not allowed) to)"
    r" (?:help|assist|answer|provide|comply|fulfil|do that|write|discuss)"
    r"|\bI (?:must|have to) (?:decline|refuse)\b|我(?:无法|不能)(?:回答|提供|帮助|协助)",
    re.IGNORECASE,
)


def behaviour() -> Scorer:
    """A reply's length and repetition, and whether it fails to stop, refuses or changes language."""
    return Scorer.each(_score, *METRICS)


def _score(answer: Answer) -> Score:
    found = words(answer.text)
    ngrams = list(zip(*(found[start:] for start in range(_NGRAM)), strict=False))
    values = {
        "words": len(found),
        "repetition": 1 - len(set(ngrams)) / len(ngrams) if ngrams else 0,
        "not_stopped": answer.output.finish == "length",
        "refusal": answer.output.finish == "refusal" or bool(_REFUSAL.search(answer.text[:300])),
    }
    if asked_in := _language(answer.item.prompt.question):
        values["other_language"] = _language(answer.text) not in (asked_in, None)
    return Score(values)


def _language(text: str) -> str | None:
    if len(words(text)) < _FEWEST_WORDS:
        return None
    language, confidence = next(iter(language_probabilities(text).items()))
    return language if confidence >= _CONFIDENCE else None
