"""Scoring a run again from its folder alone, and correcting its verdicts."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.options import convert, refuse_unknown
from harness.planning.scorer_setup import check_scorers, set_up_scorer
from harness.running.answering import Answers
from harness.running.asking import Asker
from harness.running.grading import grade
from harness.store.corrections import CORRECTED_SCORE, add_correction
from harness.store.jsonfiles import read_lines
from harness.store.outputs import read_outputs
from harness.store.records import Correction, Input, Seconds
from harness.store.run import DEFAULT_RUNS, Run, RunName, find_run


def rescore(
    run: RunName,
    *,
    runs: str | Path = DEFAULT_RUNS,
    task_options: Mapping[str, Any] = {},
    device: str | None = None,
    base_url: str | None = None,
) -> Run:
    """Score stored outputs again. `task_options` may add `scorers`, change theirs, or name the `primary`."""
    found = Run(find_run(run, runs).folder)
    ask = Asker(found.folder.resolve().parent, {"device": device, "base_url": base_url})
    with found.writing(), closing(ask):
        task = found.manifest.task
        stored = {scorer.name: scorer.options for scorer in task.scorers}
        for name in convert("scorers", task_options.get("scorers", ()), list[str]):
            stored.setdefault(name, {})
        scorers = [set_up_scorer(name, {**options, **task_options}, ask) for name, options in stored.items()]
        known = {"scorers", "primary"}.union(*(scorer.record.options for scorer in scorers))
        refuse_unknown(task_options, known, "scorer option", found.id)

        inputs = read_lines(found.folder / "inputs.jsonl", Input)
        asked = {name for each in inputs for name in each.keys}
        asked |= {scorer.scorer.reads for scorer in scorers[: len(task.scorers)]}
        items = [each.item for each in inputs]
        primary = check_scorers(scorers, items, asked, task_options.get("primary", task.primary), task.name)
        keys = {key for each in inputs for key in each.keys.values()}
        answers = Answers(read_outputs(found.log, keys))
        seconds, reused = Seconds(), 0
        if found.finished:
            seconds, reused = found.summary.seconds, found.summary.reused
            errors = {item.id: item.error for item in found.items() if item.error}
            for each in inputs:
                if each.item.id in errors:
                    answers.errors |= dict.fromkeys(each.keys.values(), errors[each.item.id])
            if keys - answers.outputs.keys() - answers.errors.keys():
                raise InputError(
                    f"{found.log} lacks outputs that were scored, so those scores would be lost. "
                    "Restore it, or run its `harness eval` command again."
                )

        task = replace(task, scorers=[scorer.record for scorer in scorers], primary=primary)
        return grade(
            found, replace(found.manifest, task=task), inputs, answers, scorers, ask, seconds, reused
        )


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
    found = find_run(run, runs)
    items = {each.id: each for each in found.items()}
    if item not in items:
        raise unknown("item", item, items, f"run {found.id}")
    if CORRECTED_SCORE not in items[item].scores:
        raise InputError(
            f"Item {item} has no right-or-wrong verdict to correct. Choose one with an accuracy."
        )
    add_correction(found, Correction(item, items[item].output or "", right, by, note))
    return rescore(found)
