"""A table's rows as conversations. Evaluation and training both read their data through this module.

A row's turns may stand in `history`, `messages`, `turns`, the question's cell and the answer's cell. They are
joined in that order, which covers the OpenAI, trl, ShareGPT, Alpaca and MT-Bench layouts.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.errors import InputError
from harness.prompts import Message, Prompt
from harness.tables.cells import clean_text, is_blank, parsed, passages, plain_text
from harness.tables.columns import fold
from harness.tables.messages import (
    Turn,
    chat_turns,
    check_length,
    has_user,
    is_tool_call,
    linked,
    message_turns,
    tool_calls,
    tool_definitions,
)
from harness.tables.omissions import check_no_passage_is_left_out
from harness.tables.references import (
    check_spaced_bars,
    is_output_column,
    plain_answers,
    read_answers,
    read_criteria,
    split_reference,
)
from harness.tables.row import Row, cells_under
from harness.tables.table import Table

_CHAT_COLUMNS = ("history", "messages", "turns")
_STRUCTURED = ("system", "tools", "expected_calls", *_CHAT_COLUMNS)
BESIDE_THE_QUESTION = ("context", *_STRUCTURED)


@dataclass(slots=True)  # Not frozen, which would triple the time to make one.
class Conversation:
    """What a row asks, and the reply that it gives."""

    row: Row
    """Its question and answer are the conversation's, wherever those stand in the table."""
    prompt: Prompt
    reply: Message | None = None
    """The reference, or a preference pair's chosen reply."""
    expected: tuple[str, ...] = ()
    """The reply's text without its reasoning, then its aliases."""
    unanswerable: bool = False
    """The row says that there is no answer, with an empty list or SQuAD's `is_impossible`."""
    rejected: Message | None = None
    turns: tuple[str, ...] = ()
    """User turns before the question, which the model under test is to answer."""
    rubric: tuple[str, ...] = ()
    unlearnt: frozenset[int] = frozenset()
    """The positions, after the system prompt, of messages with a weight of 0."""
    reasoning: str = ""
    """The block that opens the reply's text, such as "<think>...</think>", as it is written."""

    def replies(self) -> list[tuple[Prompt, Message]]:
        """Each assistant turn that fine-tuning is to learn, with the prompt that leads up to it."""
        prompt = self.prompt
        messages = [*prompt.history, Message("user", prompt.question), *prompt.tool_turns]
        found, asked = [], None
        for at, message in enumerate(messages):
            if message.role == "user":
                asked = at
            elif message.role == "assistant" and asked is not None and at not in self.unlearnt:
                earlier = replace(
                    prompt,
                    question=messages[asked].content,
                    answer_start="",
                    context=prompt.context if asked == len(prompt.history) else "",
                    history=tuple(messages[:asked]),
                    tool_turns=tuple(messages[asked + 1 : at]),
                )
                found.append((earlier, message))
        if self.reply and len(messages) not in self.unlearnt:
            found.append((prompt, self.reply))
        return found


def read_conversations(
    table: Table,
    *required: str,
    answer: str = "expected",
    optional: Sequence[str] = (),
    may_be_blank: Sequence[str] = (),
    synonyms: Mapping[str, Sequence[str]] = {},
) -> list[Conversation]:
    """Like `Table.rows`, but a conversation may supply the column "question" and the column `answer`."""
    chat = chat_columns(table)
    own_question = not chat or has_own_question(table, chat[0])
    supplied = set() if own_question else {"question", "text"}
    if _ends_with_a_reply(table, "question" if own_question else chat[0]):
        supplied.add(answer)
        synonyms = {name: headers for name, headers in synonyms.items() if name != answer}
    # A row of faulty or unanswered messages is named below, which says more than a missing column would.
    if table.column("expected_calls") or (chat == ["messages"] and not own_question):
        supplied.add(answer)
    needed = [name for name in required if name not in supplied]
    rows = table.rows(
        *needed,
        optional=[*(name for name in required if name not in needed), *optional, *BESIDE_THE_QUESTION],
        may_be_blank=may_be_blank,
        synonyms=synonyms,
    )
    wanted = {*required, *optional}
    has_structure = any(map(rows[0].header, (*_STRUCTURED, *wanted & {"rubric"})))
    if has_structure or "is_impossible" in table.header() or rows[0].lists_with_semicolons(answer):
        plain: Iterable[Conversation | None] = [None] * len(rows)
    else:
        plain = _plain_questions(rows, wanted, answer)
    conversations = [
        each or _conversation(table, row, wanted, answer, own_question)
        for row, each in zip(rows, plain, strict=True)
    ]
    if answer in required and answer not in may_be_blank:
        for each in conversations:
            if not each.reply:
                raise out_of_turn(each.row, "give it an answer, or end with the assistant")
    # A label or an answer key is checked against its labels or choices, which settles what its bars mean.
    if answer != "label" and {*required} <= {"question", "text", "answer_start", "label", answer}:
        check_spaced_bars([each.row for each in conversations if len(each.expected) > 1], len(rows), answer)
    if not chat:
        questions = [each.prompt.question for each in conversations]
        check_no_passage_is_left_out(table, rows, questions, [each.expected for each in conversations])
    return conversations


