"""lm-eval's aggregations as functions of summed statistics, on its own scales."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.statistics import formulas
from harness.statistics.formulas import Array

Rows = Sequence[Sequence[float]]
_CLASSES = 8
"""Runs are paired only where their statistics are alike, so these can't go by the classes that occur."""


@dataclass(frozen=True)
class Summed:
    formula: str
    statistics: Callable[[Sequence[Any]], Rows]
    """From what lm-eval would aggregate, a row for each document."""
    bounds: tuple[float | None, float | None] = (None, None)
    alone: bool = True
    """Whether it means anything for one document."""


def bleu(sums: Array, n: Array) -> Array:
    """Corpus BLEU, from 0 to 100."""
    return 100 * formulas.bleu(sums, n)


def chrf(sums: Array, n: Array) -> Array:
    """From [in the output, in the reference, in both] for each order of n-gram: chrF, from 0 to 100."""
    output, reference, both = np.moveaxis(sums.reshape(len(sums), -1, 3), 2, 0)
    counted = (output > 0) & (reference > 0)
    orders = np.maximum(counted.sum(axis=1), 1)
    precision, recall = (
        (counted * both / np.maximum(whole, 1)).sum(axis=1) / orders for whole in (output, reference)
    )
    return np.asarray(500 * precision * recall / np.where(recall > 0, 4 * precision + recall, 1))


def mcc(sums: Array, n: Array) -> Array:
    """From [right, *expected classes, *given classes]: Matthews's correlation, 0 where one never varies."""
    expected, given = np.split(sums[:, 1:], 2, axis=1)
    spread = (n**2 - (expected**2).sum(axis=1)) * (n**2 - (given**2).sum(axis=1))
    covariance = sums[:, 0] * n - (expected * given).sum(axis=1)
    return np.asarray(covariance / np.sqrt(np.where(spread > 0, spread, np.inf)))


def _each(row: Callable[[Any], Sequence[float]]) -> Callable[[Sequence[Any]], Rows]:
    return lambda values: [row(value) for value in values]


def _classes(pair: Sequence[int]) -> list[float]:
    return [pair[0] == pair[1], *(label == each for label in pair for each in range(_CLASSES))]


def _confusion(pair: Sequence[int]) -> list[float]:
    expected, given = (label == 1 for label in pair)
    return [expected and given, given and not expected, expected and not given]


def _brier(pair: Sequence[Any]) -> list[float]:
    return [sum((chance - (choice == pair[0])) ** 2 for choice, chance in enumerate(pair[1]))]


def _sacrebleu(name: str, scale: Sequence[int] | int = 1, **options: int) -> Callable[[Sequence[Any]], Rows]:
    def statistics(pairs: Sequence[Any]) -> Rows:
        import sacrebleu.metrics

        outputs = [output if isinstance(output, str) else output[0] for _, output in pairs]
        references = [[each] if isinstance(each, str) else each for each, _ in pairs]
        # As in lm-eval, no document counts more references than the one with the fewest has.
        streams = list(zip(*references, strict=False))
        found = getattr(sacrebleu.metrics, name)(**options)._extract_corpus_statistics(outputs, streams)
        return list(np.multiply(found, scale))

    return statistics


_MEAN = Summed("mean", _each(lambda value: [value]))

SUMMED: Mapping[str, Summed] = {
    "mean": _MEAN,
    "nanmean": _MEAN,
    "perplexity": Summed("perplexity", _each(lambda logprob: [-logprob, 1]), (1, None)),
    "weighted_perplexity": Summed("perplexity", _each(lambda pair: [-pair[0], pair[1]]), (1, None)),
    "bits_per_byte": Summed("ratio", _each(lambda pair: [-pair[0] / math.log(2), pair[1]]), (0, None)),
    "brier_score": Summed("mean", _each(_brier), (0, 2)),
    "f1": Summed("f1", _each(_confusion), (0, 1), alone=False),
    "matthews_corrcoef": Summed("lm_eval_mcc", _each(_classes), (-1, 1), alone=False),
    "bleu": Summed("lm_eval_bleu", _sacrebleu("BLEU"), (0, 100), alone=False),
    "chrf": Summed("lm_eval_chrf", _sacrebleu("CHRF"), (0, 100)),
    "chrf++": Summed("lm_eval_chrf", _sacrebleu("CHRF", word_order=2), (0, 100)),
    "ter": Summed("ratio", _sacrebleu("TER", scale=(100, 1)), (0, None)),
}
"""By lm-eval's name for the aggregation."""
