"""Scoring a run again from its folder alone, and correcting its verdicts."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.garbage_collection import without_full_collections
from harness.options import as_json, refuse_unknown
from harness.planning.scorers import build_scorer, check_scorers, stored_scorer
from harness.planning.tasks import scorer_list
from harness.run_scoring import score_run
from harness.runner import CachedRunner, Results
from harness.store.corrections import CORRECTED_SCORE, add_correction, subject_of
from harness.store.outputs import read_outputs
from harness.store.records import FORMAT, Correction, Input, now
from harness.store.run import DEFAULT_RUNS, Run, RunName, find_run


@without_full_collections()
def rescore(
    run: RunName,
    *,
    runs: str | Path = DEFAULT_RUNS,
    task_options: Mapping[str, Any] = {},
    device: str | None = None,
    base_url: str | None = None,
) -> Run:
    """Score stored outputs again.

    `task_options` may add `scorers`, keep `only_scorers`, change their options, or name the `primary`.
    """
    found = Run(find_run(run, runs).folder)
    runner = CachedRunner(found.folder.resolve().parent, {"device": device, "base_url": base_url})
    with found.writing(), closing(runner):
        inputs = found.inputs()
        items = [each.item for each in inputs]
        task = found.manifest.task
        stored = {scorer.name: scorer for scorer in task.scorers}
        names = [
            *(scorer_list(task_options, "only_scorers") or stored),
            *scorer_list(task_options, "scorers"),
        ]
        built = [
            stored_scorer(found, stored[name], task_options, runner, items)
            if name in stored
            else build_scorer(name, task_options, runner, items)
            for name in names
        ]
        scorers = list({each.record.name: each for each in built}.values())
        known = {"scorers", "only_scorers", "primary"}.union(*(scorer.record.options for scorer in scorers))
        refuse_unknown(task_options, known, "scorer option", found.id)

        asked = {name for each in inputs for name in each.keys}
        asked |= {each.scorer.reads for each in scorers if each.record.name in stored}
        stays = any(task.primary in each.metrics for each in task.scorers if each.name in names)
        primary = task_options.get("primary", task.primary if stays else "")
        primary = check_scorers(scorers, items, asked, primary, task.name)
        results = _stored_results(found, inputs)

        options = {
            **task.options,
            **as_json({key: task_options[key] for key in task.options if key in task_options}),
        }
        task = replace(task, scorers=[scorer.record for scorer in scorers], primary=primary, options=options)
        manifest = replace(found.manifest, task=task, format=FORMAT)
        return score_run(found, manifest, inputs, results, scorers, runner)


def correct(
    run: RunName,
    item: str,
    right: bool | None,
    *,
    by: str = "",
    note: str = "",
    runs: str | Path = DEFAULT_RUNS,
) -> Run:
    """Overrule the verdict on one item's present output, or with None take that back."""
    found = Run(find_run(run, runs).folder)
    scored = next((each for each in found.items() if each.id == item), None)
    if scored is None:
        raise unknown("item", item, (each.id for each in found.items()), f"run {found.id}")
    if CORRECTED_SCORE not in scored.scores:
        raise InputError(
            f"Item {item} has no right-or-wrong verdict to correct. Choose one with an accuracy."
        )
    subject = next(subject_of(each.item) for each in found.inputs() if each.item.id == item)
    add_correction(found, Correction(item, scored.output or "", right, by, note, subject, now()))
    return rescore(found)


def _stored_results(run: Run, inputs: Sequence[Input]) -> Results:
    """The outputs, and what only the last scoring knows: why others failed, the time, and the reuse."""
    keys = {key for each in inputs for key in each.keys.values()}
    results = Results(read_outputs(run.log, keys))
    try:
        summary = run.summary
        failed = run.items(failed=True) if summary.failed else []
    except InputError:  # Unfinished or damaged, so there are no scores to lose.
        return results
    errors = {item.id: item.error or "" for item in failed}
    for each in inputs:
        if each.item.id in errors:
            results.errors |= dict.fromkeys(each.keys.values(), errors[each.item.id])
    if keys - results.outputs.keys() - results.errors.keys():
        raise InputError(
            f"{run.log} lacks outputs that were scored, so those scores would be lost. "
            "Restore it, or run its `harness eval` command again."
        )
    return replace(
        results, reused=summary.reused, load_seconds=summary.seconds.load, model_seconds=summary.seconds.model
    )
