"""Finds and reads the files that lm-eval writes. Nothing in them is run, and lm-eval is not needed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from harness import InputError
from harness.errors import one_line
from harness.tables import check_bytes, check_depth, read_bytes

_RESULTS_BYTES = 64 << 20
_SAMPLES_BYTES = 2 << 30
_MAX_TASKS = 100_000
_STAMP = re.compile(r"_(\d{4}-\d\d-\d\dT[\d.-]+\d)")
_DEFAULT_AGGREGATIONS = {
    "word_perplexity": "weighted_perplexity",
    "byte_perplexity": "weighted_perplexity",
    "mcc": "matthews_corrcoef",
} | {
    name: name
    for name in ("perplexity", "bits_per_byte", "brier_score", "f1", "bleu", "chrf", "chrf++", "ter")
}
"""The aggregations, other than the mean, that lm-eval gives a metric whose task names none."""


class Counts(msgspec.Struct):
    effective: int


class ResultsFile(msgspec.Struct):
    """The parts of a results file that are used."""

    results: dict[str, dict[str, Any]]
    configs: dict[str, dict[str, Any]]
    counts: dict[str, Counts] = msgspec.field(name="n-samples")
    group_subtasks: dict[str, list[str]] = {}
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    config: dict[str, Any] = {}
    model_name: str | None = None
    chat_template: str | None = None
    lm_eval_version: str = ""
    date: float = 0.0

    def totals(self, name: str) -> dict[tuple[str, str], Any]:
        """By metric and filter."""
        found = self.results.get(name, {})
        keys = ((key.partition(","), value) for key, value in found.items())
        return {(m, f): value for (m, comma, f), value in keys if comma and not m.endswith("_stderr")}

    def stderr(self, name: str, metric: str, filter_name: str) -> Any:
        return self.results[name].get(f"{metric}_stderr,{filter_name}")

    def aggregation(self, task: str, metric: str) -> str:
        """Its name, which is empty where the file holds a function's source."""
        for each in self.configs[task].get("metric_list") or ():
            if each.get("metric") == metric and "aggregation" in each:
                return name if re.fullmatch(r"[\w+]+", name := str(each["aggregation"])) else ""
        return _DEFAULT_AGGREGATIONS.get(metric, "mean")

    def leaves(self, name: str) -> list[str]:
        if name in self.counts:
            return [name]
        return list(dict.fromkeys(leaf for each in self.group_subtasks[name] for leaf in self.leaves(each)))


@dataclass(frozen=True)
class LoggedSample:
    """One document under one filter."""

    doc_id: int
    doc: Any
    target: Any
    arguments: Sequence[Sequence[Any]]
    resps: Sequence[Sequence[Any]]
    filtered_resps: Sequence[Any]
    filter: str
    line: Mapping[str, Any]
    """All of it, with each metric's result under its name."""


def result_files(paths: Sequence[str | Path]) -> list[Path]:
    if not paths:
        raise InputError("Name lm-eval's results file, or the folder that it wrote with --output_path.")
    return list(dict.fromkeys(found.resolve() for path in paths for found in _result_files(Path(path))))


def read_results(path: Path) -> ResultsFile:
    try:
        # Only Python's reader takes the NaN that Python's writer gives.
        found = json.loads(read_bytes(path, _RESULTS_BYTES))
        check_depth(found, str(path))
        results = msgspec.convert(found, ResultsFile)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not a results file of lm-eval 0.4 ({one_line(error)}). "
            "Name one that it wrote with --output_path."
        ) from None
    members = list(results.group_subtasks)
    for name in members:
        members += results.group_subtasks.get(name, ())
        if len(members) > _MAX_TASKS:
            raise InputError(
                f"The groups in {path} hold themselves, or over {_MAX_TASKS:,} tasks. Restore it."
            )
    return results


def samples_file(results: Path, task: str) -> Path | None:
    stamp = _STAMP.search(results.stem)
    if stamp is None:
        if any(results.parent.glob("samples_*.jsonl")):
            raise InputError(
                f"{results} has no time in its name, so the samples beside it can't be matched to it. "
                "Give it back its name, results_TIME.json, or move it to a folder of its own."
            )
        return None
    path = results.parent / f"samples_{task}_{stamp[1]}.jsonl"
    return path if path.is_file() else None


def read_samples(path: Path) -> Iterator[LoggedSample]:
    check_bytes(path.stat().st_size, str(path), _SAMPLES_BYTES)
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            try:
                if text.strip():
                    check_depth(line := json.loads(text), f"{path} line {number}")
                    yield _sample(line)
            except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{path} line {number} is not a sample of lm-eval's ({one_line(error)}). "
                    "Restore the file, or move it away to import the results alone."
                ) from None


def _sample(line: Mapping[str, Any]) -> LoggedSample:
    asked = [line["arguments"][f"gen_args_{n}"] for n in range(len(line["arguments"]))]
    arguments = [[each[f"arg_{n}"] for n in range(len(each))] for each in asked]
    document = int(line["doc_id"]), line["doc"], line["target"]
    return LoggedSample(*document, arguments, line["resps"], line["filtered_resps"], line["filter"], line)


def _result_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no {path}. Name lm-eval's results file or its folder.")
    if path.is_dir():
        found = [each for each in path.rglob("*.json") if _STAMP.search(each.stem) or each.stem == "results"]
    elif path.suffix == ".jsonl" and (stamp := _STAMP.search(path.stem)):
        found = list(path.parent.glob(f"*_{stamp[1]}.json"))
    else:
        return [path]
    if not found:
        raise InputError(f"No results_TIME.json goes with {path}. Name the file that lm-eval wrote.")
    return sorted(found)
