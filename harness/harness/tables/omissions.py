"""Refuses a table whose prompts would leave out a column that looks like the passage they ask about."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from harness.errors import InputError
from harness.tables.cells import cell_at, clean_text, is_blank, leaves
from harness.tables.columns import fold, spellings
from harness.tables.row import Row
from harness.tables.table import Table

_SAMPLE = 500
_LONG = 120
_PROSE = re.compile(r"\w\W* \w+\W* \w|[\u2e80-\u9fff\u0e00-\u0e7f]{6}")
_LINK = re.compile(r"\S*://\S+")
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|答案|解析")
# With one of these words in its header, a column holds answers or explains them. A prompt must not show it.
_ANSWER_WORD = re.compile(
    "(?:answer|output|response|completion|prediction|target|solution|explanation|rationale|reasoning|thinking|"
    "thought|cot|justification|critique|choice|option|distractor|span|chosen|rejected)s?|答案|解析"
)
# These are notes only as a whole header: `notes` is one, and `clinical_notes` may be the passage.
_NOTE = re.compile(
    "(?:note|remark|quote|sourcesentence|citation|reason|exp|analysis|claim|title|tag|canary|"
    "meta|metadata|other|extra|extrainfo)s?|解释|备注|说明|标题"
)
_PROMPT_PARTS = spellings("question") | spellings("text") | spellings("context")
_NEVER_A_PASSAGE = (
    spellings("expected") | spellings("output") | spellings("answer_start") | spellings("group")
)


def check_no_passage_is_left_out(
    table: Table, rows: Sequence[Row], questions: Sequence[str], answers: Sequence[tuple[str, ...]]
) -> None:
    """A template, or a mapping of `context`, shows that the user has decided."""
    if table.template is not None or "context" in table.columns:
        return
    order, asked = table.header(), {rows[0].header("text"), rows[0].header("question")}
    before_the_question = (
        set(takewhile(lambda header: header not in asked, order)) if asked & {*order} else ()
    )
    for header in _left_out(table, rows):
        filled = (at for at, row in enumerate(rows) if not is_blank(cell_at(row.cells, header)))
        sample = list(islice(filled, _SAMPLE))
        cells = [cell_at(rows[at].cells, header) for at in sample]
        shown = [rows[at].text("context") + questions[at] for at in sample]
        added = [
            text
            for at, cell, prompt in zip(sample, cells, shown, strict=True)
            if (text := _added_text(cell, prompt, questions[at], answers[at]))
        ]
        if 2 * len(added) <= len(sample):
            continue
        # A citation may be long too, so the column `source` needs more.
        suspect = _mean_length(added) >= _LONG * (2 if header == rows[0].header("source") else 1)
        prose = [text for text in added if _PROSE.search(text[:200])]
        if not suspect and 2 * len(prose) > len(sample) and header != rows[0].header("source"):
            suspect = (
                (header in before_the_question and _mean_length(prose) > _mean_length(shown))
                or fold(header) in _PROMPT_PARTS
                or _decides(list(map(clean_text, cells)), shown, [answers[at] for at in sample])
            )
        if suspect:
            advice, current = table.matcher.advice, rows[0].header("context") or ""
            use = f'Show it in place of "{current}"' if any(row.has("context") for row in rows) else "Show it"
            raise InputError(
                f'{table.name} has a text column "{header}" that the prompt would leave out. {use} with '
                f"{advice({'context': header})}, or leave it out with {advice({'context': current})}."
            )


def _left_out(table: Table, rows: Sequence[Row]) -> Iterator[str]:
    """The columns, and the fields of objects in them, that the prompt omits and that are not notes."""
    used, unused = table.used_columns(), table.unused_columns()
    for header in table.header():
        if header in table.reserved or _is_about_the_answer(header):
            continue
        if (header in unused or header == rows[0].header("source")) and not _NOTE.fullmatch(fold(header)):
            yield header
        elif header not in used:
            objects = (cell for row in rows[:_SAMPLE] if isinstance(cell := row.cells.get(header), dict))
            for key in dict.fromkeys(key for each in objects for key in each):
                is_used = any(f"{each}.".startswith(f"{header}.{key}.") for each in used)
                if not (is_used or _is_about_the_answer(key) or _NOTE.fullmatch(fold(key))):
                    yield f"{header}.{key}"


def _is_about_the_answer(header: str) -> bool:
    words = map(str.lower, _WORD.findall(header))
    return fold(header) in _NEVER_A_PASSAGE or any(map(_ANSWER_WORD.fullmatch, words))


def _added_text(cell: object, prompt: str, question: str, answers: Sequence[str]) -> str:
    """What a cell would add to the prompt."""
    parts = [text for each in leaves(cell) if not _LINK.fullmatch(text := clean_text(each))]
    if all(text in prompt for text in parts):
        return ""
    text = " | ".join(parts)
    if not question or question not in text:
        return text
    # Alpaca's `text` is the whole example once more: it ends with the answer and perhaps an end token.
    after = text.partition(question)[2]
    is_example = any(each in after[-len(each) - 20 :] for each in answers[:1])
    rest = text.replace(question, "")
    return "" if is_example or len(rest) < _LONG else rest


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
