"""Scoring a run again from its folder alone, and correcting its verdicts."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.files import fingerprint
from harness.garbage_collection import without_full_collections
from harness.options import as_json, refuse_unknown
from harness.planning.scorers import build_scorer, check_scorers, stored_scorer
from harness.planning.tasks import build_task, find_tasks, items_fingerprint, scorer_list
from harness.run_scoring import score_run
from harness.runner import CachedRunner, Results
from harness.store.corrections import add_correction, subject_of
from harness.store.outputs import OutputLog
from harness.store.records import FORMAT, Correction, Input, Stopping, TaskRecord, now
from harness.store.run import DEFAULT_RUNS, Run, RunName, find_run
from harness.tasks import Item

log = logging.getLogger(__name__)

_REFERENCES = (
    "expected",
    "group",
    "tags",
    "right",
    "labels",
    "fields",
    "unanswerable",
    "rubric",
    "expected_calls",
)


def rescore(
    run: RunName,
    *,
    runs: str | Path = DEFAULT_RUNS,
    task_options: Mapping[str, Any] = {},
    grader: str | None = None,
    encoding: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    fresh: bool = False,
) -> Run:
    """Score stored outputs again, with the expected answers that the run's data file has now.

    `task_options` may add `scorers`, keep `only_scorers`, change their options, or name the `primary`.

    Args:
        grader: A chat model that grades prose answers, in place of the local entailment model.
    """
    options = {**task_options, **{k: v for k, v in {"grader": grader, "encoding": encoding}.items() if v}}
    return _rescore(find_run(run, runs), options, {"device": device, "base_url": base_url}, fresh=fresh)


@without_full_collections()
def _rescore(
    run: Run,
    task_options: Mapping[str, Any],
    shared: Mapping[str, Any],
    *,
    reread: bool = True,
    fresh: bool = False,
) -> Run:
    found = Run(run.folder)
    runner = CachedRunner(found.folder.resolve().parent, shared, fresh)
    with found.writing(), closing(runner):
        inputs, task = found.inputs(), found.manifest.task
        if reread:
            inputs, task = _with_current_references(found, inputs, task_options)
        items = [each.item for each in inputs]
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
        known = {"scorers", "only_scorers", "primary", "encoding"}.union(
            *(scorer.record.options for scorer in scorers)
        )
        refuse_unknown(task_options, known, "scorer option", found.id)

        asked = {name for each in inputs for name in each.keys}
        asked |= {each.scorer.reads for each in scorers if each.record.name in stored}
        stays = any(task.primary in each.metrics for each in task.scorers if each.name in names)
        primary = task_options.get("primary", task.primary if stays else "")
        primary = check_scorers(scorers, items, asked, primary, task.name)
        results, stopping = _stored_results(found, inputs)

        options = {
            **task.options,
            **as_json({key: task_options[key] for key in task.options if key in task_options}),
        }
        task = replace(task, scorers=[scorer.record for scorer in scorers], primary=primary, options=options)
        manifest = replace(found.manifest, task=task, format=FORMAT)
        return score_run(found, manifest, inputs, results, scorers, runner, stopping)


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
    metric = found.right_or_wrong_metric
    if metric is None or metric.better != "higher" or metric.name not in scored.scores:
        raise InputError(
            f"Item {item} has no right-or-wrong verdict to correct. Choose one with an accuracy or a grade."
        )
    subject = next(subject_of(each.item) for each in found.inputs() if each.item.id == item)
    add_correction(
        found, Correction(item, scored.output or "", right, by, note, subject, now(), (metric.name,))
    )
    return _rescore(found, {}, {}, reread=False)


def _with_current_references(
    run: Run, inputs: list[Input], given: Mapping[str, Any]
) -> tuple[list[Input], TaskRecord]:
    """The stored items with what their rows now expect. An output holds only for the question that it had."""
    task = run.manifest.task
    rows = [] if inputs[0].item.identity else _current_items(run, given)
    by_id = {row.id: row for row in rows}
    if not rows or all(by_id.get(each.item.id) == each.item for each in inputs):
        return inputs, task
    # Rows that have no ids are numbered, so one new row renumbers those below it. The question decides.
    by_question: dict[str, list[Item]] = {}
    for item in rows:
        by_question.setdefault(_asked(item), []).append(item)
    updated, gone = [], 0
    for each in inputs:
        row = _own_row(each.item, by_question.get(_asked(each.item), []))
        gone += row is None
        references = {name: getattr(row, name) for name in _REFERENCES} if row else {}
        updated.append(replace(each, item=replace(each.item, **references)))
    if gone:
        log.warning(
            "%d questions of run %s match no one row of the data, so they keep their stored answers. "
            "`harness eval` asks the new ones.",
            gone,
            run.id,
        )
    if not (changed := sum(old != new for old, new in zip(inputs, updated, strict=True))):
        return inputs, task
    log.info("The data has new expected answers or groups for %d items of run %s.", changed, run.id)
    # Retrieval adds `right_sources` after the items' fingerprint is taken.
    items = [replace(each.item, right_sources=None) for each in updated]
    return updated, replace(task, fingerprint=items_fingerprint(items))


def _current_items(run: Run, given: Mapping[str, Any]) -> Sequence[Item]:
    """What the user's own data or task file gives today. Nothing where the run had neither, or it is gone."""
    task = run.manifest.task
    start = run.folder.resolve().parent / task.working_folder if task.working_folder else Path.cwd()
    place = str(task.options.get("data") or (task.spec if task.spec.endswith((".yaml", ".yml")) else ""))
    if not place or place.startswith(("hf:", "bundled:")):
        return ()
    # A workbook's sheet or a folder's split may follow a colon.
    if not any(
        (start / Path(each).expanduser()).exists() for each in (place, place.rpartition(":")[0] or place)
    ):
        log.warning("%s is gone, so run %s keeps its stored expected answers.", place, run.id)
        return ()
    options = {name: value for name, value in task.options.items() if "scorers" not in name}
    options |= {
        "shots": 0,
        "limit": None,
        "first": None,
        **{name: given[name] for name in ["encoding"] if name in given},
    }
    options |= {key: text for key, text in run.manifest.model.additions.items() if key == "system"}
    with chdir(start if start.is_dir() else "."):
        try:
            entries = find_tasks(task.spec or task.name, options.get("encoding"))
        except InputError:
            log.warning(
                "The task %s can't be found, so run %s keeps its stored expected answers.", task.name, run.id
            )
            return ()
        entry = next((each for each in entries if each.name == task.name), entries[0])
        return build_task(
            entry, options, lambda table: replace(table, reserved=tuple(task.output_columns))
        ).task.items


