"""The work that both harnesses do: our task and its data, and the same texts as lm-eval tasks."""

import json
import os
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    items: int
    """At size 1."""
    batch_sizes: tuple[int, ...]
    """Those that lm-eval tries."""
    arguments: Callable[[Path], Sequence[object]]
    """Writes any data into a folder, and gives the options of `harness eval`."""
    tasks: Sequence[Row]
    """lm-eval's tasks. They read our scored items, so the prompts are those that we really sent."""
    choices: Callable[[Row], Sequence[str]] = lambda item: ()


def _public(name: str) -> Path:
    return Path(os.environ["HARNESS_TEST_DATA"], name)


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_rows(path: Path, rows: Sequence[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def _generation(max_tokens: int, *until: str) -> Row:
    decoding = {"until": list(until), "max_gen_toks": max_tokens, "do_sample": False}
    return {"output_type": "generate_until", "doc_to_target": "target", "generation_kwargs": decoding}


def _endings() -> list[Row]:
    """Shaped like HellaSwag: the start of a passage, and four next phrases of six words."""
    draw = random.Random(0)
    passages = dict.fromkeys(row["context"] for row in read_rows(_public("qa/squad_history.jsonl")))
    words = [each.split() for passage in passages for each in re.findall(r"(?:\S+\s+){46}", passage)]
    endings = [" ".join(each[40:]) for each in words]
    return [
        {
            "id": str(n),
            "question": " ".join(each[:40]),
            "choices": [endings[n], *draw.sample(endings, 3)],
            "label": 0,
        }
        for n, each in enumerate(words)
    ]


def _texts() -> list[Row]:
    """From 2,000 to 6,000 characters of each sermon."""
    sermons = sorted(_public("sermons/spurgeon").glob("*.txt"))
    return [
        {"text": p.read_text(encoding="utf-8")[: 2000 + 2000 * (n % 3)].strip()}
        for n, p in enumerate(sermons)
    ]


def _questions() -> list[Row]:
    """Open questions, and short ones whose answers end early."""
    long = read_rows(_public("askhistorians/questions.jsonl"))
    short = read_rows(_public("qa/triviaqa.jsonl"))
    return [
        {"question": row["question"], "expected": "-"}
        for pair in zip(long, short, strict=False)
        for row in pair
    ]


_CHOICE = {"output_type": "multiple_choice", "doc_to_choice": "choices", "doc_to_target": 0}

WORKLOADS = {
    "cloze": Workload(
        100,
        (16, 32, 64),
        lambda _: ["--task", "askhist_cloze"],
        [_generation(16, "\n"), {"output_type": "loglikelihood", "doc_to_target": "target"}],
    ),
    "cmmlu": Workload(
        24,
        (1, 4),
        lambda _: ["--task", "cmmlu", "--data", _public("cmmlu"), "-T", "subjects=agronomy"],
        [_CHOICE],
        lambda _: list("ABCD"),
    ),
    "choices": Workload(
        24,
        (8, 16, 32),
        lambda folder: [
            *("--task", "multiple_choice", "-T", "chat=false"),
            *("--data", write_rows(folder / "endings.jsonl", _endings())),
        ],
        [_CHOICE],
        lambda item: _endings()[int(item["id"])]["choices"],
    ),
    "squad": Workload(
        24,
        (4, 8, 24),
        lambda _: ["--task", "short_qa", "--data", _public("qa/squad_history.jsonl")],
        [_generation(64, "\nQuestion:")],
    ),
    "perplexity": Workload(
        4,
        (1, 2),
        lambda folder: ["--task", "perplexity", "--data", write_rows(folder / "texts.jsonl", _texts())],
        [{"output_type": "loglikelihood_rolling", "doc_to_target": "text"}],
    ),
    "long": Workload(
        32,
        (16, 32),
        lambda folder: [
            *("--task", "short_qa", "-T", "max_tokens=256"),
            *("--data", write_rows(folder / "questions.jsonl", _questions())),
        ],
        [_generation(256, "\nQuestion:")],
    ),
}
