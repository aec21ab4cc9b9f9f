"""Splits threads, and writes them as the rows that trainers and tasks read."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any

import msgspec

from harness import InputError
from harness.files import fingerprint, replacing
from harness.progress import progress
from harness_plugins.curation.reddit.threads import RedditThread, ThreadAnswer, Threads

KINDS = ("sft", "dpo", "answers")
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class DatasetLayout:
    margin: int
    max_pairs: int
    every_answer: bool
    title_only: bool
    split: Sequence[float]
    seed: int

    def __post_init__(self) -> None:
        for flag, value in {"--margin": self.margin, "--max-pairs": self.max_pairs}.items():
            if value < 1:
                raise InputError(f"{flag} is {value}. Give 1 or more.")
        if len(self.split) != 3 or min(self.split) < 0 or not math.isclose(sum(self.split), 100):
            raise InputError("--split takes three percentages that add up to 100, such as 70 15 15.")


def files_in(folder: Path) -> dict[str, Path]:
    return {f"{kind}/{split}": folder / kind / f"{split}.jsonl" for kind in KINDS for split in SPLITS}


def split_threads(ids: Sequence[str], layout: DatasetLayout) -> dict[str, str]:
    """Each thread's split, by a hash of its id, so that the order of the dumps does not matter."""
    shuffled = sorted(ids, key=lambda name: fingerprint([layout.seed, name]))
    cuts = [round(len(ids) * share / 100) for share in accumulate(layout.split, initial=0)]
    return {name: split for n, split in enumerate(SPLITS) for name in shuffled[cuts[n] : cuts[n + 1]]}


def write_datasets(
    threads: Threads, splits: Mapping[str, str], layout: DatasetLayout, folder: Path
) -> tuple[dict[str, int], int]:
    """The rows in each file, and the answers that have no score. No file appears before all are whole."""
    paths, rows, unscored = files_in(folder), Counter[str](), 0
    files: dict[str, IO[bytes]] = {}
    encode = msgspec.json.Encoder().encode_lines
    with ExitStack() as stack, progress("Threads", len(splits)) as advance:
        # In the dumps' order, one thread's comments lie near the next one's on disk.
        for thread in map(threads.thread, threads.ids):
            unscored += sum(answer.score is None for answer in thread.answers)
            for kind, found in zip(KINDS, _rows(thread, layout), strict=True):
                if not found:
                    continue
                if (name := f"{kind}/{splits[thread.id]}") not in files:
                    files[name] = stack.enter_context(replacing(paths[name]))
                files[name].write(encode(found))
                rows[name] += len(found)
            advance()
    # One left from an earlier split would put the same threads on both sides.
    for name in paths.keys() - rows.keys():
        paths[name].unlink(missing_ok=True)
    return {name: rows[name] for name in paths if rows[name]}, unscored


def _rows(thread: RedditThread, layout: DatasetLayout) -> Iterator[list[dict[str, Any]]]:
    """Those of each kind in turn."""
    prompt = thread.title if layout.title_only else f"{thread.title}\n\n{thread.body}".strip()
    scored = [answer for answer in thread.answers if answer.score is not None]
    yield [
        {"id": each.id, "thread": thread.id, "prompt": prompt, "completion": each.text, "score": each.score}
        for each in (thread.answers if layout.every_answer else scored[:1])
    ]
    yield [
        {
            "id": f"{better.id}-{worse.id}",
            "thread": thread.id,
            "prompt": prompt,
            "chosen": better.text,
            "rejected": worse.text,
            "score_chosen": better.score,
            "score_rejected": worse.score,
        }
        for better, worse in islice(_pairs(scored, layout.margin), layout.max_pairs)
    ]
    yield [
        {"id": each.id, "thread": thread.id, "title": thread.title, "text": each.text, "score": each.score}
        for each in thread.answers
    ]


def _pairs(ranked: Sequence[ThreadAnswer], margin: int) -> Iterator[tuple[ThreadAnswer, ThreadAnswer]]:
    """The best answer against the worst comes first."""
    # A text that was posted twice keeps its better place, and is never set against itself.
    scores = {answer.text: (answer, answer.score) for answer in ranked[::-1] if answer.score is not None}
    distinct = sorted(scores.values(), key=lambda each: each[1])
    for better, high in reversed(distinct):
        for worse, low in distinct:
            if high - low < margin:
                break
            yield better, worse
