"""Prediction-powered inference: a few human labels correct a grader's scores of all the answers.

The estimate is the grader's mean over all items, plus its mean error on the labelled ones. As in PPI++, the
grader's scores are scaled by how well they predict the labels, so a useless grader does no harm. The
labelled items must be a random sample.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from harness.metrics import Estimate, Metric
from harness.statistics.formulas import Array
from harness.statistics.intervals import Z, t_quantile, wilson
from harness.statistics.sample import Sample

LEAST_LABELS = 20
"""With fewer, the normal approximation behind the intervals does not hold."""


@dataclass(frozen=True)
class CorrectedMean:
    """The share of a run's answers that people would mark right."""

    value: float
    influence: Array
    """Each cluster's part in the estimate's error. The squares sum to its variance."""
    unseen: float
    """The variance of one more error by the grader, since a few labels may happen to show none."""
    labelled_clusters: int
    n: int

    def estimate(self) -> Estimate:
        variance = float(self.influence @ self.influence) + self.unseen
        size = self.value * (1 - self.value) / variance * (Z / self.t) ** 2 if variance else 0
        return Estimate(self.value, *wilson(self.value, max(size, self.labelled_clusters)), self.n)

    @property
    def t(self) -> float:
        return t_quantile(max(self.labelled_clusters - 2, 1))


def takes_labels(metric: Metric) -> bool:
    """Whether the metric predicts the share of answers that are right."""
    plain_mean = metric.per_item and metric.formula == "mean" and not metric.over_groups
    return plain_mean and metric.better == "higher" and None not in metric.bounds


def corrected_mean(sample: Sample, labels: Mapping[str, float]) -> CorrectedMean | None:
    """None if fewer than `LEAST_LABELS` of the sample's items have a label, from 0 to 1."""
    labelled = np.array([name in labels for name in sample.ids])
    count, total = int(labelled.sum()), len(sample.ids)
    if count < LEAST_LABELS:
        return None
    human = np.array([labels[name] for name in sample.ids if name in labels], dtype=float)
    graded = sample.rows[:, 0] - sample.rows[:, 0].mean()
    (spread, covariance), _ = np.cov(graded[labelled], human)
    slope = float(np.clip(covariance / spread, 0, 1)) if spread > 1e-12 else 0.0
    errors = human - slope * graded[labelled]
    influence = slope * graded / total
    influence[labelled] += (errors - errors.mean()) / math.sqrt(count * (count - 2))
    unseen = (slope**2 if np.ptp(human) else 1.0) * (1 / count - 1 / total) / count
    return CorrectedMean(
        float(np.clip(errors.mean(), 0, 1)),
        np.bincount(sample.clusters, influence).astype(float),
        unseen,
        len(np.unique(sample.clusters[labelled])),
        total,
    )


def corrected_difference(a: CorrectedMean, b: CorrectedMean) -> tuple[float, tuple[float, float]]:
    """The two-sided p and the 95% confidence interval of b minus a, from samples that hold the same items."""
    paired = b.influence - a.influence
    # Runs that agree on every item may still differ on the next, so one such item is added.
    error = math.sqrt(float(paired @ paired) + a.unseen + b.unseen + 2 / a.n**2)
    difference, margin = b.value - a.value, max(a.t, b.t) * error
    p = 2 * NormalDist().cdf(-abs(difference) / margin * Z)
    return p, (max(difference - margin, -1), min(difference + margin, 1))
