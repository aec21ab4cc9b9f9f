"""Translates generation to and from Ollama's own API.

Its OpenAI-compatible API has no field for the repetition penalty or `top_k`, so the model's defaults apply
there, and it puts the chat template around a completion's prompt.
"""

import json
from contextlib import suppress
from typing import Any

import msgspec

from harness_adapters.openai.parameters import Body
from harness_adapters.openai.responses import (
    ApiResponse,
    ChoiceLogprobs,
    ChoiceMessage,
    CompletionChoice,
    CompletionUsage,
    MessageToolCall,
    TokenCount,
    TokenLogprob,
    check_response,
)


class OllamaMessage(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[MessageToolCall] | None = None


class OllamaResponse(msgspec.Struct):
    """Chat fills `message`, and completions `response` and `thinking`."""

    done: bool
    done_reason: str | None = None
    model: str | None = None
    message: OllamaMessage = msgspec.field(default_factory=OllamaMessage)
    response: str | None = None
    thinking: str | None = None
    logprobs: list[TokenLogprob] | None = None
    prompt_eval_count: TokenCount | None = None
    eval_count: TokenCount | None = None


def url(base_url: str, body: Body) -> str:
    return f"{base_url.removesuffix('/v1')}/api/{'chat' if 'messages' in body else 'generate'}"


def request(body: Body) -> Body:
    """Other fields become its `options`, so `extra` can set `num_ctx`. It ignores those that it lacks."""
    options = dict(body)
    sent: Body = {"model": options.pop("model"), "stream": False, "options": options}
    sent |= {name: options.pop(name) for name in ("tools", "top_logprobs") if name in options}
    options["num_predict"] = options.pop("max_tokens", None) or options.pop("max_completion_tokens")
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    if "messages" in options:
        sent["messages"] = _messages(options.pop("messages"))
        sent["logprobs"] = bool(options.pop("logprobs", False))
    else:
        count = options.pop("logprobs", 0)
        sent |= {"prompt": options.pop("prompt"), "raw": True, "logprobs": bool(count), "top_logprobs": count}
    match body:
        case {"reasoning": {"effort": effort}} | {"reasoning_effort": effort}:
            sent["think"] = False if effort == "none" else effort
    match body.get("response_format"):
        case {"type": "json_schema", "json_schema": {"schema": schema}}:
            sent["format"] = schema
        case {"type": "json_object"}:
            sent["format"] = "json"
    return sent


def parse_response(content: bytes) -> ApiResponse:
    found = msgspec.json.decode(content, type=OllamaResponse)
    message = found.message
    choice = CompletionChoice(
        ChoiceMessage(
            message.content, reasoning=message.thinking or found.thinking, tool_calls=message.tool_calls
        ),
        found.response,
        # Older versions cut off a reply that keeps repeating one token, and leave it not done.
        found.done_reason if found.done or not (message.content or found.response) else "length",
        ChoiceLogprobs(found.logprobs),
    )
    usage = CompletionUsage(found.prompt_eval_count, found.eval_count)
    return check_response(ApiResponse([choice], usage=usage, model=found.model))


def _messages(messages: list[Body]) -> list[Body]:
    """A call's arguments are an object, and a tool's result names its tool."""
    converted, tools = [], dict[str, str]()
    for message in messages:
        sent: Body = {key: message[key] for key in ("role", "content", "tool_call_id") if key in message}
        if reasoning := message.get("reasoning_content"):
            sent["thinking"] = reasoning
        if calls := message.get("tool_calls"):
            sent["tool_calls"] = [
                {"id": call["id"], "function": _function(**call["function"])} for call in calls
            ]
            tools |= {call["id"]: call["function"]["name"] for call in calls}
        if message["role"] == "tool":
            sent["tool_name"] = tools.get(message["tool_call_id"], "")
        converted.append(sent)
    return converted


def _function(name: str, arguments: Any) -> Body:
    with suppress(ValueError):  # Ollama refuses any other text, and the item fails with its message.
        arguments = json.loads(arguments)
    return {"name": name, "arguments": arguments}
