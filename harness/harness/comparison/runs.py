"""Stored runs against their baseline, on every metric that they share."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness.comparison.comparability import same_items, scoring_key, why_incomparable
from harness.comparison.items import Margin, compare_items, parse_margin
from harness.comparison.results import Comparison, by_pair
from harness.comparison.scored import Scored
from harness.errors import InputError, unknown
from harness.garbage_collection import without_full_collections
from harness.statistics.intervals import ALPHA
from harness.statistics.paired import holm
from harness.store.run import DEFAULT_RUNS, Run, RunName, find_run, list_runs

log = logging.getLogger(__name__)


@without_full_collections()
def compare(
    *runs: RunName | Sequence[RunName],
    runs_dir: str | Path = DEFAULT_RUNS,
    metric: str | None = None,
    margin: Margin = None,
    every_task: bool = False,
) -> list[Comparison]:
    """Each run against the first, or against the first of its task where the runs cover several tasks.

    A model's name stands for its run of each task. For each pair, the metric that decides comes first:
    `metric`, or else the task's primary one. `margin`, such as 0.02 or "2%", adds the verdict "equivalent".
    With `every_task`, a task of the baseline model that another has not run is refused and not left out.
    """
    names = [name for each in runs for name in ([each] if isinstance(each, Run | str | Path) else each)]
    if len(names) < 2:
        raise InputError("Name at least two runs: first the baseline, then those to compare with it.")
    pairs = [(base, other) for base, *others in _find_tasks(names, runs_dir, every_task) for other in others]
    for base, other in pairs:
        if reason := why_incomparable(base, other):
            raise InputError(reason)
    scored = cache(Scored.of)
    return _with_holm(each for a, b in pairs for each in _compare_pair(scored(a), scored(b), metric, margin))


@without_full_collections()
def against_baseline(
    runs: Sequence[Run], metric: str | None = None, margin: Margin = None
) -> list[Comparison]:
    """The verdicts among one command's runs.

    On each task, every run is set against the first. Where there is just one model, so are its runs of tasks
    that have the same items and scorers, such as two prompts. A pair that can't be compared is logged.
    """
    tasks = _by_task({run.id: run for run in runs}.values())
    pairs = [(base, other) for base, *others in tasks for other in others]
    for at, task in enumerate(tasks if len({run.model for run in runs}) == 1 else ()):
        for run in task:
            earlier = (each for before in tasks[:at] for each in before if _is_other_prompt(each, run))
            if first := next(earlier, None):
                pairs.append((first, run))
    scored = cache(Scored.of)
    found: list[Comparison] = []
    for a, b in pairs:
        try:
            if reason := why_incomparable(a, b):
                raise InputError(reason)
            found += _compare_pair(scored(a), scored(b), metric, margin)
        except InputError as error:
            log.warning("No verdict on %s for %s: %s", b.task, b.model, error)
    return _with_holm(found)


def regressions(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """The deciding comparisons that `--fail-if-worse` does not pass. A check that can't fail is refused."""
    if not comparisons:
        raise InputError("--fail-if-worse has no verdict to check. Give a baseline and a model to compare.")
    for pair in by_pair(comparisons):
        usable = [each for each in pair if each.definition.better != "neither"]
        if not any(each.decides for each in usable):
            names = ", ".join(each.metric for each in usable)
            advice = f"Name one with --metric: {names}." if usable else "They share none that can."
            raise InputError(
                f"Runs {pair[0].a} and {pair[0].b} have no deciding metric that can get worse. {advice}"
            )
    return [each for each in comparisons if each.decides and not each.passes]


def _by_task(runs: Iterable[Run]) -> list[list[Run]]:
    tasks: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        tasks.setdefault((run.task, run.manifest.task.fingerprint), []).append(run)
    return list(tasks.values())


def _is_other_prompt(a: Run, b: Run) -> bool:
    if not (a.finished and b.finished):
        return False
    return scoring_key(a) == scoring_key(b) and same_items(a, b)


def _find_tasks(names: Sequence[RunName], folder: str | Path, every_task: bool) -> list[list[Run]]:
    """The runs to compare on each task, the baseline first."""
    try:
        runs = [find_run(name, folder) for name in names]
    except InputError:
        if not (tasks := _tasks_of_models(names, folder, every_task)):
            raise
        return tasks
    tasks = _by_task(runs)
    return tasks if min(map(len, tasks)) > 1 else [runs]


