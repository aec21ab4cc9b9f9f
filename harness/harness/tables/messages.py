"""Chat messages, tool calls and tool definitions in a cell, in the forms that APIs and datasets use."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle
from typing import Any, Literal

from harness.errors import InputError
from harness.prompts import Message, ToolCall
from harness.tables.cells import clean_text, is_blank, parsed
from harness.tables.columns import fold
from harness.tables.row import Row

Role = Literal["system", "user", "assistant", "tool"]

MAX_MESSAGES = 1000
_CALL_ROLES = ("functioncall", "toolcall")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "ai", "bot", "chatgpt"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "toolresponse"), "tool"),
    **dict.fromkeys(_CALL_ROLES, "assistant"),
}
_CONTENT_FIELDS = ("content", "value", "text", "parts")
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_SPEAKER = re.compile(r"(?:\A|\n\n)(Human|Assistant):")
_REPLY_START = "\n\nAssistant:"


@dataclass(frozen=True, slots=True)
class Turn:
    message: Message
    learnt: bool = True
    """False for a message with a weight of 0, which fine-tuning shows but does not learn."""


def read_messages(row: Row, name: str) -> list[Message]:
    """The chat messages in a cell. There are none if it holds anything else."""
    return [turn.message for turn in message_turns(row.value(name), row.where)]


def message_turns(value: Any, where: str) -> list[Turn]:
    """The turns of a list of message objects, or of one such object. Empty for any other value."""
    messages = value if isinstance(value, list) else [value]
    roles = [_role_of(each) for each in messages]
    # An object with a "role" can also be an answer in JSON, such as an employee's record.
    if None in roles or _ROLES.keys().isdisjoint(roles):
        return []
    check_length(messages, where)
    return [turn for message in messages for turn in _turns_of(message, where)]


def chat_turns(value: Any, where: str, *, user_only: bool) -> list[Turn]:
    """The turns in a column that must hold a conversation. Empty if it holds something else.

    Besides message objects it may hold [question, answer] pairs, a transcript, or plain texts. Those are the
    user's and the assistant's in turn, or with `user_only` all the user's, as in MT-Bench.
    """
    if turns := message_turns(value, where):
        return turns
    if isinstance(value, str):
        return transcript_turns(value, where)
    if not isinstance(value, list):
        return []
    roles: Iterator[Role] = cycle(("user", "assistant"))
    if all(isinstance(each, str) for each in value):
        texts, roles = value, cycle(("user",)) if user_only else roles
    else:
        exchanges = list(map(_exchange, value))
        if not all(exchanges):
            return []
        texts = [text for exchange in exchanges for text in exchange]
    check_length(texts, where)
    return [_checked(Turn(Message(next(roles), clean_text(text))), where) for text in texts]


def has_user(turns: Sequence[Turn]) -> bool:
    return any(turn.message.role == "user" for turn in turns)


def is_transcript(value: Any) -> bool:
    return (
        isinstance(value, str) and (text := clean_text(value)).startswith("Human:") and _REPLY_START in text
    )


def transcript_turns(text: str, where: str) -> list[Turn]:
    """The turns of "Human: ... Assistant: ...", as in hh-rlhf. Empty turns go, and repeats are joined."""
    if not clean_text(text).startswith("Human:"):
        return []
    _, *parts = _SPEAKER.split(clean_text(text))
    check_length(parts[::2], where)
    messages: list[Message] = []
    for speaker, said in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        role = _ROLES[speaker.lower()]
        if said and messages and messages[-1].role == role:
            messages[-1] = Message(role, f"{messages[-1].content}\n\n{said}")
        elif said:
            messages.append(Message(role, said))
    return [Turn(message) for message in messages]


def split_transcripts(chosen: str, rejected: str, where: str) -> tuple[list[Turn], Message, Message]:
    """The turns that two transcripts share, and each one's reply, which may be empty.

    A reply may itself hold "Human:", so the prompt ends at the last "Assistant:" before they differ.
    """
    first, second = clean_text(chosen), clean_text(rejected)
    shared = next((at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    end = first.rfind(_REPLY_START, 0, min(len(first), len(second)) if shared is None else shared)
    if end < 0:
        raise different_prompts(where)
    turns, start = transcript_turns(first[:end], where), end + len(_REPLY_START)
    opening = turns.pop().message.content if turns and turns[-1].message.role == "assistant" else ""
    a, b = (Message("assistant", f"{opening}\n\n{text[start:].strip()}".strip()) for text in (first, second))
    return turns, a, b


def different_prompts(where: str) -> InputError:
    return InputError(f"{where}: chosen and rejected answer different prompts. Give them one.")


def check_length(messages: Sequence[Any], where: str) -> None:
    if len(messages) > MAX_MESSAGES:
        raise InputError(f"{where} has over {MAX_MESSAGES:,} messages. Split the conversation.")


def tool_calls(value: Any, where: str) -> tuple[ToolCall, ...]:
    """One call or a list of them, in OpenAI's form or as {"name": ..., "arguments": ...}."""
    value = parsed(value, where)
    calls = []
    for call in () if is_blank(value) else value if isinstance(value, list) else [value]:
        call = parsed(call, where)
        function = (call.get("function") or call) if isinstance(call, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise InputError(
                f'{where} has a tool call with no name. Write {{"name": "...", "arguments": {{...}}}}.'
            )
        given = next(
            (function[key] for key in ("arguments", "args", "parameters", "input") if key in function), ""
        )
        arguments = {} if is_blank(given) else parsed(given, where)
        arguments = _as_json(arguments) if isinstance(arguments, dict) else clean_text(given)
        calls.append(ToolCall(function["name"], arguments, clean_text(call.get("id"))))
    return tuple(calls)


def is_tool_call(value: Any) -> bool:
    calls = value if isinstance(value, list) and value else [value]
    return all(
        isinstance(each, dict) and ("function" in each or {"name", "arguments"} <= each.keys())
        for each in calls
    )


def tool_definitions(value: Any, where: str) -> tuple[Mapping[str, Any], ...] | None:
    """Tools in OpenAI's form, from that form, a bare function or Anthropic's. None for any other value."""
    tools = []
    for tool in value if isinstance(value, list) else [value]:
        tool = parsed(tool, where)
        function = (tool.get("function") or tool) if isinstance(tool, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            return None
        fields = {
            "parameters" if key == "input_schema" else key: each
            for key, each in function.items()
            if key != "type" and each is not None
        }
        if "parameters" in fields:
            fields["parameters"] = parsed(fields["parameters"], where)
        tools.append({"type": "function", "function": _as_json(fields)})
    return tuple(tools)


def linked(turns: Sequence[Turn]) -> list[Turn]:
    """Joins an assistant's consecutive messages, and gives a call and its result the id that APIs demand."""
    joined: list[Turn] = []
    for turn in turns:
        last, message = joined[-1] if joined else None, turn.message
        if last and last.message.role == message.role == "assistant" and last.learnt == turn.learnt:
            content = "\n\n".join(filter(None, (last.message.content, message.content)))
            reasoning = "\n\n".join(filter(None, (last.message.reasoning, message.reasoning)))
            calls = last.message.tool_calls + message.tool_calls
            joined[-1] = Turn(Message("assistant", content, reasoning, calls), turn.learnt)
        else:
            joined.append(turn)
    # Mistral's chat templates take only ids of nine letters or digits.
    ids = (f"call{number:05d}" for number in count(1))
    unanswered: list[ToolCall] = []
    for at, turn in enumerate(joined):
        message = turn.message
        if message.tool_calls and at + 1 < len(joined):
            unanswered = [replace(call, id=call.id or next(ids)) for call in message.tool_calls]
            message = replace(message, tool_calls=tuple(unanswered))
        elif message.role == "tool" and unanswered:
            named = (
                each for each in unanswered if message.tool_call_id == each.id or message.name == each.name
            )
            unanswered.remove(call := next(named, unanswered[0]))
            message = replace(message, tool_call_id=message.tool_call_id or call.id)
        joined[at] = Turn(message, turn.learnt)
    return joined


def _role_of(message: Any) -> str | None:
    """The folded role of a message object. None for any other value."""
    if not isinstance(message, dict):
        return None
    role = message.get("role") or message.get("from")
    said = any(
        key in message for key in (*_CONTENT_FIELDS, *_REASONING_FIELDS, "tool_calls", "function_call")
    )
    return fold(role) if isinstance(role, str) and said else None


def _exchange(value: Any) -> list[Any]:
    """A question and its answer, from a pair or from an object such as {"human": ..., "assistant": ...}."""
    if isinstance(value, dict):
        said = {_ROLES.get(fold(key)): text for key, text in value.items()}
        value = [said["user"], said["assistant"]] if said.keys() == {"user", "assistant"} else None
    is_pair = isinstance(value, list) and len(value) == 2
    return value if is_pair and not any(isinstance(each, list | dict) for each in value) else []


def _turns_of(message: dict[str, Any], where: str) -> Iterator[Turn]:
    """One turn, after one for each tool result among its parts."""
    spelt = _role_of(message) or ""
    if spelt not in _ROLES:
        raise InputError(
            f"{where} has the unknown role {spelt[:30]!r}. Use system, user, assistant and tool."
        )
    role, learnt = _ROLES[spelt], 0 not in (message.get("weight"), message.get("loss_weight"))
    content = next((message[key] for key in _CONTENT_FIELDS if message.get(key) is not None), "")
    thoughts = [clean_text(message.get(key)) for key in _REASONING_FIELDS]
    calls = tool_calls(message.get("tool_calls") or message.get("function_call"), where)
    if spelt in _CALL_ROLES:
        content, calls = "", calls + tool_calls(content, where)
    texts: list[str] = []
    results: list[Turn] = []
    for part in _parts(content, role):
        kind = str(part.get("type") or "text")
        text = part.get("text") if part.get("text") is not None else part.get("value", part.get("thinking"))
        if kind in ("tool_call", "tool_use"):
            calls += tool_calls(text or part, where)
        elif kind == "tool_result":
            result = {"role": "tool", "content": part.get("content"), "tool_call_id": part.get("tool_use_id")}
            results += _turns_of(result, where)
        elif not isinstance(text, str) or not (kind.endswith("text") or kind in _REASONING_FIELDS):
            raise InputError(f"{where} has a message that is not all text. Leave out images and sound.")
        else:
            (thoughts if kind in _REASONING_FIELDS else texts).append(text)
    yield from results
    if texts or not results:
        reasoning = "\n\n".join(dict.fromkeys(filter(None, map(clean_text, thoughts))))
        call_id, name = (clean_text(message.get(key)) for key in ("tool_call_id", "name"))
        said = Message(role, clean_text("".join(texts)), reasoning, calls, call_id, name)
        yield _checked(Turn(said, learnt), where)


def _parts(content: Any, role: str) -> list[dict[str, Any]]:
    """A message's content as typed parts. A tool's result may be any JSON, and is then its text."""
    if isinstance(content, list):
        parts = [{"text": each} if isinstance(each, str) and role != "tool" else each for each in content]
        typed = all(isinstance(each, dict) for each in parts)
        if typed and (role != "tool" or (parts and all(each.get("type") == "text" for each in parts))):
            return parts
    return [{"text": clean_text(content)}]


def _checked(turn: Turn, where: str) -> Turn:
    message = turn.message
    if message.role in ("user", "assistant") and not (
        message.content or message.tool_calls or message.reasoning
    ):
        raise InputError(f"{where} has an empty {message.role} message. Fill it in or delete it.")
    return turn


def _as_json(value: Mapping[str, Any]) -> dict[str, Any]:
    """With plain floats, in place of those that remember their spelling."""
    plain: dict[str, Any] = json.loads(json.dumps(value, default=str))
    return plain
