"""Sends one request in its turn, within the limit, with bounded retries."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from harness import HaltError, InputError
from harness_adapters.openai.address import Address
from harness_adapters.openai.faults import Cause, RequestError
from harness_adapters.openai.pacing import Pace
from harness_adapters.openai.parameters import Body, Parameters
from harness_adapters.openai.replies import Reply
from harness_adapters.openai.spending import Allowance

Post = Callable[[str, Body], Awaitable[Reply]]
"""Sends a body to a path, and raises `RequestError` once trying again is no use."""

_TRIES = {Cause.BUSY: 10, Cause.PASSING: 4, Cause.UNREACHABLE: 4, Cause.SILENT: 2}
_LONGEST_WAIT = 300.0
# With waits that double, eight pauses outlast a limit by the minute.
_PAUSES = {429: 8}
_OTHER_PAUSES = 5


@dataclass(frozen=True)
class Service:
    """What outlasts a connection."""

    name: str
    address: Address
    parameters: Parameters
    allowance: Allowance | None
    concurrency: int
    timeout: float | None


class Connection:
    def __init__(self, service: Service, send: Post) -> None:
        self.service = service
        self.pace = Pace(service.concurrency)
        self.in_flight: set[asyncio.Task[Any] | None] = set()
        """The tasks that wait for a reply, which is paid for whether it is read or not."""
        self.stopped: Exception | None = None
        self._send = send
        self._replies = 0

    async def post(self, rank: int, path: str, body: Body) -> Reply:
        tries = dict.fromkeys(_TRIES, 0)
        replies_at_start = self._replies
        await self._enter(rank)
        while True:
            sent, replies_before = self.service.parameters.adapt(body), self._replies
            try:
                reply = await self._paid(path, body, sent)
            except RequestError as error:
                cause = error.cause
                if cause is Cause.REJECTED and self.service.parameters.learn(body, sent, error.words):
                    continue
                self._stop_if_hopeless(error)
                # While nothing gets through, the pauses of all are counted in place of each one's tries.
                counts = cause is not Cause.BUSY or self.pace.refused(error.retry_after or 0.25)
                tries[cause] = count = tries.get(cause, 0) + counts
                if count >= _TRIES.get(cause, 1) or (
                    cause is Cause.SILENT and self._replies == replies_before
                ):
                    if cause is Cause.UNREACHABLE and self._replies == replies_at_start:
                        raise self.dead(error) from None
                    if cause is not Cause.BUSY:
                        self.pace.leave()
                    raise
                # A request that failed keeps its place as it waits, which spares a server in trouble.
                await asyncio.sleep(backoff(count, error.retry_after))
                if cause is Cause.BUSY:
                    await self._enter(rank)
            else:
                self.pace.leave()
                return reply

    def dead(self, error: RequestError) -> HaltError:
        return HaltError(
            f"{self.service.address.shown} does not answer. {error} Run the command again to go on."
        )

    async def _enter(self, rank: int) -> None:
        if self.stopped:
            raise self.stopped
        await self.pace.enter(rank)

    def _stop_if_hopeless(self, error: RequestError) -> None:
        """Raise for an error that every other request would meet too."""
        name, address = self.service.name, self.service.address
        advice = {
            Cause.KEY: f"{address.shown} refused the key. Set {address.key_env} to a valid one.",
            Cause.NO_MODEL: f'{address.shown} does not serve "{name}" for this kind of request. '
            "Check the name, and the base URL, which usually ends in /v1.",
            Cause.NOT_CHAT: f'"{name}" is no chat model. Add -M api=completions.',
            Cause.BUDGET_TOO_LARGE: f'"{name}" can\'t write that much. Lower -T max_tokens.',
        }.get(Cause.KEY if error.status == 403 and not self._replies else error.cause)
        if advice:
            raise (HaltError if self._replies else InputError)(f"{advice} {error}") from None
        if error.cause is Cause.QUOTA:
            raise HaltError(f"The account's credit is used up. {error}") from None
        if (error.retry_after or 0) > _LONGEST_WAIT:
            raise HaltError(
                f"Run the command again in {error.retry_after:.0f} s, as asked. {error}"
            ) from None
        if error.cause is Cause.BUSY and self.pace.idle_pauses() >= _PAUSES.get(error.status, _OTHER_PAUSES):
            raise self.dead(error) from None

    async def _paid(self, path: str, body: Body, sent: Body) -> Reply:
        allowance = self.service.allowance
        amount = await allowance.set_aside(body) if allowance else 0.0
        reply, billed = None, False
        self.in_flight.add(asyncio.current_task())
        try:
            if self.stopped:
                raise self.stopped
            reply, billed = await self._timed(path, sent, body.get("max_tokens", 0)), True
        except RequestError as error:
            billed = error.cause is Cause.SILENT
            if self.stopped:
                raise self.stopped from None
            raise
        finally:
            self.in_flight.discard(asyncio.current_task())
            if allowance:
                allowance.settle(amount, reply, billed)
        return reply

    async def _timed(self, path: str, sent: Body, max_tokens: int) -> Reply:
        clock = asyncio.get_running_loop().time
        start = clock()
        sending = asyncio.ensure_future(self._send(path, {"model": self.service.name, **sent}))
        try:
            while not sending.done():
                if (left := start + self._patience(max_tokens) - clock()) <= 0:
                    words = f"No reply came in {clock() - start:.0f} s. For a slow server, raise -M timeout."
                    raise RequestError(Cause.SILENT, words)
                await asyncio.wait([sending], timeout=min(left, 5.0))
        finally:
            sending.cancel()
        reply = sending.result()
        self._replies += 1
        self.pace.replied(clock() - start)
        return reply

    def _patience(self, max_tokens: int) -> float:
        """A hang is told from slow work by how long this server's replies have taken."""
        usual = max(15.0, 10 * self.pace.slowest) if self._replies else 120.0
        return self.service.timeout or max(usual, max_tokens / 15)


def backoff(tries: int, asked: float | None) -> float:
    """The seconds before another try. A server that names them is taken at its word three times."""
    doubled = 0.25 * 2.0 ** min(tries if asked is None else tries - 3, 5) * random.uniform(0.75, 1)
    return doubled if asked is None else asked + doubled * (tries > 3)
