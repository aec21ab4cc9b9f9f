"""A column of the leaderboard: the runs of one task that can be compared with each other."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from harness import Metric, Run
from harness.comparison import comparable_key
from harness.files import fingerprint
from harness.store import TaskRecord
from harness_leaderboard.names import DisplayName, NameParts, distinct_names, setting_text, shortest_endings
from harness_leaderboard.privacy import Redactor, last_name


@dataclass(frozen=True, eq=False)
class BoardColumn:
    name: DisplayName
    task: TaskRecord
    metric: Metric
    """The primary one."""
    runs: Sequence[Run]

    @property
    def page(self) -> str:
        return f"task-{self.name.slug}.html"

    @property
    def items_page(self) -> str:
        return f"items-{self.name.slug}.html"


def columns_of(runs: Sequence[Run], redactor: Redactor) -> list[BoardColumn]:
    """Ordered by task, and then with the most runs first."""
    tests: dict[tuple[Hashable, ...], list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: not _scored(run)):
        items = (run.task, run.manifest.task.fingerprint)
        if _scored(run):
            tests[*items, comparable_key(run), _tokens(run)].append(run)
        else:
            # A run with no score has no scoring method, so it joins any column of the same items.
            tests[next((key for key in tests if key[:2] == items), items)].append(run)
    ordered = sorted(tests.items(), key=lambda test: (test[1][0].task, -len(test[1])))
    files = shortest_endings(_data_path(members[0].manifest.task) for members in tests.values())
    names = distinct_names(
        [
            _name_parts(key, first, files[_data_path(first.manifest.task)], redactor)
            for key, (first, *_) in ordered
        ]
    )
    return [
        BoardColumn(name, members[0].manifest.task, _shared_metric(members), members)
        for name, (_, members) in zip(names, ordered, strict=True)
    ]


def primary_metric(run: Run) -> Metric:
    name = run.summary.primary if run.finished else run.manifest.task.primary
    return next((each for each in definitions(run) if each.name == name), Metric(name))


def definitions(run: Run) -> Sequence[Metric]:
    return run.summary.definitions if run.finished else ()


def has_items(run: Run) -> bool:
    """False for results that were imported without their samples."""
    return run.finished and (run.folder / "items.jsonl").stat().st_size > 0


def _shared_metric(runs: Sequence[Run]) -> Metric:
    """A scorer that is a function gives a rate only in those runs whose scores stay between 0 and 1."""
    return min(map(primary_metric, [*filter(_scored, runs)] or runs), key=lambda each: each.is_rate)


def _scored(run: Run) -> bool:
    return run.finished and bool(run.metrics)


def _tokens(run: Run) -> str:
    """Perplexity per token measures the tokenizer too, so a column needs equal token counts."""
    metric = primary_metric(run)
    if metric.formula != "perplexity":
        return ""
    counts = {item.id: item.stats[metric.source][1] for item in run.items() if metric.source in item.stats}
    return fingerprint(counts)[:6]


def _data_path(task: TaskRecord) -> str:
    given = str(task.options.get("data", ""))
    return given if last_name(given) == task.data and "://" not in given else task.data


def _name_parts(key: tuple[Hashable, ...], run: Run, data: str, redactor: Redactor) -> NameParts:
    task, metric = run.manifest.task, primary_metric(run)
    parts = {"n": f"{task.n:,} items", "metric": metric.name}
    if _scored(run):
        parts["method"] = f"by {run.summary.method.replace('_', ' ')}" if has_items(run) else "imported"
        parts["tokens"] = f"tokenizer {key[-1]}" if key[-1] else ""
    for scorer in task.scorers:
        if metric.name in scorer.metrics:
            parts["scorer"] = f"{scorer.name} scorer"
            parts["release"] = scorer.origin and f"scored with {redactor.text(scorer.origin)}"
            parts |= {
                name: setting_text(name, each) for name, each in redactor.settings(scorer.options).items()
            }
    shown = {name: each for name, each in parts.items() if each}
    return NameParts(redactor.text(task.name), key, shown, [data.partition("?")[0]] if data else [])