def _own_row(stored: Item, rows: Sequence[Item]) -> Item | None:
    """Of the rows that put an item's question, its own: the only one, or one that kept its answers."""
    if len(rows) > 1:
        rows = [
            row for row in rows if set(stored.expected) <= set(row.expected) and row.group == stored.group
        ]
        rows = [row for row in rows if row.id == stored.id] or rows
    return rows[0] if len({row.expected for row in rows}) == 1 else None


def _asked(item: Item) -> str:
    """Equal for two items that put the same question, whatever passages retrieval added."""
    return fingerprint(
        [replace(item.prompt, passages=(), instruction=""), item.turns, item.choices, item.sample]
    )


def _stored_results(run: Run, inputs: Sequence[Input]) -> tuple[Results, Stopping | None]:
    """The outputs, and what only the last scoring knows: why others failed, the time, and the reuse."""
    keys = {key for each in inputs for key in each.keys.values()}
    results = Results(OutputLog(run.log).read(keys))
    try:
        summary = run.summary
        failed = run.items(failed=True) if summary.failed else []
    except InputError:  # Unfinished or damaged, so there are no scores to lose.
        return results, None
    errors = {item.id: item.error or "" for item in failed}
    for each in inputs:
        if each.item.id in errors:
            results.errors |= dict.fromkeys(each.keys.values(), errors[each.item.id])
    if keys - results.outputs.keys() - results.errors.keys():
        raise InputError(
            f"{run.log} lacks outputs that were scored, so those scores would be lost. "
            "Restore it, or run its `harness eval` command again."
        )
    results.reused = summary.reused
    results.load_seconds, results.model_seconds = summary.seconds.load, summary.seconds.model
    return results, summary.stopping
