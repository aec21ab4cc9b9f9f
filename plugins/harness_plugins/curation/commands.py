"""`harness curate`, `make-cloze` and `overlap`. They import their work on use, so that `--help` is quick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import harness
from harness import flags
from harness.store import DEFAULT_RUNS
from harness.terminal import print_json
from harness_plugins.curation.printing import print_clozes, print_curated, print_overlap

curate = App(help="Turn a forum's dumps into training data.", version_flags=())

Overwrite = Annotated[bool, Parameter(negative=(), help="Replace output that exists already.")]
Fresh = Annotated[bool, Parameter(negative=(), help="Ignore the model's stored replies.")]
Cache = Annotated[Path, Parameter(help="The folder of runs, in which the model's replies are stored.")]


@curate.command
def reddit(
    *dump: Path,
    out: Path,
    subreddit: Annotated[Sequence[str], Parameter(consume_multiple=True, show_default=False)] = (),
    min_length: int = 55,
    min_score: int = 4,
    min_answers: int = 2,
    missing_scores: Literal["drop", "keep"] = "drop",
    margin: int = 12,
    max_pairs: int = 10,
    every_answer: flags.Switch = False,
    title_only: flags.Switch = False,
    split: tuple[float, float, float] = (70, 15, 15),
    seed: int = 0,
    smart_filter: str | None = None,
    criteria: Path | None = None,
    model_option: flags.ModelOptions = (),
    dtype: flags.Dtype = None,
    device: flags.Device = None,
    base_url: flags.BaseUrl = None,
    runs: Cache = DEFAULT_RUNS,
    fresh: Fresh = False,
    overwrite: Overwrite = False,
    json: flags.Json = False,
) -> int:
    """Write SFT rows and DPO pairs from Pushshift dumps.

    Args:
        dump: Files of submissions and of comments, plain or packed, in any order.
        out: The folder for sft/, dpo/ and answers/.
        subreddit: Keep only these subreddits.
        min_length: The fewest characters in a question's title.
        min_score: The lowest score of a question.
        min_answers: The fewest top-level answers, after removed, bot and moderator comments have gone.
        missing_scores: What becomes of a question that has no score.
        margin: The least difference in score between the answers of a pair.
        max_pairs: The most pairs from one thread.
        every_answer: Make an SFT row of each answer, and not only of the best.
        title_only: Leave the post's text out of the prompt.
        split: The percentages of threads for training, validation and test.
        seed: Changes the split.
        smart_filter: A model that judges each question: a folder, hub name, openai:NAME, vllm:NAME.
        criteria: A text file that tells that model what makes a question good.
    """
    from harness_plugins.curation.reddit.curating import NothingLeftError

    report = print_json if json else print_curated
    try:
        curated = harness.curate_reddit(
            *dump,
            out=out,
            subreddits=subreddit,
            min_length=min_length,
            min_score=min_score,
            min_answers=min_answers,
            missing_scores=missing_scores,
            margin=margin,
            max_pairs=max_pairs,
            every_answer=every_answer,
            title_only=title_only,
            split=split,
            seed=seed,
            smart_filter=smart_filter,
            criteria=criteria,
            model_options=flags.pairs(model_option, "-M"),
            dtype=dtype,
            device=device,
            base_url=base_url,
            runs=runs,
            fresh=fresh,
            overwrite=overwrite,
        )
    except NothingLeftError as error:
        report(error.curated)
        raise
    report(curated)
    return 1 if curated.failed else 0


def make_cloze(
    source: Path,
    /,
    *,
    out: Path,
    limit: int = 100,
    seed: int = 0,
    text_column: str | None = None,
    model: str | None = None,
    model_option: flags.ModelOptions = (),
    dtype: flags.Dtype = None,
    device: flags.Device = None,
    base_url: flags.BaseUrl = None,
    runs: Cache = DEFAULT_RUNS,
    fresh: Fresh = False,
    overwrite: Overwrite = False,
    json: flags.Json = False,
) -> int:
    """Write cloze items for --task askhist_cloze, as a spreadsheet to review.

    Args:
        source: A corpus, a file or folder of documents, or the output of `harness curate reddit`.
        out: An .xlsx, .csv, .tsv or .jsonl file.
        limit: The most items.
        seed: Changes which facts are chosen.
        text_column: The column that holds a table's text.
        model: Have this model rephrase each fact: a folder, hub name, openai:NAME or vllm:NAME.
    """
    clozes = harness.make_cloze(
        source,
        out=out,
        limit=limit,
        seed=seed,
        text_column=text_column,
        model=model,
        model_options=flags.pairs(model_option, "-M"),
        dtype=dtype,
        device=device,
        base_url=base_url,
        runs=runs,
        fresh=fresh,
        overwrite=overwrite,
    )
    (print_json if json else print_clozes)(clozes)
    return 1 if clozes.failed else 0


def overlap(
    *run: str,
    train: Annotated[list[str], Parameter(consume_multiple=True)],
    task: str | None = None,
    data: str | None = None,
    task_option: flags.TaskOptions = (),
    threshold: float = 0.8,
    out: Path | None = None,
    overwrite: Overwrite = False,
    runs: flags.Runs = DEFAULT_RUNS,
    json: flags.Json = False,
) -> None:
    """Find test items in training data, and give a run's scores with and without them.

    Args:
        run: Runs whose items are sought: ids, unique starts of them, or folders.
        train: The training data: tables, hf:NAME, documents, folders or corpora.
        task: Seek this task's items, with no run.
        data: The task's table.
        threshold: The share of an item's words that must stand there, in order, for a near match.
        out: Write every match to this .xlsx, .csv, .tsv or .jsonl file.
    """
    overlaps = harness.overlap(
        *run,
        train=train,
        task=task,
        data=data,
        task_options=flags.pairs(task_option, "-T"),
        threshold=threshold,
        out=out,
        overwrite=overwrite,
        runs=runs,
    )
    if json:
        print_json({"overlaps": overlaps})
    else:
        for each in overlaps:
            print_overlap(each)
