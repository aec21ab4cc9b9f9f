"""A Python function as a model, such as the user's own RAG application."""

import asyncio
import inspect
import pkgutil
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any
from uuid import uuid4

from harness import Failure, Generate, InputError, Output, Passage, Profile, Prompt, Request, Result
from harness.errors import one_line
from harness.files import code_fingerprint

_TEXT_KEYS = ("answer", "text", "output", "response", "content", "result")
_PASSAGE_KEYS = ("passages", "contexts", "context", "documents", "source_documents", "retrieved_contexts")


class FunctionModel:
    """Your own Python function from prompt to reply, such as a RAG application: python:MODULE:FUNCTION."""

    supports = ("generate",)
    retrieves = True

    def __init__(self, name: str, *, function: Any = None, version: str = "", concurrency: int = 8) -> None:
        if concurrency < 1:
            raise InputError(f"The option concurrency is {concurrency}. Give 1 or more.")
        self._function: Callable[..., Any] = function or _imported(name)
        self._concurrency, self._version = concurrency, version
        try:
            self._parameters = dict(inspect.signature(self._function).parameters)
        except ValueError:  # Some built-in functions have no signature.
            self._parameters = {"prompt": inspect.Parameter("prompt", inspect.Parameter.POSITIONAL_ONLY)}
        if not self._parameters:
            raise InputError(f"The function {name} takes no argument. Make it take the prompt's text.")
        # A function may read files, indexes and services that no hash of its code covers. So its outputs
        # are reused only where the user names a version, and so vouches for those.
        code = code_fingerprint(self._function, state=True) if version else uuid4().hex
        self._identity = {"code": code, "version": version}

    def identity(self) -> Mapping[str, Any]:
        return self._identity

    def profile(self) -> Profile:
        return Profile({"version": self._version} if self._version else {})

    def check(self, requests: Sequence[Request]) -> None:
        if "tools" not in self._parameters and any(_prompt(request).tools for request in requests):
            raise InputError("The data has tools, and the function takes none. Give it a parameter `tools`.")

    def preview(self, requests: Sequence[Request]) -> Iterator[Result]:
        return (Output(prompt=_as_text(_prompt(request))) for request in requests)

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        """A sync function runs in this thread, one call at a time. An async one runs several at once."""
        waiting: dict[Future[Any], int] = {}
        with _event_loop() as loop:
            for position, request in enumerate(requests):
                try:
                    reply = self._call(_prompt(request))
                except Exception as error:
                    yield position, Failure(one_line(error))
                    continue
                if not inspect.isawaitable(reply):
                    yield position, _result(reply, request)
                    continue
                waiting[asyncio.run_coroutine_threadsafe(_awaited(reply), loop)] = position
                if len(waiting) >= self._concurrency:
                    yield _first_done(waiting, requests)
            while waiting:
                yield _first_done(waiting, requests)

    def _call(self, prompt: Prompt) -> Any:
        asked = prompt.as_messages() if next(iter(self._parameters)) == "messages" else _as_text(prompt)
        tools = self._parameters.get("tools")
        if tools and (prompt.tools or tools.default is tools.empty):
            return self._function(asked, tools=list(prompt.tools))
        return self._function(asked)


def _imported(name: str) -> Any:
    """As a web server finds its application: by import, with the working folder on the path."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name.replace(".py:", ":"))
    except Exception as error:
        raise InputError(
            f"python:{name} can't be imported ({one_line(error)}). Write python:MODULE:FUNCTION."
        ) from error
    if not callable(found):
        raise InputError(f"python:{name} is not a function. Write python:MODULE:FUNCTION.")
    return found


def _prompt(request: Request) -> Prompt:
    assert isinstance(request, Generate)
    return request.prompt


def _as_text(prompt: Prompt) -> str:
    """A lone question as a user would type it. Anything more needs the cues that tell its turns apart."""
    is_lone = not (prompt.shots or prompt.history or prompt.tool_turns or prompt.answer_start)
    if prompt.chat and is_lone:
        return "\n\n".join(filter(None, (prompt.system, prompt.user_turn())))
    return replace(prompt, tools=()).as_text()


_loops: list[asyncio.AbstractEventLoop] = []


@contextmanager
def _event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """One loop for the process, since an async client stays tied to the loop that first used it.

    It has its own thread, since a notebook's loop is already running in this one.
    """
    if not _loops:
        _loops.append(asyncio.new_event_loop())
        Thread(target=_loops[0].run_forever, daemon=True).start()
    try:
        yield _loops[0]
    except BaseException:
        for task in asyncio.all_tasks(_loops[0]):
            _loops[0].call_soon_threadsafe(task.cancel)
        raise


async def _awaited(reply: Awaitable[Any]) -> Any:
    return await reply


def _first_done(waiting: dict[Future[Any], int], requests: Sequence[Request]) -> tuple[int, Result]:
    done = next(as_completed(waiting))
    position = waiting.pop(done)
    error = done.exception()
    return position, Failure(one_line(error)) if error else _result(done.result(), requests[position])


def _result(reply: Any, request: Request) -> Result:
    """A function gives text, text with its passages as a pair or a dict, or a `harness.Output`."""
    if isinstance(reply, Failure):
        return reply
    sent = _as_text(_prompt(request))
    if isinstance(reply, Output):
        return replace(reply, prompt=reply.prompt or sent)
    text, retrieved = reply, ()
    if isinstance(reply, tuple) and len(reply) == 2:
        text, retrieved = reply
    elif isinstance(reply, Mapping):
        text, retrieved = _first_of(reply, _TEXT_KEYS), _first_of(reply, _PASSAGE_KEYS) or ()
    if not isinstance(text, str):
        return Failure(f"The function returned {reply!r:.80}. Return text, or a pair of text and passages.")
    listed = retrieved if isinstance(retrieved, list | tuple) else [retrieved]
    passages = tuple(filter(None, map(_passage, listed)))
    if len(passages) < len(listed):
        return Failure(f"The function's passages are {retrieved!r:.80}. Give strings or harness.Passage.")
    return Output(text, "stop", prompt=sent, passages=passages)


def _first_of(values: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((values[key] for key in keys if key in values), None)


def _passage(found: Any) -> Passage | None:
    """From text, a dict or a library's document, such as LangChain's."""
    if isinstance(found, Passage):
        return found
    if isinstance(found, str):
        return Passage("", found)
    parts = found if isinstance(found, Mapping) else getattr(found, "__dict__", {})
    text = _first_of(parts, ("text", "page_content", "content"))
    metadata = parts.get("metadata")
    source = parts.get("source") or (metadata.get("source", "") if isinstance(metadata, Mapping) else "")
    return Passage(str(source), text) if isinstance(text, str) else None
