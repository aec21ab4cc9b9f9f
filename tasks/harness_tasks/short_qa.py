"""Questions whose answers are right or wrong."""

import logging
from dataclasses import replace

from harness import UNANSWERABLE, Decoding, Item, Table, Task
from harness.grading import needs_grader
from harness.tables import Conversation, fold
from harness_tasks.bundled import bundled
from harness_tasks.open_qa import scorers_for, sparse_options
from harness_tasks.questions import question_item, read_questions
from harness_tasks.wording import next_turn, wording_for

log = logging.getLogger(__name__)

BUNDLED = bundled("askhist_cloze")


def short_qa(data: Table = BUNDLED, passage: bool = True) -> Task:
    """Questions with short answers, marked right or wrong. The sample data is model-written.

    Args:
        data: A table with `question` and `expected`, or a SQuAD file. By default, 400 history questions.
        passage: Show a row's `context` passage with its question.
    """
    questions = read_questions(data)
    # SQuAD's column of that name holds an offset.
    starts = (
        each.row.text(name) for name in data.header() if fold(name) == "answerstart" for each in questions
    )
    if data.path != BUNDLED.path and any(character.isalpha() for start in starts for character in start):
        log.warning("short_qa asks the question alone. askhist_cloze also shows the answer's start.")
    wording = wording_for(each.prompt.question for each in questions)
    # SQuAD's scores count every extra word against an answer, so the model is told.
    instruction = wording.briefly if any(each.prompt.context for each in questions) else ""
    if any(each.unanswerable for each in questions):
        instruction = wording.briefly + wording.or_unanswerable

    def item(question: Conversation) -> Item:
        context = wording.passage_cue + question.prompt.context if passage and question.prompt.context else ""
        prompt = question.prompt
        if instruction or prompt.context or prompt.cues != wording.question_cues:
            prompt = replace(prompt, instruction=instruction, context=context, cues=wording.question_cues)
        if question.unanswerable:
            return question_item(question, prompt, (UNANSWERABLE,), unanswerable=True)
        return question_item(question, prompt, question.expected)

    items = list(map(item, questions))
    scorers = scorers_for(items, "match", ["squad"])
    if prose := any(needs_grader(each.expected) for each in items):
        scorers.insert(1, "correctness")
    stop = next_turn(wording.question_cues[0], wording.passage_cue)
    return Task(
        items, scorers, sparse_options(items), decoding=Decoding(max_tokens=256 if prose else 64, stop=stop)
    )
