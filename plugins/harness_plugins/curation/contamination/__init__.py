"""`harness overlap`: the test items that are in the training data, and a run's scores without them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from harness import Estimate, InputError, Item, Metric, Run, Table, find_run
from harness.options import refuse_unknown
from harness.planning import TaskName, build_task, find_tasks
from harness.store import DEFAULT_RUNS, RunName
from harness.tables import SUFFIXES, Row, data_path, read_messages, suffix_of, write_table
from harness_plugins.corpus.readers import DOCUMENT_SUFFIXES, KINDS, files_under, read_documents, read_file
from harness_plugins.corpus.store import is_corpus
from harness_plugins.curation.arguments import check_table
from harness_plugins.curation.contamination.matching import (
    THRESHOLD,
    OverlapMatch,
    TrainingRecord,
    align_all,
    closest_match,
    parts_of,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overlap:
    task: str
    n: int
    matches: Sequence[OverlapMatch]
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
    threshold: float = THRESHOLD,
    encoding: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    runs: str | Path = DEFAULT_RUNS,
) -> list[Overlap]:
    """Look for the items of runs, or of a task, in training data, which is read once for all of them.

    Args:
        train: The training data: tables, hf:NAME, documents, folders or corpora.
        task: Look for this task's items, with no run.
        data: The task's table.
        threshold: For a near match, the share of an item's words that must occur in order.
        out: Write every match to this .xlsx, .csv, .tsv or .jsonl file.
        overwrite: Replace that file if it exists.
    """
    sources = [train] if isinstance(train, str | Path) else list(train)
    if not 0 < threshold <= 1:
        raise InputError(f"--threshold is {threshold}. Give a number above 0, up to 1.")
    if bool(run) == bool(task) or (run and (data or task_options)):
        raise InputError("Name the test items by their runs, or else by --task with its --data and -T.")
    if out:
        check_table(Path(out).expanduser(), overwrite, [*sources, *([data] if data else [])])
    options = {"encoding": encoding, **task_options} if encoding else task_options
    found = [find_run(name, runs) for name in run]
    tests = list(_task_items(task, data, options)) if task else [(r.task, _run_items(r)) for r in found]
    parts = [parts_of(items) for _, items in tests]
    seen = align_all(
        [part for by_item in parts for each in by_item.values() for part in each],
        (record for source in sources for record in read_training(source, encoding)),
    )
    overlaps = []
    for (name, items), by_item in zip(tests, parts, strict=True):
        matches = (closest_match(item.id, by_item[item.id], seen, threshold) for item in items)
        overlaps.append(Overlap(name, len(items), [match for match in matches if match]))
    if found:
        overlaps = [_with_scores(each, of) for each, of in zip(overlaps, found, strict=True)]
    if out:
        rows = [{"task": o.task, "run": o.run, **asdict(match)} for o in overlaps for match in o.matches]
        # With no match, an empty row gives a spreadsheet its header.
        blank = dict.fromkeys(["task", "run", *(each.name for each in fields(OverlapMatch))])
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
    return [each.item for each in run.inputs()]


def _with_scores(overlap: Overlap, run: Run) -> Overlap:
    from harness.statistics import estimates

    leaked, items, metrics = {match.id for match in overlap.matches}, run.items(), run.summary.definitions
    scores = {
        "all": run.metrics,
        "found": estimates(metrics, [item for item in items if item.id in leaked]),
        "clean": estimates(metrics, [item for item in items if item.id not in leaked]),
    }
    return replace(
        overlap, run=run.id, model=run.model, failed=run.summary.failed, scores=scores, definitions=metrics
    )


def read_training(source: str | Path, encoding: str | None) -> Iterator[TrainingRecord]:
    """Of a dataset with splits only the training split is read, as the trainers do."""
    path = data_path(source)
    if is_corpus(path) or (path.is_file() and not _is_table(path)):
        yield from ((each.source, [each.text]) for each in read_documents(path, encoding=encoding))
    elif not path.is_dir():
        yield from _rows(Table(source, split="train", encoding=encoding, mapping_flag=None))
    else:
        files = dict(files_under(path))
        if not files:
            raise InputError(f"{path} is empty. Give --train a folder with documents or tables.")
        tables = Table(path, split="train").files() if any(map(_is_table, files)) else []
        trained_on = {file.resolve() for file in tables}
        for file, name in files.items():
            if suffix_of(file.name) in DOCUMENT_SUFFIXES and not _is_table(file):
                yield from ((name, [each.text]) for each in read_file(file, name, encoding=encoding))
            elif file.resolve() in trained_on:
                yield from _rows(
                    Table(file, encoding=encoding, mapping_flag=None), name.removesuffix(file.name)
                )
            else:
                why = "not of the training split" if _is_table(file) else f"not {KINDS}"
                log.info("Skipped %s: it is %s.", name, why)


def _is_table(path: Path) -> bool:
    return suffix_of(path.name) in SUFFIXES


def _rows(table: Table, folder: str = "") -> Iterator[TrainingRecord]:
    for row in table.rows(repeated_ids=True):
        yield folder + row.where, [text for header in row.cells for text in _cell_texts(row, header)]


def _cell_texts(row: Row, header: str) -> Iterator[str]:
    if not (messages := read_messages(row, header)):
        yield from _nested_texts(row.value(header))
    for message in messages:
        yield from (message.reasoning, message.content)
        yield from _nested_texts([call.arguments for call in message.tool_calls])


def _nested_texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _nested_texts(inner)
    elif value is not None:
        yield str(value)
