"""The rows that trainers learn from, before tokenization."""

from dataclasses import dataclass

from harness import Message, Prompt

Completion = str | Message
"""An answer's text, or an assistant message where it has reasoning or tool calls."""


@dataclass(frozen=True, slots=True)
class Example:
    prompt: Prompt
    completion: Completion
    good: bool = True
    earlier: tuple["Example", ...] = ()
    """The assistant turns before it in a conversation, which `sft` learns too."""


@dataclass(frozen=True, slots=True)
class Pair:
    prompt: Prompt
    chosen: Completion
    rejected: Completion


@dataclass(frozen=True, slots=True)
class Document:
    text: str


def as_message(completion: Completion) -> Message:
    return Message("assistant", completion) if isinstance(completion, str) else completion
