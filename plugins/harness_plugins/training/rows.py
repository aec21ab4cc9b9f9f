"""What the trainers learn from, before it becomes tokens."""

from dataclasses import dataclass

from harness import Prompt

Turn = tuple[str, str]
"""A role and what it says."""


@dataclass(frozen=True, slots=True)
class Conversation(Prompt):
    """A prompt given as chat messages. Its other fields hold the same for a model with no chat template."""

    turns: tuple[Turn, ...] = ()

    def as_messages(self) -> list[dict[str, str]]:
        return [{"role": role, "content": content} for role, content in self.turns]


@dataclass(frozen=True, slots=True)
class Example:
    prompt: Prompt
    completion: str
    good: bool = True
    earlier: tuple["Example", ...] = ()
    """The answers before it in a conversation, which `sft` learns too."""


@dataclass(frozen=True, slots=True)
class Pair:
    prompt: Prompt
    chosen: str
    rejected: str


@dataclass(frozen=True, slots=True)
class Document:
    text: str
