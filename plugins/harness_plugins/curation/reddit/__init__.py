"""`harness curate reddit`: the curation of the r/AskHistorians study, for any subreddit."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from harness import InputError
from harness.store import DEFAULT_RUNS, write_json
from harness.tables import MAX_BYTES, MAX_ROWS
from harness_plugins.curation.arguments import open_runner, refuse_existing
from harness_plugins.curation.reddit.datasets import (
    SPLITS,
    DatasetLayout,
    files_in,
    split_threads,
    write_datasets,
)
from harness_plugins.curation.reddit.dumps import Dumps
from harness_plugins.curation.reddit.filters import Filter, FilterRules
from harness_plugins.curation.reddit.smart_filter import apply_smart_filter, read_criteria
from harness_plugins.curation.reddit.threads import Threads

FORMAT = 1

_ADVICE = {
    Filter.NO_SCORE: "Add --missing-scores keep to go on without scores.",
    Filter.LOW_SCORE: "Lower --min-score.",
    Filter.SHORT: "Lower --min-length.",
    Filter.FEW_ANSWERS: "Check that the comments are of the same subreddit and months.",
    Filter.REJECTED: "Change --criteria or the model.",
    Filter.UNCLEAR: "Give --smart-filter a model that replies yes or no.",
    Filter.FAILED: "The same command asks again.",
}


@dataclass(frozen=True)
class FilterStep:
    rows: Literal["submissions", "comments"]
    filter: str
    removed: int
    left: int


@dataclass(frozen=True)
class Curated:
    folder: Path
    steps: Sequence[FilterStep]
    """For each kind of row, what was read and then each filter that removed any."""
    failed: int
    """Questions that the smart filter could not be asked about. They are in no file."""
    threads: Mapping[str, int] = field(default_factory=dict)
    rows: Mapping[str, int] = field(default_factory=dict)
    """By names such as "sft/train". A file that would have no rows is not written."""
    files: Mapping[str, Path] = field(default_factory=dict)
    notes: Sequence[str] = ()


class NothingLeftError(InputError):
    """The filters removed every thread, so nothing was written."""

    def __init__(self, curated: Curated, last: Filter | None) -> None:
        why = f' The last ones were removed as "{last}".' if last else ""
        advice = _ADVICE.get(last, "") if last else ""
        super().__init__(f"No thread passes the filters.{why} {advice or 'Check the dumps and --subreddit.'}")
        self.curated = curated


def curate_reddit(
    *dumps: str | Path,
    out: str | Path,
    subreddits: Sequence[str] = (),
    min_length: int = 55,
    min_score: int = 4,
    min_answers: int = 2,
    missing_scores: Literal["drop", "keep"] = "drop",
    margin: int = 12,
    max_pairs: int = 10,
    every_answer: bool = False,
    title_only: bool = False,
    split: Sequence[float] = (70, 15, 15),
    seed: int = 0,
    smart_filter: str | Path | None = None,
    criteria: str | Path | None = None,
    encoding: str | None = None,
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
    overwrite: bool = False,
) -> Curated:
    """Write SFT rows, DPO pairs and plain answers from dumps of submissions and comments, in any order.

    Args:
        out: The folder for sft/, dpo/ and answers/.
        subreddits: Keep only these subreddits.
        min_length: The fewest characters in a question's title.
        min_score: The lowest score of a question.
        min_answers: The fewest top-level answers, not counting removed, bot and moderator comments.
        missing_scores: What to do with a question that has no score.
        margin: The least difference in score between the answers of a pair.
        max_pairs: The most pairs from one thread.
        every_answer: Make an SFT row of each answer, and not only of the best.
        title_only: Leave the post's text out of the prompt.
        split: The percentages of threads for training, validation and test.
        seed: Changes the split.
        smart_filter: A model that judges each question: a folder, hub name, openai:NAME, vllm:NAME.
        criteria: A text file that tells that model what makes a question good.
        overwrite: Replace output that exists already.
    """
    named = [subreddits] if isinstance(subreddits, str) else subreddits
    wanted = tuple(name.lower().strip("/ ").removeprefix("r/") for name in named)
    rules = FilterRules(wanted, min_length, min_score, min_answers, missing_scores)
    layout = DatasetLayout(margin, max_pairs, every_answer, title_only, split, seed)
    if criteria and not smart_filter:
        raise InputError("--criteria is for the smart filter. Name its model with --smart-filter.")
    folder, wording, source = Path(out).expanduser(), read_criteria(criteria, encoding), Dumps.of(dumps)
    refuse_existing([*files_in(folder).values(), folder / "report.json"], overwrite)
    shared = {"dtype": dtype, "device": device, "base_url": base_url}
    with (
        open_runner(smart_filter, "--smart-filter", runs, fresh, model_options, **shared) as runner,
        closing(Threads()) as threads,
    ):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            threads.read(source, rules)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"Can't keep the comments ({error}). Set TMPDIR to a folder with room."
            ) from None
        if smart_filter:
            apply_smart_filter(threads, runner, str(smart_filter), wording)
        curated = _write(threads, layout, folder)
    record = {"steps": curated.steps, "threads": curated.threads, "rows": curated.rows}
    judged = {"model": str(smart_filter), "criteria": wording} if smart_filter else None
    settings = {"filters": rules, "smart_filter": judged, "layout": layout}
    write_json(folder / "report.json", {"format": FORMAT, **settings, **record})
    return curated


def _write(threads: Threads, layout: DatasetLayout, folder: Path) -> Curated:
    steps = [
        *_steps("submissions", threads.questions_removed, len(threads.ids)),
        *_steps("comments", threads.comments_removed, threads.answer_count),
    ]
    curated = Curated(folder, steps, threads.questions_removed[Filter.FAILED])
    if not threads.ids:
        used = [each for each in Filter if threads.questions_removed[each]]
        raise NothingLeftError(curated, used[-1] if used else None)
    splits = split_threads(threads.ids, layout)
    rows, unscored = write_datasets(threads, splits, layout, folder)
    files = {name: path for name, path in files_in(folder).items() if name in rows}
    counts = dict.fromkeys(SPLITS, 0) | Counter(splits.values())
    curated = replace(curated, threads=counts, rows=rows, files=files)
    return replace(curated, notes=list(_notes(curated, unscored, layout)))


def _steps(
    rows: Literal["submissions", "comments"], removed: Counter[Filter], kept: int
) -> Iterator[FilterStep]:
    left = kept + removed.total()
    yield FilterStep(rows, "read", 0, left)
    for each in Filter:
        if removed[each]:
            left -= removed[each]
            yield FilterStep(rows, each.value, removed[each], left)


def _notes(curated: Curated, unscored: int, layout: DatasetLayout) -> Iterator[str]:
    if unscored and layout.every_answer:
        yield f"Answers with no score, which are in no pair: {unscored:,}."
    elif unscored:
        yield (
            f"Answers with no score, which are never the best and are in no pair: {unscored:,}. "
            "--every-answer makes an SFT row of each answer."
        )
    elif not any(name.startswith("dpo") for name in curated.rows):
        yield f"No two answers differ by {layout.margin} points, so there are no pairs. Lower --margin."
    if curated.failed:
        yield f"Questions left out because a request failed: {curated.failed:,}. --overwrite asks for them."
    for name, path in curated.files.items():
        if curated.rows[name] > MAX_ROWS or path.stat().st_size > MAX_BYTES:
            yield (
                f"{path} is past the {MAX_BYTES >> 20} MiB or {MAX_ROWS:,} rows that harness reads as one "
                "table. Raise --min-score, or give the trainer parts of it."
            )
