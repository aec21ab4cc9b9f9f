import csv
import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
from harness import Contestant, Metric, Profile, Run
from harness.files import fingerprint
from harness.statistics.intervals import estimates
from harness.store.records import Manifest, ScoredItem, ScorerRecord, Summary, TaskRecord

ACCURACY = Metric("accuracy")


@pytest.fixture
def store(tmp_path):
    """Stores a run with these scores; None is a failure. `item` gives further fields of each item."""
    clock = itertools.count()

    def make(spec, scores, *, task="quiz", metric=ACCURACY, folder="runs", item=lambda n: {}, **fields):
        items = [
            ScoredItem(
                **{
                    "id": f"q{n}",
                    "prompt": f"Prompt {n}",
                    "question": f"Question {n}",
                    "output": None if score is None else f"Output {n} worth {score}",
                    "expected": [f"Expected {n}"],
                    "scores": {} if score is None else {metric.name: score},
                    "error": "The server broke." if score is None else None,
                    "group": ("even", "odd")[n % 2],
                    **item(n),
                }
            )
            for n, score in enumerate(scores)
        ]
        options = fields.pop("options", {})
        origin, rules = fields.pop("origin", ""), fields.pop("rules", "same")
        scorer = ScorerRecord("scorer", {}, rules, [metric.name], origin)
        record = TaskRecord(task, len(items), str(len(items)), [scorer], metric.name, options=options)
        weights, profile = fields.pop("weights", spec), fields.pop("profile", Profile())
        name, additions = fields.pop("name", spec), fields.pop("additions", {})
        model = Contestant(spec, {}, name, additions, "hf", weights, profile, origin)
        run = Run(tmp_path / folder / fingerprint([record, model])[:12])
        manifest = Manifest(run.folder.name, f"2027-01-01T{next(clock):08}", record, model)
        scored = [each for each in items if each.error is None]
        overall = estimates([metric], scored)
        groups = {
            name: estimates([metric], [each for each in scored if each.group == name])
            for name in dict.fromkeys(each.group for each in scored)
        }
        summary = Summary(
            len(items), len(items) - len(scored), metric.name, overall, [metric], groups, **fields
        )
        return run.save_scores(manifest, items, summary)

    return make


@pytest.fixture(scope="session")
def right():
    """Scores with the first so many right."""
    return lambda count, total=40: [1] * count + [0] * (total - count)


@pytest.fixture
def build(tmp_path):
    """Builds the site of `runs`. Gives its `results` by model and task, and all its files' `text`."""

    def make(runs=("runs",), **options):
        site = harness.leaderboard(runs and [tmp_path / each for each in runs], tmp_path / "site", **options)
        folder = site.index.parent
        results = json.loads((folder / "downloads/results.json").read_text())["results"]
        files = [path for path in folder.rglob("*") if path.is_file()]
        return SimpleNamespace(
            folder=folder,
            studies=site.studies,
            results={(each["model"], each["task"]): each for each in results},
            ranks={each["model"]: each["rank"] for each in results},
            text="\n".join(f"{path.relative_to(folder)}\n{path.read_text()}" for path in files),
            url=lambda pattern: min(folder.glob(pattern)).as_uri(),
        )

    return make


@pytest.fixture
def table(tmp_path):
    def write(name, **columns):
        path = Path(tmp_path, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return path

    return write


@pytest.fixture
def capitals(table):
    return table(
        "capitals.csv",
        id=["fr", "it", "cn", "pe"],
        question=["Capital of France?", "Capital of Italy?", "中国的首都是哪里？", "Capital of Peru?"],
        expected=["Paris", "Rome", "北京", "Lima"],
    )