def chat_columns(table: Table) -> list[str]:
    """The roles that the table has, of those that may hold the question within a conversation."""
    return [name for name in ("messages", "turns") if table.column(name)]


def has_own_question(table: Table, chat: str) -> bool:
    """Whether the question's column continues the conversation. Often it only repeats one of its turns."""
    if table.template is not None:
        return True
    if not (question := table.column("question")):
        return False
    repeats: list[bool] = []
    for asked, value in zip(table.matcher.values(question), _values(table, chat), strict=True):
        if len(repeats) < 100 and not is_blank(asked) and not is_blank(value):
            said = _squeezed(" ".join(turn.message.content for turn in _peek(value, chat)))
            parts = [turn.message.content for turn in _peek(asked, "question")] or [clean_text(asked)]
            repeats.append(_squeezed(parts[-1]) in said)
    return 2 * sum(repeats) < len(repeats)


def _ends_with_a_reply(table: Table, name: str) -> bool:
    if not table.column(name) or (name == "question" and table.template is not None):
        return False
    values = _values(table, name)
    if name == "question":
        values = [each for each in values if not isinstance(each, str) or "{" in each]
    last_turns = (_peek(value, name)[-1:] for value in values)
    return any(turn.message.role == "assistant" for last in last_turns for turn in last)


def _values(table: Table, name: str) -> list[Any]:
    return list(table.matcher.values(table.column(name) or name))


def _peek(value: Any, name: str) -> list[Turn]:
    """A cell's turns, or none if it is faulty. The fault is raised later, with its row."""
    try:
        value = parsed(value, "")
        return (
            message_turns(value, "")
            if name == "question"
            else chat_turns(value, "", user_only=name == "turns")
        )
    except InputError:
        return []


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


def _plain_questions(rows: Sequence[Row], wanted: set[str], answer: str) -> Iterator[Conversation | None]:
    """The rows that are one question and its answers in plain text, read quickly. None for each other row."""
    cells = [
        cells_under(rows, name) if name in wanted or name == "context" else [None] * len(rows)
        for name in ("text", "question", "answer_start", "context", answer)
    ]
    whole = is_output_column(rows[0], answer)
    for row, text, question, start, context, value in zip(rows, *cells, strict=True):
        question = plain_text(question if text is None else text if question is None else None)
        if not (question and (expected := plain_answers(value, whole=whole))):
            yield None
            continue
        passage = "" if context is None else plain_text(context) or _context(row)
        prompt = Prompt(question, "" if start is None else row.text("answer_start"), "", passage)
        yield Conversation(row, prompt, Message("assistant", expected[0]), expected)


def _conversation(table: Table, row: Row, wanted: set[str], answer: str, own_question: bool) -> Conversation:
    turns = turns_before_the_answer(table, row, wanted, own_question)
    value = row.value(answer) if answer in wanted else None
    if isinstance(value, list) and row.has("turns") and len(value) == len(turns) > 1:
        # MT-Bench has a reference for each turn, and the last turn is the one that is scored.
        row = row.with_values({answer: (value := value[-1])})
    said = message_turns(value, row.where)
    if not said and row.has("tools") and is_tool_call(value):
        said = [Turn(Message("assistant", tool_calls=tool_calls(value, row.where)))]
    expected: tuple[str, ...] = ()
    if not said and not is_blank(value):
        text, expected = read_answers(row, answer)
        said = [Turn(Message("assistant", text))]
    if row.has("expected_calls"):
        said.append(Turn(Message("assistant", tool_calls=tool_calls(row.value("expected_calls"), row.where))))
    if has_user(said):
        turns = []
    elif said and turns and turns[-1].message.role == "assistant":
        _check_one_reference(table, row, answer, turns.pop().message, said[-1].message)

    conversation = assemble(table, row, linked([*turns, *said]), "answer_start" in wanted)
    reply, values = conversation.reply, {}
    reasoning, final = split_reference(reply.content) if reply else ("", "")
    if reply and (reasoning or not expected):
        expected, values = expected or ((final,) if final else ()), {answer: final}
    if not own_question or not isinstance(row.value("question"), str):
        values |= {"question": conversation.prompt.question}
    unanswerable = (row.has("is_impossible") and row.flag("is_impossible")) or (
        not reply and isinstance(value, list | dict)
    )
    return replace(
        conversation,
        row=row.with_values(values) if values else row,
        expected=() if unanswerable else expected,
        unanswerable=unanswerable,
        reasoning=reasoning,
        rubric=read_criteria(row) if "rubric" in wanted and row.has("rubric") else (),
    )


