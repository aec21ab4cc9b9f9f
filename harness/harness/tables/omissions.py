"""Refuses a table whose prompts would leave out a column that looks like the passage they ask about."""

import re
from collections.abc import Sequence
from itertools import takewhile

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
    "answer|output|response|completion|reply|predict|solution|expla|^exp$|rationale|reason|think|thought|^cot|"
    "analysis|justif|feedback|critique|comment|^notes?$|remark|quote|evidence|source|citation|url|link|meta|"
    "^other|^extra|title|subject|topic|tags|choice|option|distractor|claims|chosen|rejected|答案|解析|解释|备注|说明|标题"
)
_PROMPT_PARTS = spellings("question") | spellings("text") | spellings("context")
_NEVER_A_PASSAGE = (
    spellings("expected") | spellings("output") | spellings("answer_start") | spellings("group")
)


def check_no_passage_is_left_out(
    table: Table, rows: Sequence[Row], questions: Sequence[str], answers: Sequence[object]
) -> None:
    """A template, or a mapping of `context`, shows that the user has decided."""
    if table.template is not None or "context" in table.columns:
        return
    rows, questions, answers = rows[:_SAMPLE], questions[:_SAMPLE], answers[:_SAMPLE]
    shown = [row.text("context") + question for row, question in zip(rows, questions, strict=True)]
    order, asked = table.header(), {rows[0].header("text"), rows[0].header("question")}
    before_the_question = (
        set(takewhile(lambda header: header not in asked, order)) if asked & {*order} else ()
    )
    for header in table.unused_columns():
        if _ANNOTATION.search(fold(header)) or fold(header) in _NEVER_A_PASSAGE:
            continue
        texts = ["" if isinstance(cell := row.cells.get(header), dict) else clean_text(cell) for row in rows]
        # A column that repeats the question, or a part of the prompt, adds nothing to it.
        prose = [
            text
            for text, question, prompt in zip(texts, questions, shown, strict=True)
            if _PROSE.search(text[:200]) and text not in prompt and not (question and question in text)
        ]
        if 2 * len(prose) <= len(texts):
            continue
        length = _mean_length(prose)
        leads_in = header in before_the_question and length > _mean_length(shown)
        if length >= _LONG or leads_in or fold(header) in _PROMPT_PARTS or _decides(texts, shown, answers):
            advice, current = table.matcher.advice, rows[0].header("context") or ""
            use = f'Show it in place of "{current}"' if any(row.has("context") for row in rows) else "Show it"
            raise InputError(
                f'{table.name} has a text column "{header}" that the prompt would leave out. {use} with '
                f"{advice({'context': header})}, or leave it out with {advice({'context': current})}."
            )


def _decides(texts: Sequence[str], questions: Sequence[str], answers: Sequence[object]) -> bool:
    """Whether one question has different answers, and the column tells those rows apart."""
    with_column = len(set(zip(questions, texts, strict=True)))
    with_answer = len(set(zip(questions, answers, strict=True)))
    return (
        len(set(questions)) < with_answer
        and len(set(zip(questions, texts, answers, strict=True))) == with_column
    )


def _mean_length(texts: Sequence[str]) -> float:
    return sum(map(len, texts)) / len(texts)
