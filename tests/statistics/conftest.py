import pytest

from harness.metrics import Metric
from harness.models import Contestant
from harness.statistics.intervals import estimates
from harness.store.records import Manifest, ScoredItem, ScorerRecord, Summary, TaskRecord
from harness.store.run import Run


@pytest.fixture(scope="session")
def scored():
    """Items from one score each, or one row of statistics each, under the name "m"."""

    def make(values, groups=None, clusters=None):
        return [
            ScoredItem(
                f"{index:04}",
                "prompt",
                f"output {value}",
                ["expected"],
                {} if isinstance(value, list) else {"m": value},
                stats={"m": value} if isinstance(value, list) else {},
                group="" if groups is None else str(groups[index]),
                cluster="" if clusters is None else str(clusters[index]),
            )
            for index, value in enumerate(values.tolist() if hasattr(values, "tolist") else values)
        ]

    return make


@pytest.fixture
def stored(tmp_path, scored):
    """A finished run in the store, with the given scores."""

    def make(name, values, metric=None, *, scorers=None, groups=None, clusters=None, **summary):
        metric = metric or Metric("m")
        items = scored(values, groups, clusters)
        scorers = scorers or [ScorerRecord("scorer", {}, "same", metrics=["m"])]
        task = TaskRecord("task", len(items), f"{len(items)} items", scorers, "m")
        run = Run(tmp_path / "runs" / name)
        run.folder.mkdir(parents=True)
        manifest = Manifest(
            name, "2027-01-01", task, Contestant(name, name=name, adapter="hf", fingerprint=name)
        )
        return run.save_scores(
            manifest, items, Summary(len(items), 0, "m", estimates([metric], items), [metric], **summary)
        )

    return make
