"""Questions with answers in free text."""

from contextlib import suppress

from harness import Decoding, InputError, Item, Prompt, Row, Table, Task
from harness.tables import fold
from harness_tasks.bundled import bundled
from harness_tasks.questions import OUTPUT_HEADERS, question_item
from harness_tasks.wording import next_turn, wording_for

BUNDLED = bundled("sermon_questions")


def open_qa(data: Table = BUNDLED) -> Task:
    """Ask an open question, and set the answer against a reference by meaning, BLEU and ROUGE. The 60
    bundled questions on sermons are model-written.
    """
    items = open_questions(data, answered=True)
    return Task(items, ["similarity", "overlap"], decoding=Decoding(stop=next_turn(items[0].prompt.cues[0])))


def open_questions(data: Table, *, answered: bool) -> list[Item]:
    """A table's questions. Unless they must be `answered`, references are kept where there are some."""
    required = ["question", "expected"] if answered else ["question"]
    rows = data.rows(
        *required, optional=["expected", "context", "source"], synonyms={"expected": OUTPUT_HEADERS}
    )
    cues = wording_for(row.text("question") for row in rows).question_cues
    # An instruction set has one answer to a row, which may well hold a list or a bar.
    single = fold(data.column("expected", OUTPUT_HEADERS) or "") in OUTPUT_HEADERS
    return [
        question_item(
            row,
            Prompt(row.text("question"), context=row.text("context"), cues=cues),
            _references(row, single),
        )
        for row in rows
    ]


def _references(row: Row, single: bool) -> tuple[str, ...]:
    if not row.has("expected"):
        return ()
    if not single:
        # Prose may look like the start of a list or an object.
        with suppress(InputError):
            return row.texts("expected")
    return (row.text("expected"),)