def _tasks_of_models(names: Sequence[RunName], folder: str | Path, every_task: bool) -> list[list[Run]]:
    """The tasks on which each of these models has one run. Empty unless all the names are models'."""
    if any(isinstance(name, Run) for name in names):
        return []
    models = [Path(str(name)).absolute() for name in names]
    stored = [run for run in list_runs(folder) if Path(run.model).absolute() in models]
    found: dict[tuple[str, str], list[Run]] = {}
    partial = []
    for task in _by_task(stored):
        owned = [[run for run in task if Path(run.model).absolute() == model] for model in models]
        if not all(owned):
            partial.append((task[0], owned))
            continue
        # Runs of one task and file under another --limit, or from before an edit, are no second task.
        key = task[0].task, task[0].manifest.task.data
        repeated = [found[key][0], *owned[0]] if key in found else max(owned, key=len)
        if len(repeated) > 1:
            raise InputError(
                f'The model "{repeated[0].model}" has {len(repeated)} runs of {task[0].task} '
                f"({', '.join(run.id for run in repeated[-6:])}). Name the runs by their ids."
            )
        found[key] = [run for [run] in owned]
    for run, owned in partial if found else ():
        if every_task and owned[0] and (run.task, run.manifest.task.data) not in found:
            raise InputError(
                f"{names[owned.index([])]} has no run of {run.task} on the items of run {owned[0][0].id}, "
                "so it can't pass there. Evaluate it on that task, or name the runs to compare by their ids."
            )
        log.warning("Left out %s on %d items, which not every model has run.", run.task, run.manifest.task.n)
    return list(found.values())


def _compare_pair(a: Scored, b: Scored, asked: str | None, margin: Margin) -> list[Comparison]:
    assert a.run and b.run
    decider = asked or a.run.summary.primary
    definitions = sorted(a.run.summary.definitions, key=lambda each: each.name != decider)
    found = []
    for metric in definitions:
        # The margin is in the deciding metric's unit, which only other rates share.
        takes_margin = metric.name == decider or (metric.is_rate and definitions[0].is_rate)
        if each := compare_items(metric, a, b, parse_margin(margin, metric) if takes_margin else None):
            found.append(each if metric.name == decider else replace(each, decides=False, changed=()))
    compared = [each.metric for each in found]
    skipped = [name for name in a.run.metrics if name in b.run.metrics and name not in compared]
    notes = [*(found[0].notes if found else ()), *_disagreement(found)]
    if decider not in compared and not asked:
        notes.append(f"The runs don't share the baseline's primary metric, {decider}.")
    if skipped:
        how = "on different tokens or items"
        if any(each.name in skipped and not each.per_item for each in definitions):
            how = "only as a whole, not item by item"
        elif a.stopping or b.stopping:
            how = "in a way that --until-verdict can't test"
        notes.append(f"Not compared, as the runs measure them {how}: {', '.join(skipped)}.")
    if not found or asked in skipped:
        advice = notes[-1] if skipped else "Give both the same scorers with `harness rescore`."
        raise InputError(
            f"Runs {a.run.id} and {b.run.id} can't be compared on {asked or 'any metric'}. {advice}"
        )
    if asked and asked not in compared:
        raise unknown("metric", asked, compared, f"runs {a.run.id} and {b.run.id}")
    return [replace(each, notes=tuple(notes)) for each in found]


def _disagreement(pair: Sequence[Comparison]) -> Iterator[str]:
    """A note where the deciding metric, such as a paper's ROUGE, points another way than correctness."""
    correctness = next((each for each in pair[1:] if each.metric == "correctness"), None)
    if correctness is None or correctness.withheld:
        return
    first = pair[0]
    leans = "better" if correctness.difference > 0 else "worse" if correctness.difference else first.verdict
    if first.verdict != leans and {first.verdict, correctness.verdict} & {"better", "worse"}:
        _, _, difference, _, _, word = correctness.figures()
        yield (
            f"{first.metric} and correctness disagree: by correctness, {first.name_b} against {first.name_a} "
            f"is {word} ({difference.replace('%', ' points')}). Only correctness checks the answers' facts."
        )


def _with_holm(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Adds Holm's correction for the runs that share a baseline, and notes any verdict that fails it."""
    found = list(comparisons)
    families: dict[tuple[str, str], list[int]] = {}
    for at, each in enumerate(found):
        # The sequential test has already allowed for the command's other models.
        if each.test != "sequential":
            families.setdefault((each.a, each.metric), []).append(at)
    for family in families.values():
        for at, adjusted in zip(family, holm([found[at].p for at in family]), strict=True):
            each, notes = found[at], found[at].notes
            if each.verdict in ("better", "worse") and adjusted >= ALPHA:
                notes = (
                    *notes,
                    f"With {len(family)} runs tested against {each.name_a}, a result as narrow as "
                    f"{each.name_b}'s can arise by chance (it fails Holm's correction). "
                    "Confirm it on new items.",
                )
            found[at] = replace(each, p_holm=adjusted, notes=notes)
    return found
