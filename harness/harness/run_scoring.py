"""Scores a run's stored outputs, and writes its items and summary."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from harness.errors import InputError, one_line
from harness.garbage_collection import without_full_collections
from harness.metrics import Metric
from harness.planning.scorers import BuiltScorer
from harness.requests import Failure, Output
from harness.runner import Results
from harness.scoring import Answer, Ask, Report, Score
from harness.store.corrections import gather_corrections
from harness.store.jsonfiles import UNSTORABLE, as_read_back
from harness.store.records import Correction, Input, Manifest, ScoredItem, Stopping
from harness.store.run import Run
from harness.summary import scored_item, summarise
from harness.tasks import Item

log = logging.getLogger(__name__)

_NOT_STORED = "No output is stored. Run `harness eval` again."
_ScoreParts = tuple[str, Mapping[str, Sequence[float]], Mapping[str, Any]]


@dataclass(frozen=True)
class ScoredItems:
    items: Sequence[ScoredItem]
    metrics: Sequence[Sequence[Metric]]
    """Those of each scorer."""
    reports: Sequence[Report]


@without_full_collections()
def score_run(
    run: Run,
    manifest: Manifest,
    inputs: Sequence[Input],
    results: Results,
    scorers: Sequence[BuiltScorer],
    ask: Ask,
    stopping: Stopping | None = None,
    *,
    save_inputs: bool = True,
) -> Run:
    """Score a run's items, sum them up, and save the run."""
    scored = score_items(run, inputs, results, scorers, ask)
    for built, metrics in zip(scorers, scored.metrics, strict=True):
        manifest = _with_metrics(manifest, built, [metric.name for metric in metrics])
    metrics = list(chain.from_iterable(scored.metrics))
    summary = summarise(manifest, inputs, results, scored.items, metrics, scored.reports, stopping)
    return run.save_scores(manifest, scored.items, summary, inputs if save_inputs else ())


def score_items(
    run: Run, inputs: Sequence[Input], results: Results, scorers: Sequence[BuiltScorer], ask: Ask
) -> ScoredItems:
    """Score the items that have all their outputs, and apply people's corrections."""
    errors: dict[str, str] = {}
    outputs: dict[str, dict[str, Output]] = {}
    for each in inputs:
        if absent := [key for key in each.keys.values() if key not in results.outputs]:
            errors[each.item.id] = next(filter(None, map(results.errors.get, absent)), _NOT_STORED)
        outputs[each.item.id] = {
            name: results.outputs[key].output for name, key in each.keys.items() if key in results.outputs
        }
    sent = [_as_sent(each, outputs[each.item.id]) for each in inputs]

    scores: dict[str, list[Score]] = {item.id: [] for item in sent}
    reports: list[Report] = []
    metrics: list[Sequence[Metric]] = []
    for built in scorers:
        reads = built.scorer.reads
        readable = [
            Answer(item, outputs[item.id][reads], outputs[item.id])
            for item in sent
            if item.id not in errors and reads in outputs[item.id]
        ]
        scored = []
        for answer, score in zip(readable, _score(built, readable, ask), strict=True):
            if isinstance(score, Failure):
                errors[answer.item.id] = f"The scorer {built.record.name} failed: {score.error}"
            else:
                scores[answer.item.id].append(score)
                scored.append((answer, score))
        if scored and built.scorer.reports:
            reports += built.scorer.reports(*zip(*scored, strict=True))
        metrics.append(next((score.metrics for _, score in scored if score.metrics), built.scorer.metrics))

    items = [
        scored_item(item, each, outputs[item.id], scores[item.id], errors.get(item.id))
        for item, each in zip(sent, inputs, strict=True)
    ]
    answered = {each.item.id: (each.item, shown.output) for each, shown in zip(inputs, items, strict=True)}
    corrections = gather_corrections(run, answered)
    return ScoredItems([_corrected(item, corrections.get(item.id)) for item in items], metrics, reports)


def with_score_cache(built: BuiltScorer) -> BuiltScorer:
    """The scorer, but scoring an item only once wherever its score can't depend on the other items.

    It can for corpus-level metrics, and for a scorer that asks a model: a grader's controls are drawn from
    all the items. The model's own outputs are cached either way.
    """
    scorer = built.scorer
    if scorer.models or not all(metric.per_item for metric in scorer.metrics):
        return built
    cached: dict[str, Score] = {}

    def score(answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
        new = [answer for answer in answers if answer.item.id not in cached]
        scores = dict(zip((each.item.id for each in new), scorer.score(new, ask) if new else (), strict=True))
        for name, each in scores.items():
            if isinstance(each, Score) and not (each.stats or each.metrics):
                cached[name] = each
        return [scores.get(answer.item.id) or cached[answer.item.id] for answer in answers]

    return replace(built, scorer=replace(scorer, score=score))


def _with_metrics(manifest: Manifest, built: BuiltScorer, names: Sequence[str]) -> Manifest:
    """Record the metrics that scoring gave. If they lack the primary one, the first takes its place."""
    task = manifest.task
    scorers = [replace(each, metrics=names) if each == built.record else each for each in task.scorers]
    renamed = task.primary in built.record.metrics and task.primary not in names
    primary = names[0] if renamed else task.primary
    return replace(manifest, task=replace(task, scorers=scorers, primary=primary))


def _as_sent(asked: Input, outputs: Mapping[str, Output]) -> Item:
    """The item with the conversation and the passages that the model really had."""
    item, output = asked.item, next(iter(outputs.values()), Output())
    if not (asked.replies or output.passages or output.passages_dropped):
        return item
    passages = item.prompt.passages[: -output.passages_dropped or None] + output.passages
    return replace(
        item, prompt=replace(item.prompt, passages=passages, history=item.prompt.history + asked.replies)
    )


def _score(built: BuiltScorer, answers: Sequence[Answer], ask: Ask) -> list[Score | Failure]:
    try:
        results = list(built.scorer.score(answers, ask)) if answers else []
        if len(results) != len(answers):
            raise ValueError(f"{len(results)} scores for {len(answers)} answers")
        return [_checked(result) for result in results]
    except (InputError, OSError):
        raise
    except Exception as error:
        log.debug("The scorer raised", exc_info=True)
        return [Failure(one_line(error))] * len(answers)


def _checked(result: Score | Failure) -> Score | Failure:
    if isinstance(result, Failure):
        return result
    if not all(map(math.isfinite, chain(result.values.values(), *result.stats.values()))):
        return Failure("A score is not a finite number.")
    try:
        as_read_back((result.reason, result.stats, result.details), _ScoreParts)
    except UNSTORABLE as error:
        return Failure(f"Its score can't be stored: {error}.")
    return result


def _corrected(item: ScoredItem, correction: Correction | None) -> ScoredItem:
    if correction is None or correction.correct is None:
        return item
    if not (names := {"accuracy", "correctness", *correction.metrics} & item.scores.keys()):
        return item
    verdict = "right" if correction.correct else "wrong"
    note = f": {correction.note}" if correction.note else ""
    return replace(
        item,
        scores={**item.scores, **dict.fromkeys(names, int(correction.correct))},
        reason=f"Marked {verdict} by {correction.by or 'a person'}{note}. The scorer said: {item.reason}",
        corrected=True,
    )
