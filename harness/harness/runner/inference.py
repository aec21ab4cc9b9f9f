"""Calls a model, and holds every backend's results to the same rules."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from harness.errors import InputError, one_line
from harness.models import Checks, HaltError, Loads, Model
from harness.replies import split_reasoning
from harness.requests import Failure, Generate, Logprobs, Output, Request, Result
from harness.store.jsonfiles import UNSTORABLE, as_read_back

log = logging.getLogger(__name__)


def infer(
    model: Model, requests: Sequence[Request], name: str, on_loaded: Callable[[], None] = lambda: None
) -> Iterator[tuple[int, Result]]:
    """Each request's position and result, exactly once, as it finishes. Nothing is cached.

    If the model stops or crashes, the requests that it has left fail.
    """
    pending = set(range(len(requests)))
    reason = "The model gave no result for this item."
    try:
        check_requests(model, requests)
        with _crash_as_halt():
            if isinstance(model, Loads):
                model.load()
            on_loaded()
            for position, result in model.answer(requests):
                if not 0 <= position < len(requests):
                    raise HaltError(
                        f"The model backend answered request {position} of {len(requests)}. Count from 0."
                    )
                if position in pending:
                    checked = _validated(requests[position], result)
                    pending.remove(position)
                    yield position, checked
    except HaltError as halt:
        reason = str(halt)
        log.warning("%s stopped: %s", name, halt)
    yield from ((position, Failure(reason)) for position in sorted(pending))


def check_requests(model: Model, requests: Sequence[Request]) -> None:
    """Raise `InputError` for requests that the model could never answer."""
    if requests and isinstance(model, Checks):
        with _crash_as_halt():
            model.check(requests)


@contextmanager
def _crash_as_halt() -> Iterator[None]:
    try:
        yield
    except (InputError, HaltError):
        raise
    except Exception as error:
        log.debug("The model backend raised", exc_info=True)
        raise HaltError(one_line(error)) from error


def _validated(request: Request, result: Result) -> Result:
    if isinstance(result, Failure):
        return Failure(_encodable(str(result.error)) or "The model gave no reason.")
    if not isinstance(result, Output):
        return Failure(f"The model backend gave a {type(result).__name__}, not a harness.Output.")
    numbers = (*result.logprobs, *result.vector, *result.labels.values())
    if numbers and not all(number is None or math.isfinite(number) for number in numbers):
        return Failure("The model gave a number that is not finite. Try --dtype float32.")
    if isinstance(request, Logprobs) and len(result.logprobs) != len(request.continuations):
        return Failure(
            f"The model scored {len(result.logprobs)} of {len(request.continuations)} continuations."
        )
    if isinstance(request, Generate):
        if not isinstance(result.text, str):
            return Failure(f"The model backend gave a {type(result.text).__name__} as the answer's text.")
        result = _split(request, result)
    try:
        result = as_read_back(result, Output)
    except UNSTORABLE as error:
        return Failure(f"The model backend gave an output that can't be stored: {error}.")
    if not result.prompt and isinstance(request, (Generate, Logprobs)):
        # This copy is our own, and `replace` would take as long as all the checks.
        object.__setattr__(result, "prompt", request.prompt.as_text())
    return result


def _split(request: Generate, output: Output) -> Output:
    """The output with any reasoning moved out of its text, and the text cut at its stop."""
    reasoning, answer = split_reasoning(_encodable(output.text))
    text, stopped = request.decoding.cut(answer)
    reasoning = "\n\n".join(filter(None, (_encodable(output.reasoning), reasoning)))
    if (text, reasoning) == (output.text, output.reasoning):
        return output
    return replace(output, text=text, reasoning=reasoning, finish="stop" if stopped else output.finish)


def _encodable(text: str) -> str:
    """Half of a surrogate pair, which JSON allows, can't be written as UTF-8."""
    return text.encode(errors="replace").decode()
