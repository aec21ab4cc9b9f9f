"""The parts of a server's reply that are read, for chat, completions and embeddings alike."""

import msgspec
from msgspec import Struct

from harness.store import UNREADABLE


class Candidate(Struct):
    token: str
    logprob: float | None = None


class Position(Struct):
    token: str
    top_logprobs: list[Candidate] | None = None


class TokenScores(Struct):
    """Chat fills `content` and completions the other lists, but llama.cpp fills `content` for both."""

    content: list[Position] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float] | None] | None = None

    def positions(self) -> list[Position]:
        return self.content or [
            Position(token, [Candidate(*each) for each in (top or {}).items()])
            for token, top in zip(self.tokens or (), self.top_logprobs or (), strict=False)
        ]


class Part(Struct):
    text: str = ""


class Message(Struct):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class Choice(Struct):
    message: Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: TokenScores | None = None

    @property
    def written(self) -> str | None:
        content = self.message.content if self.message else self.text
        return "".join(part.text for part in content) if isinstance(content, list) else content

    @property
    def reasoning(self) -> str:
        """What a server has taken out of the text as reasoning."""
        return (self.message and (self.message.reasoning or self.message.reasoning_content)) or ""

    @property
    def refused(self) -> bool:
        return self.finish_reason == "content_filter" or bool(self.message and self.message.refusal)


class Embedding(Struct):
    embedding: list[float]


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Reply(Struct):
    choices: list[Choice] | None = None
    data: list[Embedding] | None = None
    usage: Usage | None = None
    error: object = None

    @property
    def choice(self) -> Choice:
        assert self.choices
        return self.choices[0]

    @property
    def tokens_in(self) -> int | None:
        return self.usage.prompt_tokens if self.usage else None

    @property
    def tokens_out(self) -> int | None:
        return 0 if self.data else self.usage.completion_tokens if self.usage else None


def read_reply(content: bytes, path: str) -> Reply | None:
    """The reply, or None for a body that is no answer although its status says so."""
    try:
        reply = msgspec.json.decode(content, type=Reply, strict=False)
    except UNREADABLE:
        return None
    if reply.error:
        return None
    if path == "embeddings":
        return reply if reply.data and any(reply.data[0].embedding) else None
    if not reply.choices or (choice := reply.choice).finish_reason in ("error", "abort"):
        return None
    has_cause = choice.refused or choice.reasoning or choice.finish_reason in ("length", "tool_calls")
    return reply if choice.written is not None or has_cause else None
