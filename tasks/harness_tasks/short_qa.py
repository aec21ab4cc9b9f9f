"""Questions with short answers, matched tolerantly."""

import logging

from harness import Decoding, InputError, Item, Prompt, Row, Table, Task
from harness.scorers.abstention import UNANSWERABLE
from harness.tables.columns import fold
from harness_tasks.bundled import bundled
from harness_tasks.questions import question_item
from harness_tasks.wording import next_turn, wording_for

log = logging.getLogger(__name__)

BUNDLED = bundled("askhist_cloze")


def short_qa(data: Table = BUNDLED, passage: bool = True) -> Task:
    """Ask a question, with its passage where the row has one, and match the whole reply. Reads SQuAD's
    files. The 400 bundled history questions are model-written.
    """
    rows = data.rows("question", "expected", optional=["context", "source"], may_be_blank=["expected"])
    # SQuAD's column of that name holds an offset.
    starts = (row.text(each) for each in data.header() if fold(each) == "answerstart" for row in rows)
    if data != BUNDLED and any(character.isalpha() for start in starts for character in start):
        log.warning("short_qa asks the question alone. askhist_cloze also shows the answer's start.")
    wording = wording_for(row.text("question") for row in rows)
    # SQuAD's scores count every extra word against an answer, so the model is told.
    instruction = wording.briefly if any(row.has("context") for row in rows) else ""
    if any(map(_is_unanswerable, rows)):
        instruction = wording.briefly + wording.or_unanswerable

    def item(row: Row) -> Item:
        context = wording.passage_cue + row.text("context") if passage and row.has("context") else ""
        prompt = Prompt(row.text("question"), "", instruction, context, cues=wording.question_cues)
        if _is_unanswerable(row):
            return question_item(row, prompt, (UNANSWERABLE,), unanswerable=True)
        return question_item(row, prompt, row.texts("expected"))

    decoding = Decoding(max_tokens=64, stop=next_turn(wording.question_cues[0], wording.passage_cue))
    return Task([item(row) for row in rows], ["match", "squad"], decoding=decoding)


def _is_unanswerable(row: Row) -> bool:
    """An empty list says so, while an empty cell was forgotten."""
    if row.has("is_impossible") and row.flag("is_impossible"):
        return True
    if row.texts("expected"):
        return False
    if isinstance(row.value("expected"), list | dict):
        return True
    raise InputError(f"{row.where} has no expected answer. Fill it in, or write [] if the question has none.")
