"""A prompt in parts, and the one place where parts become text or chat messages."""

import json
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, TypeVar

from harness.errors import InputError

Tokens = TypeVar("Tokens", bound=Sized)


@dataclass(frozen=True, slots=True)
class Passage:
    """A retrieved piece of a corpus."""

    source: str
    text: str
    score: float = 0.0


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] | str
    """The text as the model wrote it, where that is not a JSON object."""
    id: str = ""

    def as_text(self) -> str:
        return json.dumps({"name": self.name, "arguments": self.arguments}, ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    name: str = ""

    def as_dict(self) -> dict[str, Any]:
        """The message as transformers' chat templates take it."""
        calls = [
            {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            | ({"id": call.id} if call.id else {})
            for call in self.tool_calls
        ]
        optional = {"reasoning_content": self.reasoning, "tool_calls": calls}
        optional |= {"tool_call_id": self.tool_call_id, "name": self.name}
        return {"role": self.role, "content": self.content} | {k: v for k, v in optional.items() if v}

    def as_text(self) -> str:
        return _join("\n", self.content, *(call.as_text() for call in self.tool_calls))


@dataclass(frozen=True, slots=True)
class Shot:
    """A few-shot example, which stands before the question."""

    question: str
    answer: str
    answer_start: str = ""
    context: str = ""


@dataclass(frozen=True, slots=True)
class Prompt:
    """A conversation whose last user turn has parts. A backend renders it once all are in place."""

    question: str = ""
    answer_start: str = ""
    instruction: str = ""
    context: str = ""
    passages: tuple[Passage, ...] = ()
    """Best first."""
    shots: tuple[Shot, ...] = ()
    chat: bool = True
    """Whether to use the model's chat template, where it has one."""
    cues: tuple[str, str] = ("Question: ", "\nAnswer:")
    """What stands before and after each question in plain text. A chat template has its own."""
    system: str = ""
    history: tuple[Message, ...] = ()
    """The turns before the last user turn."""
    tool_turns: tuple[Message, ...] = ()
    """The tool calls and results after it."""
    tools: tuple[Mapping[str, Any], ...] = ()
    """The tools that the model may call, in OpenAI's JSON form."""

    def __post_init__(self) -> None:
        # A prompt is made several times for each item, so the usual one takes a shortcut.
        is_text = type(self.question) is type(self.answer_start) is type(self.instruction) is str
        is_text = is_text and type(self.context) is type(self.system) is str
        if is_text and not (self.history or self.tool_turns or self.passages):
            return
        for name in ("question", "answer_start", "instruction", "context", "system"):
            if not isinstance(value := getattr(self, name), str):
                raise InputError(f"A prompt's {name} is {value!r:.80}. Give a string.")
        for name, kind in (("history", Message), ("tool_turns", Message), ("passages", Passage)):
            if (values := getattr(self, name)) and not all(isinstance(each, kind) for each in values):
                raise InputError(
                    f"A prompt's {name} is {values!r:.80}. Give a tuple of harness.{kind.__name__}."
                )

    @classmethod
    def raw(cls, text: str, answer_start: str = "") -> "Prompt":
        """A prompt that is sent as it stands."""
        return cls(text, answer_start, chat=False, cues=("", ""))

    def as_text(self) -> str:
        """The prompt for a model with no chat template."""
        before, after = self.cues

        def turn(context: str, question: str, answer: str) -> str:
            return _join("\n\n", context, _join(" ", before + question + after, answer))

        if not (self.tools or self.shots or self.history or self.tool_turns):
            last = turn(self._reading(), self.question, self.answer_start)
            return _join("\n\n", self.system, self.instruction, last)

        def transcript(messages: tuple[Message, ...]) -> str:
            cues = {"user": f"\n\n{before}", "assistant": f"{after} " if after else "\n"}
            return "".join(cues.get(each.role, "\n") + each.as_text() for each in messages)

        shots = (turn(s.context, s.question, _join(" ", s.answer_start, s.answer)) for s in self.shots)
        return _join(
            "\n\n",
            self.system,
            *(json.dumps(tool, ensure_ascii=False) for tool in self.tools),
            self.instruction,
            *shots,
            transcript(self.history).lstrip("\n"),
            turn(self._reading(), self.question + transcript(self.tool_turns), self.answer_start),
        )

    def as_messages(self) -> list[dict[str, Any]]:
        """The prompt as a chat. An answer's start makes a last assistant message, to be continued."""
        messages = [Message("system", self.system)] if self.system else []
        # Some templates refuse a system message, so the instruction opens the first example or the question.
        for number, shot in enumerate(self.shots):
            asked = _join("\n\n", "" if number else self.instruction, shot.context, shot.question)
            messages += [
                Message("user", asked),
                Message("assistant", _join(" ", shot.answer_start, shot.answer)),
            ]
        messages += [*self.history, Message("user", self.user_turn()), *self.tool_turns]
        if self.answer_start:
            messages.append(Message("assistant", self.answer_start))
        return [message.as_dict() for message in messages]

    def user_turn(self) -> str:
        """The last user turn, as a chat has it."""
        return _join("\n\n", "" if self.shots else self.instruction, self._reading(), self.question)

    def _reading(self) -> str:
        return _join("\n\n", *[passage.text for passage in self.passages], self.context)


class TooLongError(Exception):
    """A prompt that exceeds the context length even with no shots and no passages."""


def fit(
    prompt: Prompt, encode: Callable[[Prompt], Tokens], window: int, reserve: int
) -> tuple[Prompt, Tokens]:
    """Drop shots, then the weakest passages, until `reserve` more tokens fit in the context `window`."""
    if len(tokens := encode(prompt)) + reserve <= window:
        return prompt, tokens

    @cache
    def without(count: int) -> tuple[Prompt, Tokens]:
        passages = len(prompt.passages) - max(count - len(prompt.shots), 0)
        shorter = replace(prompt, shots=prompt.shots[count:], passages=prompt.passages[:passages])
        return shorter, encode(shorter) if count else tokens

    most = len(prompt.shots) + len(prompt.passages)
    count = bisect_left(range(most + 1), True, key=lambda count: len(without(count)[1]) + reserve <= window)
    if count > most:
        raise TooLongError(
            f"The prompt has {len(without(most)[1])} tokens and its answer needs {reserve} more, "
            f"but the model's window holds {window}."
        )
    return without(count)


def _join(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))
