"""The paired permutation test: two runs swap their results on random clusters of items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harness.statistics.clusters import Indices
from harness.statistics.formulas import Array
from harness.statistics.intervals import ALPHA
from harness.statistics.sample import Sample

RESAMPLES = 9_999
_BLOCK = 128
_CELLS = 2**16
"""How many numbers an intermediate array holds, which keeps it in the processor's cache."""


def permutation_p(
    samples: Sequence[Sample],
    a: Indices,
    b: Indices,
    resamples: int = RESAMPLES,
    *,
    verdict_only: bool = False,
) -> Array:
    """The two-sided p of each pair (a[i], b[i]) of samples, which all hold the same items.

    With `verdict_only`, a pair is resampled just until its p is plainly on one side of `ALPHA`.
    """
    samples = [_pooled(sample) for sample in samples]
    first = samples[0]
    values = np.array([sample.value for sample in samples])
    # Rounding must not break the ties that discrete scores make.
    observed = np.abs(values[b] - values[a]) - 1e-11 * np.maximum(np.abs(values[a]), np.abs(values[b]))
    totals = np.array([sample.totals for sample in samples])[:, None]
    rows = np.concatenate([sample.rows for sample in samples], axis=1)
    pieces = [
        (stratum, first.clusters[members], rows[members])
        for stratum in range(first.stratum_count)
        for members in _split(np.flatnonzero(first.strata == stratum), _BLOCK)
    ]
    exhaustive = first.cluster_count <= np.log2(resamples)
    # Among random swaps the observed arrangement counts as one more, so that p is never too small.
    extreme, tried = np.full((2, len(a)), 0.0 if exhaustive else 1.0)
    pending = np.arange(len(a))
    for count, swaps in _swaps(first.cluster_count, resamples, exhaustive):
        sums = np.zeros((count, first.stratum_count, rows.shape[1]))
        for stratum, clusters, piece in pieces:
            sums[:, stratum] += np.unpackbits(swaps.take(clusters, 0), 1, count).astype(float).T @ piece
        given = np.ascontiguousarray(
            np.moveaxis(sums.reshape(count, first.stratum_count, len(samples), -1), 2, 0)
        )
        kept = totals - given
        for pairs in _split(pending, given[0].size):
            with np.errstate(invalid="ignore"):
                gaps = first.apply(kept[b[pairs]] + given[a[pairs]]) - first.apply(
                    kept[a[pairs]] + given[b[pairs]]
                )
                extreme[pairs] += np.sum(~(np.abs(gaps.mean(axis=2)) < observed[pairs, None]), axis=1)
        tried[pending] += count
        if verdict_only:
            distance = np.abs(extreme[pending] - ALPHA * tried[pending])
            pending = pending[distance < 3.5 * np.sqrt(ALPHA * (1 - ALPHA) * tried[pending])]
            if not len(pending):
                break
    return np.asarray(extreme / tried)


def _pooled(sample: Sample) -> Sample:
    """A mean over groups as a plain mean of weighted scores, which is far cheaper to resample."""
    if not sample.is_mean or sample.stratum_count == 1:
        return sample
    rows = np.column_stack([sample.rows[:, 0] * sample.weights * len(sample.ids), sample.rows[:, 1]])
    return replace(sample, rows=rows, strata=np.zeros_like(sample.strata))


def _swaps(clusters: int, resamples: int, exhaustive: bool) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Blocks of resamples, each with its size: one packed bit for each cluster and resample. Seeded."""
    random = np.random.default_rng(0)
    if exhaustive:
        every = random.permutation(2**clusters)
        for codes in np.split(every, range(_BLOCK, len(every), _BLOCK)):
            yield len(codes), np.packbits(codes >> np.arange(clusters)[:, None] & 1, axis=1)
        return
    for start in range(0, resamples, _BLOCK):
        yield (
            min(_BLOCK, resamples - start),
            random.integers(256, size=(clusters, _BLOCK // 8), dtype=np.uint8),
        )


def _split(indices: Indices, cells_each: int) -> list[Indices]:
    return np.array_split(indices, min(len(indices), 1 + len(indices) * cells_each // _CELLS))
