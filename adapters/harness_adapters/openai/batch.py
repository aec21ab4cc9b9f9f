"""Works through many requests at once, and hands each result to a caller that is not asynchronous."""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

from harness import Decoding, Embed, Failure, Generate, HaltError, InputError, Prompt, Request, Result
from harness_adapters.openai.address import OPENAI
from harness_adapters.openai.connection import Connection, Post, Service
from harness_adapters.openai.cuts import CutWatch
from harness_adapters.openai.faults import Cause, RequestError

Answerer = Callable[[Post, Request], Awaitable[Result]]

_SUSPICIOUS = 8
"""After so many failures in a row, a trivial request tells bad items from a bad server."""


def answer_all(
    service: Service, answer: Answerer, requests: Sequence[Request]
) -> Iterator[tuple[int, Result]]:
    """Each position and result as it comes. An error that stops all is raised after the last reply."""
    from harness_adapters.openai.client import connect

    results: queue.SimpleQueue[tuple[int, Result] | None] = queue.SimpleQueue()

    async def work() -> None:
        async with connect(service) as connection:
            await _Batch(connection, answer, requests, results.put).run()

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


class _Batch:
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
        self._cuts = CutWatch(trusted=connection.service.address.shown == OPENAI)
        # There are more workers than places, as a refused request waits without one.
        count = min(len(requests), 2 * connection.service.concurrency + 16)
        self._workers = [asyncio.create_task(self._work()) for _ in range(count)]

    async def run(self) -> None:
        await asyncio.gather(*self._workers, return_exceptions=True)
        if isinstance(error := self._connection.stopped, HaltError | InputError):
            raise error from None
        if error:  # Another library's words may hold the URL.
            raise HaltError(self._connection.service.address.message(f"{type(error).__name__}: {error}"))

    async def _work(self) -> None:
        connection = self._connection
        try:
            for position, request in self._left:
                post = partial(self._cuts.post, partial(connection.post, position))
                try:
                    result = await self._answer(post, request)
                    self._failures = 0
                except RequestError as error:
                    result = Failure(str(error))
                    self._failures += 1
                self._emit((position, result))
                self._unfinished -= 1
                if self._unfinished and self._failures == min(
                    _SUSPICIOUS, connection.service.concurrency + 1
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
            raise self._connection.dead(error) from None
        self._failures = 0
