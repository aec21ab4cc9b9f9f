"""`harness make-qa`: a chat model writes questions and answers from documents, and filters check them."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import InputError
from harness.files import fingerprint
from harness.store import DEFAULT_RUNS
from harness.tables import write_table
from harness_plugins.curation.arguments import check_table, open_runner
from harness_plugins.curation.sentences import read_source

if TYPE_CHECKING:
    from harness_plugins.curation.qa.writer import Draft

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WrittenQuestion:
    """A row of the table."""

    id: str
    question: str
    expected: str
    quote: str
    """The words of the source that support the answer."""
    source: str


@dataclass(frozen=True)
class QuestionSet:
    file: Path
    items: Sequence[WrittenQuestion]
    dropped: Mapping[str, int]
    """How many questions each filter removed, in the filters' order."""
    failed: int
    """Requests to the writer or the grader that failed."""
    cost: float | None
    """Of the writing model's replies, if it was given prices."""
    training_file: Path | None
    training_rows: int
    training_dropped: Mapping[str, int]


def make_qa(
    source: str | Path,
    *,
    model: str | Path,
    out: str | Path,
    limit: int = 100,
    train_out: str | Path | None = None,
    grader: str | None = None,
    seed: int = 0,
    text_column: str | None = None,
    encoding: str | None = None,
    model_options: Mapping[str, Any] = {},
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    fresh: bool = False,
    overwrite: bool = False,
) -> QuestionSet:
    """Write up to `limit` questions for `short_qa`, from a corpus, documents or curated threads.

    Args:
        model: The chat model that writes: a folder, hub name, openai:NAME or vllm:NAME.
        out: An .xlsx, .csv, .tsv or .jsonl file.
        limit: The most questions.
        train_out: Also write SFT rows on the same facts to this file, in other words than the test's.
        grader: A chat model to check that each quote supports its answer. By default a local NLI model.
        seed: Changes which sentences are asked about.
        text_column: The column that holds a table's text.
        overwrite: Replace the files if they exist.
    """
    from harness_plugins.curation.qa.writer import QuestionWriter

    if limit < 1:
        raise InputError(f"--limit is {limit}. Give 1 or more.")
    file, training_file = Path(out).expanduser(), Path(train_out).expanduser() if train_out else None
    check_table(file, overwrite, [source])
    if training_file:
        check_table(training_file, overwrite, [source, file], "--train-out")
    documents = read_source(source, text_column, encoding)
    shared = {"device": device, "base_url": base_url}
    with (
        open_runner(model, "--model", runs, fresh, model_options, dtype=dtype, **shared) as runner,
        closing(replace(runner, shared=shared, options={})) as grading,
    ):
        # A model that grades its own questions is loaded once.
        writer = QuestionWriter(runner, str(model), runner if grader == str(model) else grading, grader)
        if grader:
            writer.check_grader()
        drafts, dropped = writer.questions(documents, limit, seed)
        if not drafts:
            raise _nothing_kept(source, dropped, writer.first_error)
        rows, rows_dropped = writer.training_rows(drafts) if training_file else ([], {})
        cost = writer.cost
    items = [_row(each) for each in drafts]
    write_table(file, map(asdict, items))
    if writer.first_error:
        log.warning("The first failure: %s", writer.first_error)
    if training_file and not rows:
        raise InputError(
            f"Wrote {file}, but no training row passed the filters ({_counted(rows_dropped)}). "
            "Try a larger --model."
        )
    if training_file:
        write_table(
            training_file,
            ({"prompt": row.titled, "completion": row.answer, "source": row.sentence.source} for row in rows),
        )
    return QuestionSet(file, items, dropped, writer.failed, cost, training_file, len(rows), rows_dropped)


def _row(draft: "Draft") -> WrittenQuestion:
    # The letter keeps a spreadsheet from reading an id as a number.
    name = f"q{fingerprint([draft.titled, draft.answer])[:10]}"
    return WrittenQuestion(name, draft.titled, draft.answer, draft.sentence.quote, draft.sentence.source)


def _nothing_kept(source: str | Path, dropped: Mapping[str, int], error: str) -> InputError:
    if not dropped:
        return InputError(f"{source} has no full sentence to ask about. Give documents with running text.")
    advice = f"The first failure: {error}" if error else "Try a larger --model, or more text."
    return InputError(f"No question passed the filters ({_counted(dropped)}). {advice}")


def _counted(dropped: Mapping[str, int]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in dropped.items())
