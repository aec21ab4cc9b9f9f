"""Runs many requests concurrently, and yields the results to a synchronous caller."""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

from harness import Decoding, Embed, Failure, Generate, HaltError, InputError, Prompt, Request, Result
from harness_adapters.openai.connection import Connection, Post, ServerState
from harness_adapters.openai.endpoint import OPENAI
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.truncation import TruncationDetector

Answerer = Callable[[Post, Request], Awaitable[Result]]

_FAILURES_BEFORE_PROBE = 8
"""After so many failures in a row, a trivial request tells bad items from a bad server."""


def answer_all(
    server: ServerState, answer: Answerer, requests: Sequence[Request]
) -> Iterator[tuple[int, Result]]:
    """Each position and result as it comes. A fatal error is raised after the last response."""
    from harness_adapters.openai.client import connect

    results: queue.SimpleQueue[tuple[int, Result] | None] = queue.SimpleQueue()

    async def work() -> None:
        async with connect(server) as connection:
            await _WorkerPool(connection, answer, requests, results.put).run()

    # The loop has its own thread, as a notebook's thread runs one already.
    loop = asyncio.new_event_loop()
    task = loop.create_task(work())
    task.add_done_callback(lambda _: results.put(None))
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])], daemon=True)
    thread.start()
    try:
        yield from iter(results.get, None)
        task.result()
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


class _WorkerPool:
    def __init__(
        self,
        connection: Connection,
        answer: Answerer,
        requests: Sequence[Request],
        emit: Callable[[tuple[int, Result]], None],
    ) -> None:
        self._connection, self._answer, self._emit = connection, answer, emit
        self._left, self._unfinished = enumerate(requests), len(requests)
        self._failures = 0
        # OpenAI itself refuses what is too long, so checks there would only cost money.
        self._truncation = TruncationDetector(trusted=connection.server.endpoint.shown == OPENAI)
        # There are more workers than slots, as a rate-limited request waits without one.
        count = min(len(requests), 2 * connection.server.concurrency + 16)
        self._workers = [asyncio.create_task(self._work()) for _ in range(count)]

    async def run(self) -> None:
        await asyncio.gather(*self._workers, return_exceptions=True)
        if isinstance(error := self._connection.stopped, HaltError | InputError):
            raise error from None
        if error:  # Another library's message may hold the URL.
            raise HaltError(
                self._connection.server.endpoint.redact_message(f"{type(error).__name__}: {error}")
            )

    async def _work(self) -> None:
        connection = self._connection
        try:
            for position, request in self._left:
                post = partial(self._truncation.post, partial(connection.post, position))
                try:
                    result = await self._answer(post, request)
                    self._failures = 0
                except RequestError as error:
                    result = Failure(str(error))
                    self._failures += 1
                self._emit((position, result))
                self._unfinished -= 1
                if self._unfinished and self._failures == min(
                    _FAILURES_BEFORE_PROBE, connection.server.concurrency + 1
                ):
                    await self._check_server(request)
        except Exception as error:
            connection.stopped = connection.stopped or error
            for worker in self._workers:
                if worker not in connection.in_flight:
                    worker.cancel()

    async def _check_server(self, failed: Request) -> None:
        decoding = failed.decoding if isinstance(failed, Generate) else Decoding(max_tokens=1)
        trivial = (
            Embed("", "Hello") if isinstance(failed, Embed) else Generate("", Prompt("Say hi."), decoding)
        )
        try:
            await self._answer(partial(self._connection.post, -1), trivial)
        except RequestError as error:
            if error.cause is Cause.TOO_LONG:
                raise InputError(f"No answer of that length fits. Lower -T max_tokens. {error}") from None
            if error.cause is Cause.REJECTED:
                raise InputError(f"Even a trivial request is refused. Check the options. {error}") from None
            raise self._connection.server_down(error) from None
        self._failures = 0
