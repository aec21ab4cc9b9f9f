"""Formulas turn summed per-item statistics into a metric's value, for many resamples at once.

Each takes `sums`, of shape (resamples, statistics), and `n`, the number of items in each resample.
It returns one value for each resample, and NaN where the metric is not defined.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Formula = Callable[[Array, Array], Array]


def mean(sums: Array, n: Array) -> Array:
    """The mean of the items' scores."""
    return sums[:, 0] / n


def ratio(sums: Array, n: Array) -> Array:
    """From [a, b]: the sum of a over the sum of b."""
    return sums[:, 0] / sums[:, 1]


def perplexity(sums: Array, n: Array) -> Array:
    """From [nats, count]: the exponential of the mean loss."""
    return np.exp(ratio(sums, n))


def bleu(sums: Array, n: Array) -> Array:
    """From [output length, reference length, *matched n-grams, *all n-grams]: sacrebleu's corpus BLEU."""
    output, reference, *counts = np.ascontiguousarray(sums.T)
    orders = len(counts) // 2
    product, smoothing = np.ones(len(sums)), np.ones(len(sums))
    for matched, total in zip(counts[:orders], counts[orders:], strict=True):
        # The k-th order that has no match counts as 2^-k of one, as in sacrebleu's default smoothing.
        smoothing = np.where(matched > 0, smoothing, smoothing / 2)
        product *= _share(np.where(matched > 0, matched, smoothing), total)
    brevity = np.exp(np.minimum(0, 1 - _share(reference, output)))
    return np.where(counts[0] > 0, brevity * product ** (1 / orders), 0.0)


def f1(sums: Array, n: Array) -> Array:
    """From [true positives, false positives, false negatives]."""
    return _share(2 * sums[..., 0], 2 * sums[..., 0] + sums[..., 1] + sums[..., 2])


def macro_f1(sums: Array, n: Array) -> Array:
    """From f1's statistics for each label in turn: the mean over labels that were expected or given."""
    labels = sums.reshape(len(sums), -1, 3)
    return _share(f1(labels, n).sum(axis=1), labels.any(axis=2).sum(axis=1))


def _share(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.inf)
