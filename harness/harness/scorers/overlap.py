"""BLEU and ROUGE: the words that an answer shares with its references."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from rapidfuzz.distance import LCSseq

from harness.metrics import Metric
from harness.scorers.words import is_chinese, words
from harness.scoring import Answer, Score, Scorer

OVERLAP_METRICS = (
    Metric("bleu4", formula="bleu"),
    Metric("rouge1"),
    Metric("rouge2"),
    Metric("rougeL"),
    Metric("sentence_bleu4"),
)


def overlap() -> Scorer:
    """sacrebleu's corpus BLEU and ROUGE's F-measures, from 0 to 1. Chinese counts by the character."""
    return Scorer.each(lambda answer: overlap_score(answer.text, references(answer)), *OVERLAP_METRICS)


def references(answer: Answer) -> Sequence[str]:
    if not answer.item.expected:
        raise ValueError("The item has no expected answer.")
    return answer.item.expected


def overlap_score(text: str, expected: Sequence[str]) -> Score:
    bleu = _bleu("zh" if any(map(is_chinese, expected)) else "13a").sentence_score(text, list(expected))
    said = words(text)
    best = map(max, zip(*(_rouge(said, words(reference)) for reference in expected), strict=True))
    values = dict(zip(("rouge1", "rouge2", "rougeL"), best, strict=True))
    return Score(
        values | {"sentence_bleu4": min(bleu.score / 100, 1.0)},
        stats={"bleu4": (bleu.sys_len, bleu.ref_len, *bleu.counts, *bleu.totals)},
    )


def shared_f1(said: Counter[Any], wanted: Counter[Any]) -> float:
    return 2 * (said & wanted).total() / (said.total() + wanted.total() or 1)


def _rouge(said: list[str], wanted: list[str]) -> tuple[float, float, float]:
    return (
        shared_f1(Counter(said), Counter(wanted)),
        shared_f1(Counter(pairwise(said)), Counter(pairwise(wanted))),
        2 * LCSseq.similarity(said, wanted) / (len(said) + len(wanted) or 1),
    )


@cache
def _bleu(tokenizer: str) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(tokenize=tokenizer, effective_order=True)
