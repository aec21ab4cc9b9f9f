"""The test items that training data holds, and a run's scores with and without them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from harness import Estimate, InputError, Item, Metric, Run, find_run
from harness.options import refuse_unknown
from harness.planning import TaskName, build_task, find_tasks
from harness.statistics import estimates
from harness.store import DEFAULT_RUNS, Input, RunName, read_lines
from harness.tables import write_table
from harness_plugins.curation.outputs import check_table
from harness_plugins.curation.overlap.matches import Match, closest, sight
from harness_plugins.curation.overlap.parts import parts_of
from harness_plugins.curation.overlap.training import read_training


@dataclass(frozen=True)
class Overlap:
    task: str
    n: int
    matches: Sequence[Match]
    """One for each item that was found: its closest part."""
    run: str | None = None
    model: str | None = None
    failed: int = 0
    """The run's failed items, which are in no score."""
    scores: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    """The run's metrics over "all" items, those "found" and the "clean" rest. Empty with no items."""
    definitions: Sequence[Metric] = ()


def overlap(
    *run: RunName,
    train: str | Path | Sequence[str | Path],
    task: TaskName | None = None,
    data: str | Path | None = None,
    task_options: Mapping[str, Any] = {},
    threshold: float = 0.8,
    out: str | Path | None = None,
    overwrite: bool = False,
    runs: str | Path = DEFAULT_RUNS,
) -> list[Overlap]:
    """Look for the items of runs, or of a task, in training data, which is read once for all of them."""
    sources = [train] if isinstance(train, str | Path) else list(train)
    if not 0 < threshold <= 1:
        raise InputError(f"--threshold is {threshold}. Give a number above 0, up to 1.")
    if bool(run) == bool(task) or (run and (data or task_options)):
        raise InputError("Name the test items by their runs, or else by --task with its --data and -T.")
    if out:
        check_table(Path(out).expanduser(), overwrite, [*sources, *([data] if data else [])])
    found = [find_run(name, runs) for name in run]
    tests = list(_task_items(task, data, task_options)) if task else [(r.task, _run_items(r)) for r in found]
    parts = [parts_of(items) for _, items in tests]
    seen = sight(
        [part for by_item in parts for each in by_item.values() for part in each],
        (record for source in sources for record in read_training(source)),
    )
    overlaps = []
    for (name, items), by_item in zip(tests, parts, strict=True):
        matches = (closest(item.id, by_item[item.id], seen, threshold) for item in items)
        overlaps.append(Overlap(name, len(items), [match for match in matches if match]))
    if found:
        overlaps = [_with_scores(each, of) for each, of in zip(overlaps, found, strict=True)]
    if out:
        rows = [{"task": o.task, "run": o.run, **asdict(match)} for o in overlaps for match in o.matches]
        # With no match, an empty row gives a spreadsheet its header.
        blank = dict.fromkeys(["task", "run", *(each.name for each in fields(Match))])
        write_table(Path(out).expanduser(), rows or ([] if str(out).endswith(".jsonl") else [blank]))
    return overlaps


def _task_items(
    task: TaskName, data: str | Path | None, options: Mapping[str, Any]
) -> Iterator[tuple[str, Sequence[Item]]]:
    given = {**options, **({"data": data} if data else {})}
    for entry in find_tasks(task):
        ready = build_task(entry, given)
        refuse_unknown(given, ready.known, "task option", ready.name)
        yield ready.name, ready.task.items


def _run_items(run: Run) -> list[Item]:
    if not run.items() or not (run.folder / "inputs.jsonl").exists():
        raise InputError(f"Run {run.id} was stored without its items. Name their task with --task instead.")
    return [each.item for each in read_lines(run.folder / "inputs.jsonl", Input)]


def _with_scores(overlap: Overlap, run: Run) -> Overlap:
    leaked, items, metrics = {match.id for match in overlap.matches}, run.items(), run.summary.definitions
    scores = {
        "all": run.metrics,
        "found": estimates(metrics, [item for item in items if item.id in leaked]),
        "clean": estimates(metrics, [item for item in items if item.id not in leaked]),
    }
    return replace(
        overlap, run=run.id, model=run.model, failed=run.summary.failed, scores=scores, definitions=metrics
    )
