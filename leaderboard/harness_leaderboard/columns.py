"""A column is one test: the runs of one task that can be compared with each other."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from harness import Metric, Run
from harness.comparison import comparable_key
from harness.files import fingerprint
from harness.store import TaskRecord
from harness_leaderboard.naming import Description, Name, tell_apart, trait
from harness_leaderboard.privacy import public_settings, public_text, public_value


@dataclass(frozen=True, eq=False)
class Column:
    name: Name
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


def columns_of(runs: Sequence[Run]) -> list[Column]:
    """Ordered by task, and then with the most runs first."""
    tests: dict[tuple[Hashable, ...], list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: not _scored(run)):
        items = (run.task, run.manifest.task.fingerprint)
        if _scored(run):
            tests[*items, comparable_key(run), _tokens(run)].append(run)
        else:
            # With no score it has no method either, so it stands with any runs of its items.
            tests[next((key for key in tests if key[:2] == items), items)].append(run)
    ordered = sorted(tests.items(), key=lambda test: (test[1][0].task, -len(test[1])))
    names = tell_apart([_describe(key, members[0]) for key, members in ordered])
    return [
        Column(name, members[0].manifest.task, primary_metric(members[0]), members)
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


def _scored(run: Run) -> bool:
    return run.finished and bool(run.metrics)


def _tokens(run: Run) -> str:
    """Perplexity per token measures the tokenizer too, so only runs that count alike share a column."""
    metric = primary_metric(run)
    if metric.formula != "perplexity":
        return ""
    counts = {item.id: item.stats[metric.source][1] for item in run.items() if metric.source in item.stats}
    return fingerprint(counts)[:6]


def _describe(key: tuple[Hashable, ...], run: Run) -> Description:
    task, metric = run.manifest.task, primary_metric(run)
    traits = {"n": f"{task.n:,} items", "metric": metric.name}
    if _scored(run):
        traits["method"] = f"by {run.summary.method.replace('_', ' ')}" if has_items(run) else "imported"
        traits["tokens"] = f"tokenizer {key[-1]}" if key[-1] else ""
    for scorer in task.scorers:
        if metric.name in scorer.metrics:
            traits["scorer"] = f"{public_text(scorer.name)} scorer"
            traits |= {name: trait(name, value) for name, value in public_settings(scorer.options).items()}
    always = [public_value(task.data)] if task.data else []
    return Description(
        public_value(task.name), key, {name: each for name, each in traits.items() if each}, always
    )
