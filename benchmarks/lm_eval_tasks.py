"""lm-eval's own task definitions on local data, run by lm-eval and by us, in float32 on the CPU.

    HARNESS_TEST_DATA=FOLDER python benchmarks/lm_eval_tasks.py [TASK...] [--model NAME] [--size X]

Only each task's data is replaced, by public texts put into the shape of its documents. lm-eval runs at each
of a few batch sizes, and its fastest counts. The exit status is 1 if a score differs by over 1e-4 of itself.
"""

import argparse
import csv
import json
import math
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
from lm_eval import evaluate
from lm_eval.defaults import DEFAULT_OTHER_SEED
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from side_by_side.workloads import Row, read_rows, write_rows

import harness
from harness_plugins.lm_eval.catalogue import built_in

DATA = Path(os.environ["HARNESS_TEST_DATA"])
MAX_TOKENS = 48
EXAMPLES = 20
"""The last documents of each kind serve as shots."""


@dataclass(frozen=True)
class Case:
    documents: Callable[[], Iterator[Row]]
    items: int
    """At size 1."""
    shots: int
    batch_sizes: tuple[int, ...]


def _passages() -> list[Row]:
    return list({row["context"]: row for row in read_rows(DATA / "qa/squad_history.jsonl")}.values())


def _questions() -> Iterator[Row]:
    rows, draw = read_rows(DATA / "qa/nq_open_history.jsonl"), random.Random(0)
    for row in rows:
        choices = [each["answers"][0] for each in draw.sample(rows, 3)]
        choices.insert(right := draw.randrange(4), row["answers"][0])
        labelled = {"text": choices, "label": list("ABCD")}
        yield {"question": row["question"], "choices": labelled, "answerKey": "ABCD"[right]}


def _endings() -> Iterator[Row]:
    rows, draw = _passages(), random.Random(0)
    for row in rows:
        words = row["context"].split()
        endings = [" ".join(each["context"].split()[-10:]) for each in draw.sample(rows, 3)]
        endings.insert(right := draw.randrange(4), " ".join(words[30:40]))
        start = {
            "activity_label": row["title"],
            "ctx_a": " ".join(words[:29]),
            "ctx_b": " ".join(words[29:30]),
        }
        yield start | {"endings": endings, "label": str(right)}


def _blanks() -> Iterator[Row]:
    for number, row in enumerate(_passages()):
        words = row["context"].replace("_", " ").split()[:20]
        options = {f"option{1 + number % 2}": words[13], f"option{2 - number % 2}": words[2]}
        yield {
            "sentence": " ".join([*words[:13], "_", *words[14:]]),
            **options,
            "answer": str(1 + number % 2),
        }