def _check_one_reference(table: Table, row: Row, answer: str, last: Message, column: Message) -> None:
    if last.content != column.content and not table.columns.get(answer) and (header := row.header(answer)):
        advice = table.matcher.advice
        raise InputError(
            f'{row.where} has two answers: its last assistant turn, and "{header}". Use the turn with '
            f"{advice({answer: ''})}, or the column with {advice({answer: header})}."
        )


def turns_before_the_answer(table: Table, row: Row, wanted: set[str], own_question: bool) -> list[Turn]:
    turns: list[Turn] = []
    for name in filter(row.has, _CHAT_COLUMNS):
        if not (found := chat_turns(row.value(name), row.where, user_only=name == "turns")):
            header, advice = row.header(name) or name, table.matcher.advice
            use = {"context" if own_question else "question": header}
            ignore = f", or ignore it with {advice({name: ''})}" if own_question else ""
            raise InputError(
                f'{row.where} has no list of messages under "{header}". Write [{{"role": "user", "content": '
                f'"..."}}, ...], or use the column as plain text with {advice(use)}{ignore}.'
            )
        turns += found
    if not own_question and (row.has("messages") or row.has("turns")):
        return turns
    names = [name for name in ("text", "question") if name in wanted and row.has(name)]
    asked = message_turns(row.value(names[0]), row.where) if len(names) == 1 else []
    if names and not asked:
        asked = [Turn(Message("user", "\n".join(map(row.text, names))))]
    if asked and turns and turns[-1].message.role == "user" and not row.has("history"):
        name = "messages" if row.has("messages") else "turns"
        advice, other = table.matcher.advice, row.header(names[-1])
        first = f"with {advice({names[-1]: ''})}" if other else "by leaving out the template"
        raise InputError(
            f'{row.where} has two questions: the last turn under "{row.header(name)}", and '
            f'"{other or "the template"}". Ask the turn {first}, or the other with {advice({name: ""})}.'
        )
    return turns + asked


def assemble(table: Table, row: Row, turns: list[Turn], with_answer_start: bool) -> Conversation:
    """Splits turns into system prompt, history, question, the tool turns after it, and reply."""
    check_length(turns, row.where)
    opening = next((at for at, turn in enumerate(turns) if turn.message.role != "system"), len(turns))
    system = dict.fromkeys([row.text("system"), *(turn.message.content for turn in turns[:opening])])
    turns = turns[opening:]
    messages = [turn.message for turn in turns]
    reply = messages.pop() if messages and messages[-1].role == "assistant" else None
    asked = max((at for at, message in enumerate(messages) if message.role == "user"), default=None)
    if asked is None and (messages or not (with_answer_start and row.has("answer_start"))):
        raise out_of_turn(row, "start with the user's question")
    history = messages[: asked or 0]
    unanswered = row.has("turns") and all(message.role == "user" for message in history)
    prompt = Prompt(
        "" if asked is None else messages[asked].content,
        row.text("answer_start") if with_answer_start else "",
        context=_context(row),
        system="\n\n".join(filter(None, system)),
        history=() if unanswered else tuple(history),
        tool_turns=tuple(messages[(asked or 0) + 1 :]),
        tools=_tools(table, row),
    )
    return Conversation(
        row,
        prompt,
        reply,
        turns=tuple(message.content for message in history) if unanswered else (),
        unlearnt=frozenset(at for at, turn in enumerate(turns) if not turn.learnt),
    )


def _context(row: Row) -> str:
    if (value := row.value("context")) is None:
        return ""
    # An instruction's input is data to work on, which may well be a list.
    if not isinstance(value, list | dict) or fold(row.header("context") or "") in ("input", "输入"):
        return row.text("context")
    return "\n\n".join(passages(value))


def _tools(table: Table, row: Row) -> tuple[Mapping[str, Any], ...]:
    tools = tool_definitions(row.value("tools"), row.where) if row.has("tools") else ()
    if tools is None:
        raise InputError(
            f'{row.where} has no tool definitions under "{row.header("tools")}". Write [{{"name": "...", '
            f'"parameters": {{...}}}}, ...], or ignore the column with {table.matcher.advice({"tools": ""})}.'
        )
    return tools


def out_of_turn(row: Row, fix: str) -> InputError:
    return InputError(
        f"{row.where} is not a whole conversation. Let user and assistant take turns, and {fix}."
    )
