"""The fields that we read of a chat, completions or embeddings response, with each provider's variations."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness import InputError, ToolCall
from harness.store import UNREADABLE
from harness.tables import check_depth

# DeepSeek's "insufficient_system_resource" and "aborted", vLLM's "abort", and OpenRouter's "error".
_INTERRUPTED = re.compile(r"error|abort|insufficient|malformed", re.IGNORECASE)
_OUT_OF_TOKENS = ("length", "model_length", "max_tokens")
_FLOAT32_MAX = 3.5e38

# These bounds also refuse NaN. Rounding can leave a log-probability just above 0.
Logprob = Annotated[float, Meta(le=0.01)]
Float32 = Annotated[float, Meta(ge=-_FLOAT32_MAX, le=_FLOAT32_MAX)]
FiniteLogprob = Annotated[float, Meta(ge=-_FLOAT32_MAX, le=0.01)]
TokenCount = Annotated[int, Meta(ge=0, le=2**40)]


class TopLogprob(Struct):
    token: str
    logprob: Logprob | None = None


class TokenLogprob(Struct):
    token: str
    top_logprobs: list[TopLogprob] | None = None


class ChoiceLogprobs(Struct):
    """Chat fills `content` and completions the other lists, but llama.cpp fills `content` for both."""

    content: list[TokenLogprob] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[FiniteLogprob | None] | None = None
    top_logprobs: list[dict[str, Logprob] | None] | None = None

    def positions(self) -> list[TokenLogprob]:
        return self.content or [
            TokenLogprob(token, [TopLogprob(*each) for each in (top or {}).items()])
            for token, top in zip(self.tokens or (), self.top_logprobs or (), strict=False)
        ]


class TextPart(Struct):
    text: str | None = None


class ContentPart(Struct):
    """Mistral nests its reasoning under `thinking`, and Databricks under `summary`."""

    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    thinking: str | list[TextPart] | None = None
    summary: str | list[TextPart] | None = None

    @property
    def is_reasoning(self) -> bool:
        return "think" in self.type or "reason" in self.type

    def all_text(self) -> str:
        nested = self.thinking or self.summary or self.text or ""
        return nested if isinstance(nested, str) else "".join(part.text or "" for part in nested)


class CalledFunction(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None


class MessageToolCall(Struct):
    function: CalledFunction
    id: str | None = None

    def parsed(self) -> ToolCall:
        arguments: Any = self.function.arguments or {}
        if isinstance(arguments, str):
            # A model may write anything here, and its text is then kept.
            with suppress(*UNREADABLE, InputError):
                check_depth(decoded := msgspec.json.decode(arguments, type=dict[str, Any]), "")
                arguments = decoded
        return ToolCall(self.function.name, arguments, self.id or "")


class ChoiceMessage(Struct):
    content: str | list[ContentPart] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[MessageToolCall] | None = None


class CompletionChoice(Struct):
    message: ChoiceMessage = msgspec.field(default_factory=ChoiceMessage)
    text: str | None = None
    finish_reason: str | None = None
    logprobs: ChoiceLogprobs | None = None
    stop_reason: Any = msgspec.UNSET
    """Only vLLM has this field."""

    @property
    def content(self) -> str | None:
        """The generated text, without any reasoning that the server has set apart."""
        content = self.message.content
        if isinstance(content, list):
            return "".join(part.all_text() for part in content if not part.is_reasoning)
        return self.text if content is None else content

    @property
    def reasoning(self) -> str:
        in_parts = "".join(part.all_text() for part in self._parts if part.is_reasoning)
        return self.message.reasoning or self.message.reasoning_content or in_parts

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(call.parsed() for call in self.message.tool_calls or ())

    @property
    def refused(self) -> bool:
        # Gemini adds the cause, as in "content_filter: RECITATION".
        filtered = (self.finish_reason or "").startswith(("content_filter", "refusal"))
        return filtered or bool(self.message.refusal) or any(part.refusal for part in self._parts)

    @property
    def out_of_tokens(self) -> bool:
        return self.finish_reason in _OUT_OF_TOKENS

    @property
    def problem(self) -> str:
        """Why this is the server's failure and not the model's reply, or nothing."""
        if self.refused or self.out_of_tokens:
            return ""
        if _INTERRUPTED.search(self.finish_reason or ""):
            return f'Generation was interrupted, with the finish reason "{self.finish_reason}".'
        if (self.content or "").strip() or self.message.tool_calls:
            return ""
        if self.finish_reason == "tool_calls":
            return "The reply ends with tool calls, but holds none."
        if not self.finish_reason:
            return "The reply is empty and has no finish reason."
        return "The reply has no content." if self.content is None and not self.reasoning else ""

    @property
    def _parts(self) -> list[ContentPart]:
        return self.message.content if isinstance(self.message.content, list) else []


class EmbeddingData(Struct):
    embedding: list[Float32]


class CompletionTokensDetails(Struct):
    reasoning_tokens: TokenCount | None = None


class CompletionUsage(Struct):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    total_tokens: TokenCount | None = None
    completion_tokens_details: CompletionTokensDetails | None = None


class ApiResponse(Struct):
    choices: list[CompletionChoice] | None = None
    data: list[EmbeddingData] | None = None
    usage: CompletionUsage | None = None
    model: str | None = None
    system_fingerprint: str | None = None
    error: object = None
    timings: object = None
    """Only llama.cpp has this field."""

    @property
    def choice(self) -> CompletionChoice:
        assert self.choices
        return self.choices[0]

    @property
    def tokens_in(self) -> int | None:
        return self.usage.prompt_tokens if self.usage else None

    @property
    def tokens_out(self) -> int | None:
        """With the reasoning, which Gemini counts only in the total."""
        if self.data and not self.choices:
            return 0
        usage = self.usage or CompletionUsage()
        if usage.total_tokens and usage.prompt_tokens is not None:
            return max(usage.total_tokens - usage.prompt_tokens, usage.completion_tokens or 0)
        return usage.completion_tokens

    @property
    def counts_reasoning(self) -> bool:
        """Whether the token counts show reasoning, whose text OpenAI and Gemini withhold."""
        usage = self.usage or CompletionUsage()
        details = usage.completion_tokens_details or CompletionTokensDetails()
        return bool(details.reasoning_tokens) or (self.tokens_out or 0) > (usage.completion_tokens or 0)

    @property
    def software(self) -> Literal["vllm", "llama.cpp", "ollama", ""]:
        """The server's software, where it has sampling defaults of its own."""
        fingerprint = self.system_fingerprint or ""
        if fingerprint == "fp_ollama":
            return "ollama"
        if fingerprint.startswith("vllm") or (self.choices and self.choice.stop_reason is not msgspec.UNSET):
            return "vllm"
        return "llama.cpp" if self.timings else ""


def parse_response(content: bytes, embedding: bool) -> ApiResponse:
    return check_response(msgspec.json.decode(content, type=ApiResponse, strict=False), embedding)


def check_response(response: ApiResponse, embedding: bool = False) -> ApiResponse:
    """Raises `msgspec.ValidationError` for a body that holds no result, although its status was a success."""
    if response.error:
        raise msgspec.ValidationError("it reports an error")
    if embedding:
        if not (response.data and any(response.data[0].embedding)):
            raise msgspec.ValidationError("it has no embedding")
        return response
    if not response.choices:
        raise msgspec.ValidationError("it has no choices")
    try:
        check_depth([call.function.arguments for call in response.choice.message.tool_calls or ()], "")
    except InputError:
        raise msgspec.ValidationError("a tool call is nested too deeply") from None
    return response
