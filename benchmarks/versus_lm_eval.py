"""Our whole command beside lm-eval's, on the same texts, in float32 on the CPU.

    HARNESS_TEST_DATA=FOLDER python benchmarks/versus_lm_eval.py [WORKLOAD...] [--model NAME] [--size X]

lm-eval runs at each of a few batch sizes, and its fastest counts. The exit status is 1 if the two
disagree on a text, or by more than 1e-3 on a log-probability (1e-5 of its size, for a whole text).
"""

import argparse
import json
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from side_by_side.answers import read_answers
from side_by_side.commands import Finished, measure
from side_by_side.workloads import WORKLOADS, Row, Workload, read_rows, write_rows

HARNESS = Path(sys.executable).with_name("harness")
TIMED_LM_EVAL = Path(__file__).parent / "side_by_side" / "timed_lm_eval.py"


@dataclass(frozen=True)
class Side:
    command: Finished
    model_seconds: float
    texts: list[str]
    logprobs: list[float]


def ours(workload: Workload, model: str, items: int, folder: Path) -> tuple[Side, list[Row], float]:
    """Our side, its scored items, and the seconds that the same command takes a second time."""
    command = [HARNESS, "eval", *workload.arguments(folder), "--model", model, "--limit", items, "--json"]
    command += ["--dtype", "float32", "--device", "cpu", "--runs", folder / "runs"]
    finished = measure(command)
    [run] = json.loads(finished.stdout)["runs"]
    side = Side(finished, run["seconds"]["model"], *read_answers(run))
    return side, read_rows(Path(run["items"])), measure(command).seconds


def theirs(workload: Workload, model: str, items: list[Row], batch_size: int, folder: Path) -> Side:
    documents = [
        {"prompt": item["prompt"], "text": text, "target": f" {text}", "choices": workload.choices(item)}
        for item in items
        for text in item["expected"][:1]
    ]
    data = {"data_files": {"test": str(write_rows(folder / "documents.jsonl", documents))}}
    shared = {"dataset_path": "json", "dataset_kwargs": data, "test_split": "test", "doc_to_text": "prompt"}
    names = [f"same_{number}" for number in range(len(workload.tasks))]
    for name, task in zip(names, workload.tasks, strict=True):
        (folder / f"{name}.yaml").write_text(json.dumps({"task": name, **shared, **task}))
    record = folder / "record.json"
    command = [sys.executable, TIMED_LM_EVAL, record, "run", "--model", "hf", "--device", "cpu"]
    command += ["--model_args", f"pretrained={model},dtype=float32", "--batch_size", str(batch_size)]
    finished = measure([*command, "--include_path", folder, "--tasks", ",".join(names)])
    found = json.loads(record.read_text())
    return Side(finished, found["seconds"], found["texts"], found["logprobs"])


def report_agreement(a: Side, b: Side) -> bool:
    pairs = list(zip(a.logprobs, b.logprobs, strict=True))
    if pairs:
        print(f"  {len(pairs)} log-probabilities differ by {max(abs(x - y) for x, y in pairs):.1e} at most")
    # lm-eval stops at a newline that opens an answer, where a cloze answer goes on to its first text.
    same = [x == y for x, y in zip(a.texts, b.texts, strict=True) if y.strip() or not x.strip()]
    if a.texts:
        print(
            f"  {sum(same)} of {len(same)} texts are equal; {len(a.texts) - len(same)} more are not compared"
        )
    return all(same) and all(math.isclose(x, y, abs_tol=1e-3, rel_tol=1e-5) for x, y in pairs)


def report_times(a: Side, b: Side) -> None:
    for label, mine, other in (
        ("seconds in the model", a.model_seconds, b.model_seconds),
        ("seconds in all", a.command.seconds, b.command.seconds),
        ("peak MiB", a.command.peak_mib, b.command.peak_mib),
    ):
        print(f"  {label:22}{mine:9.1f} against {other:7.1f} {other / mine:6.2f}x")


def report_rate(model: str, lengths: list[int], seconds: float) -> None:
    # Imported last: a child's peak memory starts from its parent's.
    from side_by_side.matrix_rate import best_rate, scoring_operations

    rate, best = scoring_operations(model, lengths) / seconds, best_rate()
    print(
        f"perplexity ran at {rate / 1e9:.0f} GFLOP/s, {rate / best:.0%} of the best rate of {best / 1e9:.0f}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--size", type=float, default=1, help="multiplies the number of items")
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="those that lm-eval tries")
    options = parser.parse_args()
    if strangers := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(strangers)}")

    print(f"harness --help: {min(measure([HARNESS, '--help']).seconds for _ in range(3)):.2f} s")
    agreed, rolled = True, None
    for name in options.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        with tempfile.TemporaryDirectory() as scratch:
            count = math.ceil(workload.items * options.size)
            mine, items, again = ours(workload, options.model, count, Path(scratch))
            sizes = options.batch_sizes or workload.batch_sizes
            others = {size: theirs(workload, options.model, items, size, Path(scratch)) for size in sizes}
        best = min(others.values(), key=lambda side: side.model_seconds)
        tried = ", ".join(f"{side.model_seconds:.1f} s at batch size {size}" for size, side in others.items())
        print(f"{name}, {len(items)} items (lm-eval: {tried})")
        report_times(mine, best)
        print(f"  {'seconds to repeat':22}{again:9.2f}")
        agreed &= report_agreement(mine, best)
        sys.stdout.flush()
        if name == "perplexity":
            rolled = [item["tokens_in"] - 1 for item in items], mine.model_seconds
    if rolled:
        report_rate(options.model, *rolled)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
