"""Rows as items: those that ask a question, and those that hold a text to work on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

from harness import InputError, Item, Prompt, Table
from harness.files import fingerprint
from harness.tables import OUTPUT_HEADERS, Conversation, fold, read_conversations
from harness_tasks.choices import check_no_choices_are_left_out
from harness_tasks.wording import wording_for

log = logging.getLogger(__name__)

Reference = Literal["required", "optional"]

ITEM_COLUMNS = ("source", "rubric")
"""The optional columns that `question_item` reads, besides those of any conversation."""


def read_questions(data: Table, reference: Reference = "required") -> list[Conversation]:
    """A table's questions. A row with a rubric or an expected tool call needs no reference."""
    needed = reference == "required" and not data.column("rubric")
    conversations = read_conversations(
        data,
        "question",
        *["expected"] * needed,
        optional=["expected", *ITEM_COLUMNS],
        may_be_blank=["expected"],
        synonyms={"expected": [*OUTPUT_HEADERS, "solution"]},
    )
    for each in conversations if reference == "required" else ():
        if not (each.reply or each.unanswerable or each.rubric):
            raise InputError(
                f"{each.row.where} has no expected answer. Fill it in, or write [] if the question has none."
            )
    check_no_choices_are_left_out(data, conversations)
    _report_whole_bars(conversations)
    return conversations


def open_questions(data: Table, reference: Reference = "required") -> list[Item]:
    """A table's questions as items to be answered in free text."""
    conversations = read_questions(data, reference)
    cues = wording_for(each.prompt.question for each in conversations).question_cues
    return [question_item(each, replace(each.prompt, cues=cues), each.expected) for each in conversations]


def read_texts(
    data: Table,
    *required: str,
    answer: str = "expected",
    may_be_blank: Sequence[str] = (),
    synonyms: Mapping[str, Sequence[str]] = {},
) -> list[Conversation]:
    """Rows whose question is their passage, text and own question, in that order. A template is all three."""
    only_question = data.template is not None or (data.column("question") and not data.column("text"))
    conversations = read_conversations(
        data,
        "question" if only_question else "text",
        *required,
        answer=answer,
        optional=["question", *ITEM_COLUMNS],
        may_be_blank=may_be_blank,
        synonyms=synonyms,
    )
    return [_with_context_in_question(each) if each.prompt.context else each for each in conversations]


def question_item(
    conversation: Conversation, prompt: Prompt, expected: tuple[str, ...], **fields: Any
) -> Item:
    """An item with all that its row says. Questions on one passage form a cluster, shown or not."""
    row, reply = conversation.row, conversation.reply
    passage = row.text("context")
    return Item(
        row.id,
        prompt,
        expected,
        row.text("group"),
        cluster=_cluster(passage) if passage and row.has("context") else "",
        shot_answer=conversation.reasoning + expected[0] if conversation.reasoning and expected else "",
        source=row.text("source"),
        rubric=conversation.rubric,
        turns=conversation.turns,
        expected_calls=reply.tool_calls if reply else (),
        **fields,
    )


@lru_cache(maxsize=1)
def _cluster(passage: str) -> str:
    return fingerprint(passage)[:16]


def _with_context_in_question(conversation: Conversation) -> Conversation:
    prompt = conversation.prompt
    joined = replace(prompt, question=f"{prompt.context}\n{prompt.question}", context="")
    return replace(conversation, prompt=joined)


def _report_whole_bars(conversations: Sequence[Conversation]) -> None:
    whole = [
        each.row
        for each in conversations
        if len(each.expected) == 1
        and "|" in (text := each.expected[0])
        and "\n" not in text
        and text == each.row.text("expected")
        and fold(each.row.header("expected") or "output") not in OUTPUT_HEADERS
    ]
    if whole:
        log.info(
            '%s: the answer looks like prose or code, so its "|" is part of it (%d such rows). '
            'To give several answers, write ["one", "other"].',
            whole[0].where,
            len(whole),
        )
