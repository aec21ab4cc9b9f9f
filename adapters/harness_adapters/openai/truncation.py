"""Fits prompts to a context length that only the server knows, and detects silent truncation."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from harness import Output, Prompt, TooLongError, fit
from harness_adapters.openai.connection import Post
from harness_adapters.openai.cost import estimate_input
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.parameters import Body
from harness_adapters.openai.responses import ApiResponse

_SHORTEST_CONTEXT = 500
_PREFIX = "One, two, three.\n"
_PROBE_TOKENS = 16


async def fit_to_context(prompt: Prompt, ask: Callable[[Prompt], Awaitable[Output]]) -> Output:
    """Ask, and drop one more shot or passage each time that the server finds the prompt too long."""
    kept = prompt
    while True:
        try:
            output = await ask(kept)
        except RequestError as error:
            if error.cause is not Cause.TOO_LONG:
                raise
            try:
                kept, _ = fit(kept, Prompt.as_text, len(kept.as_text()), 1)
            except TooLongError:
                raise error from None
        else:
            return replace(
                output,
                shots_dropped=len(prompt.shots) - len(kept.shots),
                passages_dropped=len(prompt.passages) - len(kept.passages),
            )


def split_point(text: str) -> int:
    """Where to halve a text: before a space near its middle, if there is one."""
    middle = len(text) // 2
    return max(text.rfind(" ", middle - middle // 4, middle), 0) or middle


@dataclass
class TruncationDetector:
    """Detects a server that truncates a long prompt and says nothing, as Ollama does.

    Such a server drops the earliest messages, or tokens near the start. So a prefix leaves its token count
    unchanged if the prompt was truncated, and changes it otherwise. Until one prompt is found truncated,
    only those that are longer than all found whole are checked.
    """

    trusted: bool
    _truncates: bool = False
    _most_estimated: int = 0
    _most_counted: int = 0
    _lowest_ratio: float = math.inf
    """Of the server's token count to our estimate. Truncation lowers it."""
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def post(self, post: Post, path: str, body: Body) -> ApiResponse:
        """Raises for a truncated prompt as if the server had refused it."""
        response = await post(path, body)
        # Embeddings and echoed prompts have checks of their own.
        if "input" in body or "echo" in body or not (count := response.tokens_in):
            return response
        estimate = estimate_input(body)
        if self._needs_check(estimate, count):
            # One check often settles the question for all the requests that wait here.
            async with self._lock:
                if self._needs_check(estimate, count):
                    await self._check(post, path, body, estimate, count)
        return response

    def _needs_check(self, estimate: int, count: int) -> bool:
        # A count far above the estimate comes from a system prompt that the server adds.
        if self.trusted or max(estimate, min(count, 5 * estimate)) < _SHORTEST_CONTEXT:
            return False
        longer = estimate > self._most_estimated or count > self._most_counted
        return self._truncates or longer or count < self._lowest_ratio * estimate

    async def _check(self, post: Post, path: str, body: Body, estimate: int, count: int) -> None:
        if await _count_tokens(post, path, _with_prefix(body)) != count:
            self._most_estimated = max(self._most_estimated, estimate)
            self._most_counted = max(self._most_counted, count)
            self._lowest_ratio = min(self._lowest_ratio, count / estimate)
        elif self._truncates or await _count_tokens(post, path, _trivial(body)) != count:
            self._truncates = True
            raise RequestError(
                Cause.TOO_LONG,
                f"The server cut a prompt of about {estimate:,} tokens to {count:,} without saying so. "
                "Raise its context length, which in Ollama is OLLAMA_CONTEXT_LENGTH.",
            )
        else:  # It reports the same count for every prompt, which shows nothing.
            self.trusted = True


async def _count_tokens(post: Post, path: str, body: Body) -> int | None:
    try:
        response = await post(path, body | {"max_tokens": min(body["max_tokens"], _PROBE_TOKENS)})
    except RequestError as error:
        if error.cause not in (Cause.TOO_LONG, Cause.OUT_OF_TOKENS, Cause.FILTERED):
            raise
        return None
    return response.tokens_in


def _with_prefix(body: Body) -> Body:
    if "prompt" in body:
        return body | {"prompt": _PREFIX + body["prompt"]}
    # A system message is never dropped, so a prefix there would always add to the count.
    messages = [dict(each) for each in body["messages"]]
    first = next((each for each in messages if each["role"] != "system"), messages[0])
    first["content"] = _PREFIX + (first["content"] or "")
    return body | {"messages": messages}


def _trivial(body: Body) -> Body:
    return body | (
        {"prompt": "Hi"} if "prompt" in body else {"messages": [{"role": "user", "content": "Hi"}]}
    )
