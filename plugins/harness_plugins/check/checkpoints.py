"""Which checkpoint to keep: the best in the domain among those that forgot no more than the margin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from harness import Comparison, Run
from harness.comparison import item_scores
from harness.files import fingerprint


@dataclass(frozen=True)
class CheckpointChoice:
    candidates: Sequence[str]
    """Those shown to have lost no more than the margin on every general task."""
    total: int
    keep: str | None = None
    gain_shown: bool | None = None
    """Whether it is better in the domain after Holm's correction for all the checkpoints."""
    cross_validated_gain: float | None = None
    """The gain on one half of the items of the candidate that the other half picks, averaged over both."""


def choose_checkpoint(
    runs: Sequence[Run], domain: Sequence[Comparison], general: Sequence[Comparison]
) -> CheckpointChoice:
    """`runs` are those of the domain, the base first. With none, the last candidate is kept."""
    names = list(dict.fromkeys(each.model_b for each in general))
    forgot = {each.model_b for each in general if each.decides and not each.passes}
    candidates = [name for name in names if name not in forgot]
    gains = {each.model_b: each for each in domain if each.decides and each.model_b in candidates}
    if not gains:
        return CheckpointChoice(candidates, len(names), candidates[-1] if candidates else None)
    metric = next(iter(gains.values())).definition
    sign = -1 if metric.better == "lower" else 1
    best = max(gains.values(), key=lambda each: sign * each.difference)
    base = item_scores(metric, runs[0].items())
    by_model = [item_scores(metric, run.items()) for run in runs[1:] if run.model in gains]
    shown = best.verdict == "better" and best.p_holm < 0.05
    return CheckpointChoice(
        candidates, len(names), best.model_b, shown, _cross_validated(base, by_model, sign)
    )


def _cross_validated(
    base: Mapping[str, float], models: Sequence[Mapping[str, float]], sign: int
) -> float | None:
    ids = sorted(set(base).intersection(*models), key=fingerprint)
    if len(ids) < 2:
        return None

    def gain(scores: Mapping[str, float], part: Sequence[str]) -> float:
        return fmean(scores[name] - base[name] for name in part)

    def measured(picking: Sequence[str], testing: Sequence[str]) -> float:
        return gain(max(models, key=lambda scores: sign * gain(scores, picking)), testing)

    return fmean([measured(ids[::2], ids[1::2]), measured(ids[1::2], ids[::2])])
