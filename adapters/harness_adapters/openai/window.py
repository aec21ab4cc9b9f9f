"""Fits a prompt or a text to a window whose size only the server knows."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from harness import Output, Prompt, TooLongError, fit
from harness_adapters.openai.faults import Cause, RequestError


async def within_window(prompt: Prompt, ask: Callable[[Prompt], Awaitable[Output]]) -> Output:
    """Ask, and drop one more shot or passage each time that the server finds the prompt too long."""
    kept = prompt
    while True:
        try:
            output = await ask(kept)
        except RequestError as error:
            if error.cause is not Cause.TOO_LONG:
                raise
            try:
                kept, _ = fit(kept, Prompt.as_text, window=len(kept.as_text()), reserve=1)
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
