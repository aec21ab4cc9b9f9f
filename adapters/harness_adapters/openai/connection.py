"""Sends one request: waits for the rate limiter, reserves its cost, and retries a bounded number of times."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from harness import HaltError, InputError
from harness_adapters.openai.cost import SpendingLimit
from harness_adapters.openai.endpoint import Endpoint
from harness_adapters.openai.errors import Cause, RequestError
from harness_adapters.openai.parameters import Body, RequestParameters
from harness_adapters.openai.rate_limit import RateLimiter
from harness_adapters.openai.responses import ApiResponse

Post = Callable[[str, Body], Awaitable[ApiResponse]]
"""Sends a body to a path, and raises `RequestError` once the retries are used up."""

_TRIES = {Cause.RATE_LIMITED: 10, Cause.TRANSIENT: 4, Cause.UNREACHABLE: 4, Cause.TIMEOUT: 2}
_LONGEST_WAIT = 300.0
# With exponential backoff, eight pauses last longer than a per-minute rate limit.
_PAUSES = {429: 8}
_OTHER_PAUSES = 5


@dataclass
class ServerState:
    """A model's options, and what is learnt about its server. It is kept from one connection to the next."""

    name: str
    endpoint: Endpoint
    parameters: RequestParameters
    spending: SpendingLimit | None
    concurrency: int
    timeout: float | None
    served_model: str = ""
    """The name that the server gives the model in its responses."""

    def check_model(self, response: ApiResponse) -> None:
        """Stop if another model has taken over, as when the server restarts on other weights."""
        served = self.endpoint.redact_message(response.model or "")
        self.served_model = self.served_model or served
        if served and served != self.served_model:
            raise HaltError(
                f'The server answered as "{self.served_model}" and now as "{served}", and a run can\'t mix '
                "two models. Serve one model under this name, and run the command again."
            )


class Connection:
    def __init__(self, server: ServerState, send: Post) -> None:
        self.server = server
        self.limiter = RateLimiter(server.concurrency)
        self.in_flight: set[asyncio.Task[Any] | None] = set()
        """The tasks that wait for a reply, which is paid for whether it is read or not."""
        self.stopped: Exception | None = None
        self._send = send
        self._replies = 0

    async def post(self, rank: int, path: str, body: Body) -> ApiResponse:
        tries = dict.fromkeys(_TRIES, 0)
        replies_at_start = self._replies
        await self._enter(rank)
        while True:
            sent, replies_before = self.server.parameters.adapt(body), self._replies
            try:
                response = await self._send_within_budget(path, body, sent)
            except RequestError as error:
                cause = error.cause
                if cause is Cause.REJECTED and self.server.parameters.learn_from_error(
                    body, sent, error.message
                ):
                    continue
                self._raise_if_fatal(error)
                # While every request is refused, the shared pauses are counted and not each one's tries.
                counts = cause is not Cause.RATE_LIMITED or self.limiter.refused(error.retry_after or 0.25)
                tries[cause] = count = tries.get(cause, 0) + counts
                if count >= _TRIES.get(cause, 1) or (
                    cause is Cause.TIMEOUT and self._replies == replies_before
                ):
                    if cause is Cause.UNREACHABLE and self._replies == replies_at_start:
                        raise self.server_down(error) from None
                    if cause is not Cause.RATE_LIMITED:
                        self.limiter.leave()
                    raise
                # A failed request keeps its slot while it waits, which lowers the load on the server.
                await asyncio.sleep(backoff(count, error.retry_after))
                if cause is Cause.RATE_LIMITED:
                    await self._enter(rank)
            else:
                self.server.check_model(response)
                if self.server.parameters.learn_from_response(body, sent, response):
                    continue
                self.limiter.leave()
                return response

    def server_down(self, error: RequestError) -> HaltError:
        return HaltError(
            f"{self.server.endpoint.shown} does not answer. {error} Run the command again to resume."
        )

    async def _enter(self, rank: int) -> None:
        if self.stopped:
            raise self.stopped
        await self.limiter.enter(rank)

    def _raise_if_fatal(self, error: RequestError) -> None:
        """Raise for an error that every other request would meet too."""
        name, endpoint = self.server.name, self.server.endpoint
        advice = {
            Cause.BAD_KEY: f"{endpoint.shown} refused the key. Set {endpoint.key_env} to a valid one.",
            Cause.NO_MODEL: f'{endpoint.shown} does not serve "{name}" for this kind of request. '
            "Check the name, and the base URL, which usually ends in /v1.",
            Cause.NOT_CHAT: f'"{name}" is not a chat model. Add -M api=completions.',
            Cause.MAX_TOKENS_TOO_LARGE: f'"{name}" can\'t write that much. Lower -T max_tokens.',
        }.get(Cause.BAD_KEY if error.status == 403 and not self._replies else error.cause)
        if advice:
            raise (HaltError if self._replies else InputError)(f"{advice} {error}") from None
        if error.cause is Cause.NO_CREDIT:
            raise HaltError(f"The account's credit is used up. {error}") from None
        if (error.retry_after or 0) > _LONGEST_WAIT:
            raise HaltError(
                f"Run the command again in {error.retry_after:.0f} s, as asked. {error}"
            ) from None
        if error.cause is Cause.RATE_LIMITED and self.limiter.idle_pauses() >= _PAUSES.get(
            error.status, _OTHER_PAUSES
        ):
            raise self.server_down(error) from None

    async def _send_within_budget(self, path: str, body: Body, sent: Body) -> ApiResponse:
        spending = self.server.spending
        amount = await spending.reserve(body) if spending else 0.0
        response, billed = None, False
        self.in_flight.add(asyncio.current_task())
        try:
            if self.stopped:
                raise self.stopped
            response, billed = await self._send_with_timeout(path, sent, body.get("max_tokens", 0)), True
        except RequestError as error:
            billed = error.cause is Cause.TIMEOUT
            if self.stopped:
                raise self.stopped from None
            raise
        finally:
            self.in_flight.discard(asyncio.current_task())
            if spending:
                spending.settle(amount, response, billed)
        return response

    async def _send_with_timeout(self, path: str, sent: Body, max_tokens: int) -> ApiResponse:
        clock = asyncio.get_running_loop().time
        start = clock()
        sending = asyncio.ensure_future(self._send(path, {"model": self.server.name, **sent}))
        try:
            while not sending.done():
                if (left := start + self._timeout(max_tokens) - clock()) <= 0:
                    message = (
                        f"No reply came in {clock() - start:.0f} s. For a slow server, raise -M timeout."
                    )
                    raise RequestError(Cause.TIMEOUT, message)
                await asyncio.wait([sending], timeout=min(left, 5.0))
        finally:
            sending.cancel()
        response = sending.result()
        self._replies += 1
        self.limiter.replied(clock() - start)
        return response

    def _timeout(self, max_tokens: int) -> float:
        """Unless the user sets one, the timeout follows how long this server's responses have taken."""
        usual = max(15.0, 10 * self.limiter.slowest) if self._replies else 120.0
        return self.server.timeout or max(usual, max_tokens / 15)


def backoff(tries: int, asked: float | None) -> float:
    """The seconds before a retry. Retry-After is followed exactly three times, and then lengthened."""
    doubled = 0.25 * 2.0 ** min(tries if asked is None else tries - 3, 5) * random.uniform(0.75, 1)
    return doubled if asked is None else asked + doubled * (tries > 3)
