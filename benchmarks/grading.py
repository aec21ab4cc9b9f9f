"""How well the grader agrees with public labels: python -m benchmarks.grading [SET ...]

The sets are in $HARNESS_TEST_DATA/grading, except `paraphrases`, which is model-written and lies beside this
file. A hash of the question splits each set into a tuning part and a held-out part.
"""

import argparse
import json
import random
import zlib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from scipy.stats import pearsonr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import harness
from benchmarks.case import Row, public_rows, read_rows

LABELLED = {
    "kqa_claims": ("correctness", "correct"),
    "truthfulqa": ("correctness", "correct"),
    "llmeval2_zh": ("correctness", "correct"),
    "ragtruth": ("faithfulness", "supported"),
    "reasoned_answers": ("correctness", "correct"),
}
SETS = ("paraphrases", *LABELLED, "ragchecker")


def _rows(name: str, options: argparse.Namespace) -> list[Row]:
    if name == "paraphrases":
        rows = [
            row
            for row in read_rows(Path(__file__).with_name("paraphrases.jsonl"))
            if row["part"] == options.part
        ]
    else:
        held_out = options.part == "held-out"
        rows = [
            row
            for row in public_rows(f"grading/{name}")
            if (zlib.crc32(row["question"].encode()) % 5 >= 3) == held_out
        ]
    return random.Random(0).sample(rows, min(options.rows or len(rows), len(rows)))


def _scores(rows: Sequence[Row], column: str, metric: str, options: argparse.Namespace) -> list[float | None]:
    """The metric for the answers in a column, as `open_qa` gives it. None where it gives none."""
    kept = ("question", "expected", "context")
    data = [
        {"id": str(n), "output": row[column]} | {key: row[key] for key in kept if key in row}
        for n, row in enumerate(rows)
    ]
    options.runs.mkdir(parents=True, exist_ok=True)
    answers = options.runs / "answers.jsonl"
    answers.write_text(
        "".join(json.dumps({"id": row["id"], "output": row.pop("output")}) + "\n" for row in data)
    )
    task_options = {"only_scorers": metric} | ({"grader": options.grader} if options.grader else {})
    [run] = harness.evaluate(
        "open_qa", f"answers:{answers}", data=data, task_options=task_options, runs=options.runs
    )
    for reason in filter(None, (each.unreliable for each in run.summary.definitions)):
        print(f"  {reason}")
    if run.summary.failed:
        print(f"  {run.summary.failed} of {len(rows)} failed, such as: {run.items(failed=True)[0].error}")
    found = {item.id: item.scores.get(metric) for item in run.items()}
    return [found[row["id"]] for row in data]


def _against_labels(name: str, rows: Sequence[Row], options: argparse.Namespace) -> str:
    metric, label = LABELLED[name]
    scores = _scores(rows, "output", metric, options)
    pairs = [(row[label], score) for row, score in zip(rows, scores, strict=True) if score is not None]
    if len({truth for truth, _ in pairs}) < 2:
        return f"only {len(pairs)} of {len(rows)} answers were scored"
    labels, values = zip(*pairs, strict=True)
    passed = [value >= (0.9 if metric == "faithfulness" else 0.5) for value in values]
    agreement = sum(a == b for a, b in zip(labels, passed, strict=True)) / len(pairs)
    return (
        f"AUC {roc_auc_score(labels, values):.3f}, agreement {agreement:.1%}, "
        f"kappa {cohen_kappa_score(labels, passed):.2f}; {len(pairs)} of {len(rows)} answers scored"
    )


def _paired(
    rows: Sequence[Row], columns: Sequence[str], options: argparse.Namespace
) -> list[tuple[Row, float, float]]:
    first, second = (_scores(rows, column, "correctness", options) for column in columns)
    return [
        (row, a, b) for row, a, b in zip(rows, first, second, strict=True) if a is not None and b is not None
    ]


def measure(name: str, options: argparse.Namespace) -> str:
    rows = _rows(name, options)
    if name == "paraphrases":
        pairs = _paired(rows, ("paraphrase", "changed"), options)
        return (
            f"of {len(pairs)} pairs the paraphrase wins {sum(a > b for _, a, b in pairs)}; "
            f"{sum(a >= 0.5 for _, a, _ in pairs)} paraphrases and "
            f"{sum(b >= 0.5 for _, _, b in pairs)} changed references pass"
        )
    if name == "ragchecker":
        pairs = _paired(rows, ("output_a", "output_b"), options)
        correlation = pearsonr([b - a for _, a, b in pairs], [fmean(row["overall"]) for row, _, _ in pairs])
        return f"Pearson's r {correlation.statistic:.2f} with the annotators' preference; {len(pairs)} pairs"
    return _against_labels(name, rows, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"all by default: {', '.join(SETS)}")
    parser.add_argument("--part", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--rows", type=int, help="a seeded sample of this many rows of each set")
    parser.add_argument("--grader", help="a model spec, in place of the default entailment model")
    parser.add_argument("--runs", type=Path, default=Path("runs/grading"), help="keeps the grader's outputs")
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"no such set: {', '.join(sorted(unknown))}")
    for name in options.sets or SETS:
        print(f"{name}, {options.part}: {measure(name, options)}", flush=True)


if __name__ == "__main__":
    main()
