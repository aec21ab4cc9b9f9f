"""BLEU and ROUGE: the words that an answer shares with its references."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rapidfuzz.distance import LCSseq

from harness.matching import RULES_VERSION
from harness.metrics import Metric
from harness.requests import Failure
from harness.scorers.references import NO_REFERENCE
from harness.scoring import Answer, Ask, Score, Scorer
from harness.text import is_chinese, spaced_syllables, words

OVERLAP_METRICS = (
    Metric("rouge1"),
    Metric("bleu4", formula="bleu"),
    Metric("rougeL"),
    Metric("sentence_bleu4"),
)


def overlap() -> Scorer:
    """BLEU and ROUGE against the reference, from 0 to 1."""

    def score(answers: Sequence[Answer], ask: Ask) -> Iterator[Score | Failure]:
        bleu = bleu_for(text for answer in answers for text in answer.item.expected)
        for answer in answers:
            expected = answer.item.expected
            yield overlap_score(answer.text, expected, bleu) if expected else NO_REFERENCE

    return Scorer(OVERLAP_METRICS, score, needs_expected=True, identity={"rules": RULES_VERSION})


def bleu_for(expected: Iterable[str]) -> Any:
    """One tokenizer for a whole run, as sacrebleu has. The Chinese one splits English as the default does."""
    from sacrebleu.metrics.bleu import BLEU

    unspaced = any(is_chinese(each) or _has_syllables(each) for each in expected)
    return BLEU(tokenize="zh" if unspaced else "13a", effective_order=True)


def overlap_score(text: str, expected: Sequence[str], bleu: Any) -> Score:
    if any(map(_has_syllables, expected)):
        text, *expected = map(spaced_syllables, (text, *expected))
    counted = bleu.sentence_score(text, expected)
    said = _words_or_marks(text)
    best = map(max, zip(*(_rouge(said, _words_or_marks(each)) for each in expected), strict=True))
    values = dict(zip(("rouge1", "rougeL"), best, strict=True))
    return Score(
        values | {"sentence_bleu4": min(counted.score / 100, 1.0)},
        stats={"bleu4": (counted.sys_len, counted.ref_len, *counted.counts, *counted.totals)},
    )


def _has_syllables(text: str) -> bool:
    """Whether it is in Japanese, Thai or Korean, and does not just quote a name in one of them."""
    spaces_added = len(spaced_syllables(text)) - len(text)
    return spaces_added > 0 and spaces_added // 2 >= len(words(text)) / 5


def shared_f1(said: Counter[Any], wanted: Counter[Any]) -> float:
    return 2 * (said & wanted).total() / (said.total() + wanted.total() or 1)


def _rouge(said: list[str], wanted: list[str]) -> tuple[float, float]:
    return (
        shared_f1(Counter(said), Counter(wanted)),
        2 * LCSseq.similarity(said, wanted) / (len(said) + len(wanted) or 1),
    )


def _words_or_marks(text: str) -> list[str]:
    return words(text) or text.split()
