"""How long `harness leaderboard` takes on 200 runs of 1,000 items, and how soon its pages open.

    python benchmarks/site_build.py FOLDER [--models 20 --tasks 10] [--items 1000]

Runs are made once in FOLDER, with random scores. Every second task is graded, which takes resampling,
and every model but the first is tuned from the first, so that it is also compared with its base.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from harness import Metric, Profile, Run
from harness.statistics.intervals import estimates
from harness.store.records import Manifest, ModelRecord, ScoredItem, ScorerRecord, Summary, TaskRecord

WORDS = "the treaty was signed in the spring of that year by the envoys of both crowns "


def make_run(runs: Path, model: int, task: int, size: int, graded: bool) -> None:
    difficulty = np.random.default_rng(task).random(size)
    noise = np.random.default_rng([task, model])
    ability = 0.7 * (1 - difficulty) + 0.2 * noise.random(size) + 0.1 * noise.random()
    metrics = [Metric("similarity" if graded else "accuracy"), Metric("substring")]
    items = [
        ScoredItem(
            id=f"q{number}",
            prompt=f"{number} {WORDS * 6}",
            output=f"{WORDS[: 20 + number % 50]} {model}",
            expected=["the envoys"],
            scores={metrics[0].name: score if graded else int(score > 0.5), "substring": int(score > 0.6)},
            reason='"the envoys" stands in the output',
            question=f"{number} {WORDS * 2}",
            group=f"group {number % 8}",
        )
        for number, score in enumerate(ability.tolist())
    ]
    names = [metric.name for metric in metrics]
    record = TaskRecord(f"task-{task}", size, str(task), [ScorerRecord("scorer", {}, "", names)], names[0])
    profile = Profile(base="model-0" if model else "")
    contestant = ModelRecord(f"model-{model}", f"model-{model}", "hf", str(model), profile)
    groups = {f"group {number}": estimates(metrics, items[number::8]) for number in range(8)}
    summary = Summary(size, 0, names[0], estimates(metrics, items), metrics, groups, method="reply")
    run = Run(runs / f"{task:04}{model:06}")
    run.save_scores(Manifest(run.folder.name, "2027-01-01", record, contestant), items, summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=int, default=20)
    parser.add_argument("--tasks", type=int, default=10)
    parser.add_argument("--items", type=int, default=1000)
    options = parser.parse_args()
    shape = options.folder.resolve() / f"{options.models}x{options.tasks}x{options.items}"
    runs, site = shape / "runs", shape / "site"
    for task in range(0 if runs.exists() else options.tasks):
        for model in range(options.models):
            make_run(runs, model, task, options.items, graded=task % 2 == 0)
    shutil.rmtree(site, ignore_errors=True)

    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "harness", "leaderboard", "--runs", runs, "--out", site], check=True
    )
    seconds, memory = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    size = sum(path.stat().st_size for path in site.rglob("*"))
    print(f"{shape.name}: built in {seconds:.1f} s with {memory / 1024:.0f} MiB; {size / 1e6:.0f} MB on disk")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        for pattern, last in (("index.html", "footer"), ("task-*", "footer"), ("items-*", ".item")):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(min(site.glob(pattern)).as_uri())
            page.wait_for_selector(last)
            print(f"  {pattern} opens in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