def _agronomy() -> Iterator[Row]:
    for split in ("test", "dev"):
        with (DATA / "cmmlu" / split / "agronomy.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        # The published five examples come first among those that serve as shots.
        yield from rows if split == "test" else rows * (EXAMPLES // len(rows))


def _pairs() -> Iterator[Row]:
    for row in read_rows(DATA / "similarity/sts16.jsonl"):
        yield {"sentence1": row["sentence1"], "sentence2": row["sentence2"], "label": int(row["score"] >= 3)}


def _sentences() -> Iterator[Row]:
    for number, row in enumerate(_pairs()):
        yield {
            "sentence": " ".join(row["sentence1"].split()[:: 1 if number % 2 else -1]),
            "label": number % 2,
        }


def _last_words() -> Iterator[Row]:
    return ({"text": " ".join(row["context"].split()[:60])} for row in _passages())


def _pages() -> Iterator[Row]:
    for path in sorted((DATA / "sermons/spurgeon").glob("*.txt")):
        yield {"page": path.read_text(encoding="utf-8")[:3000]}


def _trivia() -> Iterator[Row]:
    for row in read_rows(DATA / "qa/triviaqa.jsonl"):
        yield {"question": row["question"].rstrip("?"), "answer": {"aliases": row["answers"]}}


def _sums() -> Iterator[Row]:
    draw = random.Random(0)
    for _ in range(1000):
        a, b, things = draw.randrange(2, 10), draw.randrange(2, 10), draw.choice(["pens", "eggs", "maps"])
        question = f"A shop has {a} {things} and gets {b} more. How many {things} does it have?"
        yield {"question": question, "answer": f"It has {a} + {b} = {a + b} {things}.\n#### {a + b}"}


def _translations() -> Iterator[Row]:
    """Another English version stands for the French, so that a small model scores above 0."""
    return (
        {"translation": {"fr": r["kjv"], "en": r["web"]}} for r in read_rows(DATA / "similarity/mark1.jsonl")
    )


CASES = {
    "arc_easy": Case(_questions, 5, 5, (4, 20)),
    "cmmlu_agronomy": Case(_agronomy, 16, 5, (1,)),
    "hellaswag": Case(_endings, 6, 0, (8, 24)),
    "winogrande": Case(_blanks, 16, 0, (8, 32)),
    "mrpc": Case(_pairs, 16, 0, (4, 16)),
    "cola": Case(_sentences, 32, 0, (8, 32)),
    "lambada_openai": Case(_last_words, 12, 0, (4, 12)),
    "wikitext": Case(_pages, 2, 0, (1,)),
    "triviaqa": Case(_trivia, 32, 0, (32,)),
    "gsm8k": Case(_sums, 8, 3, (8,)),
    "wmt14-fr-en": Case(_translations, 12, 1, (12,)),
}


class TimedModel(HFLM):
    seconds = 0.0

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        if name not in ("generate_until", "loglikelihood", "loglikelihood_rolling"):
            return found

        def timed(requests: list[Any]) -> Any:
            start = time.perf_counter()
            answers = found(requests, disable_tqdm=True)
            self.seconds += time.perf_counter() - start
            return answers

        return timed


def task_file(name: str, case: Case, size: float, folder: Path) -> Path:
    rows = list(case.documents())
    test = str(write_rows(folder / f"{name}.jsonl", rows[:-EXAMPLES][: math.ceil(case.items * size)]))
    train = str(write_rows(folder / f"{name}-shots.jsonl", rows[-EXAMPLES:]))
    files = {
        "test": test,
        "validation": train if name.startswith("wmt") else test,
        "train": train,
        "dev": train,
    }
    data = {"dataset_path": "json", "dataset_name": None, "dataset_kwargs": {"data_files": files}}
    path = folder / f"{name}.yaml"
    path.write_text(
        json.dumps({"include": str(built_in()[name].yaml_path), **data, "num_fewshot": case.shots})
    )
    return path


def theirs(model: TimedModel, file: Path, batch_size: int) -> tuple[float, dict[str, float]]:
    loaded = TaskManager(include_defaults=False).load(str(file))
    [task] = loaded["tasks"].values()
    task.set_fewshot_seed(DEFAULT_OTHER_SEED)
    if task.OUTPUT_TYPE == "generate_until":
        task.set_config("generation_kwargs", {"max_gen_toks": MAX_TOKENS}, update=True)
    model.batch_size_per_gpu, model.seconds = batch_size, 0.0
    [found] = evaluate(model, loaded, bootstrap_iters=0)["results"].values()
    return model.seconds, {
        k.removesuffix(",none"): v for k, v in found.items() if "," in k and "_stderr" not in k
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(CASES))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--size", type=float, default=1, help="multiplies the number of items")
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="those that lm-eval tries")
    options = parser.parse_args()
    if strangers := set(options.tasks) - set(CASES):
        parser.error(f"no task is named {', '.join(strangers)}")

    agreed, names = True, options.tasks or list(CASES)
    with tempfile.TemporaryDirectory() as scratch:
        datasets.config.HF_DATASETS_CACHE = folder = Path(scratch)
        files = [task_file(name, CASES[name], options.size, folder) for name in names]
        # Neither side's first pass, which sets its kernels up, is counted.
        warm_up = task_file(
            "lambada_standard", Case(lambda: iter([{"text": "A warm up"}] * 30), 1, 0, ()), 1, folder
        )
        settings = {"dtype": "float32", "device": "cpu"}
        _, *runs = harness.evaluate(
            [warm_up, *files],
            options.model,
            runs=folder / "runs",
            task_options={"max_tokens": MAX_TOKENS},
            **settings,
        )
        model = TimedModel(options.model, **settings)
        theirs(model, warm_up, 1)
        for name, file, run in zip(names, files, runs, strict=True):
            tried = {
                size: theirs(model, file, size) for size in options.batch_sizes or CASES[name].batch_sizes
            }
            best, scores = min(tried.values(), key=lambda each: each[0])
            ours = run.summary.seconds.model
            times = ", ".join(f"{seconds:.2f} s at batch size {size}" for size, (seconds, _) in tried.items())
            print(f"{name}, {run.summary.n} items, {CASES[name].shots} shots: {best / ours:.2f}x")
            print(f"  {ours:.2f} s against {times}")
            for metric, value in scores.items():
                same = run.complete and math.isclose(run.metrics[metric].value, value, rel_tol=1e-4)
                print(
                    f"  {metric:32}{run.metrics[metric].value:12.5f} {'=' if same else 'IS NOT'} {value:.5f}",
                    flush=True,
                )
                agreed &= same
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
