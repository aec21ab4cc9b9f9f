"""Exact match and F1 as SQuAD defines them."""

import re
import string
from collections import Counter

from harness.matching import RULES_VERSION
from harness.scorers.abstention import abstains
from harness.scorers.bleu_rouge import shared_f1
from harness.scorers.references import references
from harness.scoring import Answer, Score, Scorer
from harness.text import is_chinese, spaced_syllables, words

_NO_PUNCTUATION = dict.fromkeys(map(ord, string.punctuation))
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def squad() -> Scorer:
    """SQuAD's exact match and word F1, against the best reference."""
    return Scorer.each(_score, "exact_match", "f1", needs_expected=True, identity={"rules": RULES_VERSION})


def _score(answer: Answer) -> Score:
    if answer.item.unanswerable:
        right = answer.output.finish not in ("refusal", "length") and not _squad_words(answer.text)
        return Score(dict.fromkeys(("exact_match", "f1"), right or abstains(answer.text)))
    exact, f1 = False, 0.0
    for reference in references(answer):
        split = (
            _syllables if is_chinese(reference) or spaced_syllables(reference) != reference else _squad_words
        )
        # An answer of articles or marks alone has no words, and silence must not match it.
        said, wanted = split(answer.text), split(reference) or [reference]
        exact |= said == wanted or answer.text.strip() == reference
        f1 = max(f1, shared_f1(Counter(said), Counter(wanted)), exact)
    return Score({"exact_match": exact, "f1": float(f1)})


def _syllables(text: str) -> list[str]:
    return words(spaced_syllables(text))


def _squad_words(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()
