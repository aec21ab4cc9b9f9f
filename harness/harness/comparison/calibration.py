"""A run's grader checked against human labels, and its score corrected by them."""

from dataclasses import dataclass, replace

from harness.metrics import Estimate, Metric
from harness.statistics.intervals import estimates, rate
from harness.statistics.prediction_powered import LEAST_LABELS, corrected_mean, takes_labels
from harness.statistics.preferences import cohens_kappa
from harness.statistics.sample import sample_of
from harness.store.ratings import human_labels
from harness.store.run import Run
from harness.terminal import format_interval, format_value

_RATE = Metric("rate")


@dataclass(frozen=True)
class Calibration:
    """What human labels say about a run's primary metric."""

    metric: str
    labels: int
    agreement: Estimate | None
    """How often the grader's right or wrong is the raters' majority's. None if raters split on every item."""
    kappa: float | None
    graded: Estimate
    """The metric as the grader has it."""
    labels_only: Estimate
    """The share of right answers among those that were labelled."""
    corrected: Estimate | None
    """That share among all answers, by prediction-powered inference. It needs 20 labels and a full run."""
    sentence: str


def calibrate(run: Run) -> Calibration | None:
    """None if the run has no labels, or its primary metric is no mean score of how right an answer is."""
    items = run.items()
    metric = next((each for each in run.summary.definitions if each.name == run.summary.primary), None)
    if metric is None or not takes_labels(metric) or (sample := sample_of(metric, items)) is None:
        return None
    grades = dict(zip(sample.ids, sample.rows[:, 0].tolist(), strict=True))
    labels = {name: label for name, label in human_labels(run, items).items() if name in grades}
    if not labels:
        return None
    labelled = [replace(item, scores={_RATE.name: labels[item.id]}) for item in items if item.id in labels]
    labels_only = estimates([_RATE], labelled)[_RATE.name]
    mark = 0.5 if metric.pass_mark is None else metric.pass_mark
    verdicts = [(grades[name] >= mark, label > 0.5) for name, label in labels.items() if label != 0.5]
    agreement = rate(sum(one == other for one, other in verdicts), len(verdicts)) if verdicts else None
    kappa = cohens_kappa(verdicts) if verdicts else None
    corrected = None if run.stopped_early or not (mean := corrected_mean(sample, labels)) else mean.estimate()

    graded = run.metrics[metric.name]
    said = []
    if agreement:
        said.append(
            f"The grader agrees with {agreement.value:.0%} of {agreement.n:,} human labels"
            + ("." if kappa is None else f" (Cohen's kappa {kappa:.2f}).")
        )
    if corrected:
        said.append(
            f"People would mark {corrected.value:.1%} of the answers right (95% confidence interval "
            f"{format_interval(corrected, _RATE)}), "
            f"where {metric.name} is {format_value(graded.value, metric)}."
        )
    elif run.stopped_early:
        said.append("To correct the score, finish the run: repeat its eval command without --until-verdict.")
    else:
        said.append(f"Label {LEAST_LABELS - len(labels)} more to correct the score for the grader's bias.")
    return Calibration(
        metric.name, len(labels), agreement, kappa, graded, labels_only, corrected, " ".join(said)
    )
