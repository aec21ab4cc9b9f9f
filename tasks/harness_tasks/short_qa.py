"""Questions with short answers, matched tolerantly."""

import logging

from harness import UNANSWERABLE, Decoding, InputError, Item, Prompt, Row, Table, Task
from harness.tables import fold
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
    expected = [_expected(row) for row in rows]
    if not all(expected):
        instruction = wording.briefly + wording.or_unanswerable

    def item(row: Row, answers: tuple[str, ...]) -> Item:
        context = wording.passage_cue + row.text("context") if passage and row.has("context") else ""
        prompt = Prompt(row.text("question"), "", instruction, context, cues=wording.question_cues)
        if not answers:
            return question_item(row, prompt, (UNANSWERABLE,), unanswerable=True)
        return question_item(row, prompt, answers)

    decoding = Decoding(max_tokens=64, stop=next_turn(wording.question_cues[0], wording.passage_cue))
    return Task(list(map(item, rows, expected)), ["match", "squad"], decoding=decoding)


def _expected(row: Row) -> tuple[str, ...]:
    """Empty for a question that has no answer. An empty list says so, while an empty cell was forgotten."""
    if row.has("is_impossible") and row.flag("is_impossible"):
        return ()
    if (answers := row.texts("expected")) or isinstance(row.value("expected"), list | dict):
        return answers
    raise InputError(f"{row.where} has no expected answer. Fill it in, or write [] if the question has none.")
