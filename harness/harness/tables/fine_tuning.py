"""A table's rows as data for fine-tuning: examples with one reply to learn, and preference pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.errors import InputError
from harness.prompts import Message
from harness.tables.conversations import (
    BESIDE_THE_QUESTION,
    Conversation,
    assemble,
    chat_columns,
    has_own_question,
    out_of_turn,
    read_conversations,
    turns_before_the_answer,
)
from harness.tables.messages import (
    Turn,
    different_prompts,
    has_user,
    is_transcript,
    linked,
    message_turns,
    split_transcripts,
    transcript_turns,
)
from harness.tables.references import split_reference
from harness.tables.row import Row
from harness.tables.table import Table


def read_examples(
    table: Table, *required: str, optional: Sequence[str] = (), synonyms: Mapping[str, Sequence[str]] = {}
) -> list[Conversation]:
    """Rows to fine-tune on. Each has a reply, and that is an answer which evaluation would accept."""
    answer = _answer_to_learn(table)
    conversations = read_conversations(
        table,
        "question",
        answer,
        *required,
        answer=answer,
        optional=["answer_start", *optional],
        synonyms=synonyms,
    )
    for each in conversations:
        _check_answered_throughout(each)
    return conversations


def read_pairs(table: Table) -> list[Conversation]:
    """Preference pairs: `reply` is the chosen one. The prompt may stand apart, or within both answers."""
    first = table.rows("chosen", "rejected", repeated_ids=True)[0]
    implicit = is_transcript(first.value("chosen")) or has_user(
        message_turns(first.value("chosen"), first.where)
    )
    chat = [] if implicit else chat_columns(table)
    own_question = not implicit and (not chat or has_own_question(table, chat[0]))
    optional = ["question", "answer_start", *BESIDE_THE_QUESTION]
    rows = table.rows(*["question"] * own_question, "chosen", "rejected", optional=optional)
    pairs = [_pair(table, row, own_question) for row in rows]
    for each in pairs:
        _check_answered_throughout(each)
    return pairs


def _answer_to_learn(table: Table) -> str:
    """The role of the column that fine-tuning learns. A `completion` wins, as it does in trl."""
    for name in ("completion", "output", "expected"):
        if table.columns.get(name):
            return name
    if table.column("completion"):
        return "completion"
    expected, output = table.column("expected"), table.column("output")
    if expected and output and expected != output and not table.matcher.same(expected, output):
        advice = table.matcher.advice
        raise InputError(
            f'{table.name} has two columns that could be the answer to learn: "{expected}" and "{output}". '
            f"Choose one with {advice({'expected': expected})} or {advice({'completion': output})}."
        )
    return "output" if output else "expected" if expected else "completion"


def _pair(table: Table, row: Row, own_question: bool) -> Conversation:
    chosen, rejected = row.value("chosen"), row.value("rejected")
    if is_transcript(chosen) and is_transcript(rejected):
        shared, *replies = split_transcripts(chosen, rejected, row.where)
        sides = [[*shared, Turn(reply)] for reply in replies]
    else:
        sides = [
            message_turns(row.value(name), row.where) or [Turn(Message("assistant", row.text(name)))]
            for name in ("chosen", "rejected")
        ]
        if not all(map(has_user, sides)):
            if is_transcript(asked := row.value("question")):
                before = transcript_turns(asked, row.where)
            else:
                before = turns_before_the_answer(table, row, {"question"}, own_question)
            if before and before[-1].message.role == "assistant":
                # As in UltraFeedback, `messages` may end with a copy of the chosen reply.
                before.pop()
            if not before and any(map(has_user, sides)):
                raise different_prompts(row.where)
            sides = [side if has_user(side) else before + side for side in sides]
    first, second = (assemble(table, row, linked(side), True) for side in sides)
    if not first.reply or not second.reply:
        raise out_of_turn(row, "end with the assistant")
    if first.prompt != second.prompt:
        raise different_prompts(row.where)
    return replace(first, rejected=second.reply, expected=(split_reference(first.reply.content)[1],))


def _check_answered_throughout(conversation: Conversation) -> None:
    if conversation.turns:
        raise out_of_turn(conversation.row, "answer every turn that is to be trained on")
