"""Refuses a table whose prompts would leave out a column that looks like the passage they ask about."""

import re
from collections.abc import Sequence

from harness.errors import InputError
from harness.tables.cells import clean_text
from harness.tables.columns import fold, spellings
from harness.tables.row import Row
from harness.tables.table import Table

_SAMPLE = 500
_LONG = 120
_PROSE = re.compile(r"\w\W* \w+\W* \w|[\u2e80-\u9fff\u0e00-\u0e7f]{6}")
# Headers of text about a question or its answer, which a prompt must not show.
_ANNOTATION = re.compile(
    "answer|output|response|completion|reply|predict|solution|expla|^exp$|rationale|reason|think|thought|^cot$|"
    "analysis|justif|feedback|critique|comment|^notes?$|remark|quote|evidence|source|citation|url|link|meta|"
    "title|subject|topic|tags|choice|option|distractor|claims|chosen|rejected|答案|解析|解释|备注|说明|标题"
)
_NEVER_A_PASSAGE = (
    spellings("expected") | spellings("output") | spellings("answer_start") | spellings("group")
)


def check_no_passage_is_left_out(
    table: Table, rows: Sequence[Row], questions: Sequence[str], answers: Sequence[object]
) -> None:
    """A template, a mapping of `context` or a passage in the prompt shows that the user has decided."""
    if table.template is not None or "context" in table.columns or any(row.has("context") for row in rows):
        return
    questions, answers, order = questions[:_SAMPLE], answers[:_SAMPLE], table.header()
    first_asked = min(
        (at for at, each in enumerate(order) if each in map(rows[0].header, ("text", "question"))), default=0
    )
    for header in table.unused_columns():
        if _ANNOTATION.search(fold(header)) or fold(header) in _NEVER_A_PASSAGE:
            continue
        texts = [clean_text(row.cells.get(header)) for row in rows[:_SAMPLE]]
        # A column that holds the question is another rendering of the same row.
        prose = [
            text
            for text, question in zip(texts, questions, strict=True)
            if _PROSE.search(text[:200]) and not (question and question in text)
        ]
        if 2 * len(prose) <= len(texts):
            continue
        length = sum(map(len, prose)) / len(prose)
        leads_in = order.index(header) < first_asked and length > sum(map(len, questions)) / len(questions)
        if length >= _LONG or leads_in or _decides_the_answer(texts, questions, answers):
            advice = table.matcher.advice
            raise InputError(
                f'{table.name} has a text column "{header}" that the prompt would leave out. Show it with '
                f"{advice({'context': header})}, or leave it out with {advice({'context': ''})}."
            )


def _decides_the_answer(texts: Sequence[str], questions: Sequence[str], answers: Sequence[object]) -> bool:
    """Whether one question has different answers, and the column tells those rows apart."""
    with_column = len(set(zip(questions, texts, strict=True)))
    with_answer = len(set(zip(questions, answers, strict=True)))
    return (
        len(set(questions)) < with_answer
        and len(set(zip(questions, texts, answers, strict=True))) == with_column
    )
