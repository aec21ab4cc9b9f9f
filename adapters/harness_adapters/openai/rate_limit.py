"""Adaptive concurrency: how many requests may be in flight, learnt from the server's responses.

Each request takes a slot. Responses add slots and refusals (429, 503) take them away, but never below
the number that the server has lately kept busy. A refused request's slot stays closed for as long as a
response takes, and requests start at even intervals. So one rule fills a server of fixed capacity, and
paces one that limits its rate. With less than one slot, requests go singly with gaps between them.
"""

import asyncio
import heapq
import itertools
import math
import random
from collections import deque

_INITIAL_CONCURRENCY = 16
_MIN_CONCURRENCY = 0.002
_GROWTH = 0.05
"""Slots added for each reply once the server has refused. It is also the share refused from then on."""
_RECOVERY_RESPONSES = 16
"""Slots grow fast again only after time for so many replies with no refusal."""
_CATCH_UP = 0.06
"""Seconds that starts may make up for. Any more, and a limit with no burst would see two requests at once."""
_FIRST_REQUEST_SECONDS = 1.0
"""The first request goes alone for so many seconds: a wrong key or parameter is then refused just once."""


class RateLimiter:
    """Lives in one event loop, whose clock it reads."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.concurrency = 1.0
        self.slowest = 0.0
        """The longest that a reply has taken."""
        self._pauses = 0
        self._loop = asyncio.get_running_loop()
        self._started = self._last_reply = self._loop.time()
        self._last_refusal = self._paused_until = self._next_start = -math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._fastest = math.inf
        self._typical = self._wait = 0.0
        self._spread = _FIRST_REQUEST_SECONDS
        self._replies: deque[tuple[float, float]] = deque()
        self._busy = 0.0
        self._taken = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._order = itertools.count()
        self._random = random.Random(0)
        self._loop.call_later(_FIRST_REQUEST_SECONDS, self._open)

    async def enter(self, rank: int) -> None:
        """Wait for a slot. The lowest rank goes first, so that what was begun is finished."""
        turn = self._loop.create_future()
        heapq.heappush(self._waiting, (rank, next(self._order), turn))
        self._admit()
        await turn

    def leave(self) -> None:
        self._taken -= 1
        self._admit()

    def replied(self, seconds: float) -> None:
        """Learn from a reply, before its request leaves."""
        now = self._last_reply = self._loop.time()
        seconds = max(seconds, 1e-4)
        self._spread = min(self._spread, seconds)
        self._open()
        # A server that is back, and refuses only what it has no room for, is not waited for any more.
        self._pauses, self._paused_until = 0, -math.inf
        self.slowest, self._fastest = max(self.slowest, seconds), min(self._fastest, seconds)
        self._typical += (seconds - self._typical) * (0.1 if self._typical else 1)
        # A slow first reply, from a server that had to load its model, must not hold the rest back.
        self._spread = min(self._typical, 3 * seconds)
        self._replies.append((now, seconds))
        self._busy += seconds
        self._forget(now)
        # A server that queues never refuses: its replies only get slower, and more slots would not help.
        queued = seconds > max(5.0, 3 * self._fastest)
        # A request refused near the end would wait for longer than all the others take.
        ending = len(self._waiting) <= min(self.most / 2, self.concurrency * self._wait / self._typical)
        calm = now - self._last_refusal > max(
            2 * self._horizon(), _RECOVERY_RESPONSES * self._typical / self.concurrency
        )
        if not queued and not ending:
            self.concurrency = min(self.most, self.concurrency + self._step() * (1 if calm else _GROWTH))

    def refused(self, wait: float) -> bool:
        """Learn from a refusal that asks for `wait` seconds, and give up the request's slot.

        Gives whether it counts against the request, which it does not while all are being refused.
        """
        now = self._last_refusal = self._loop.time()
        self._wait = wait
        self._forget(now)
        kept_busy = self._busy / max(min(self._horizon(), now - self._started), 1e-3)
        # A server that has stopped answering says nothing about its size: everything waits instead.
        silent = now - self._last_reply > max(
            2 * self._typical / min(self.concurrency, 1), min(wait / 2, 1.0)
        )
        if not silent:
            self.concurrency = max(
                _MIN_CONCURRENCY, self.concurrency - self._step(), min(self.concurrency, kept_busy)
            )
        if now >= self._paused_until and (silent or (not self._typical and self._taken == 1)):
            self._paused_until = now + max(wait, 0.25 * 2**self._pauses)
            self._pauses += 1
        self._loop.call_later(self._typical * self._random.uniform(0.5, 1.5), self.leave)
        return not (silent and self._waiting)

    def idle_pauses(self) -> int:
        """How often everything has waited in vain since the last reply."""
        return self._pauses - (self._loop.time() < self._paused_until)

    def _step(self) -> float:
        return min(1.0, self.concurrency / 4)

    def _horizon(self) -> float:
        """Long enough to hold several replies, and both halves of a rate limit's cycle."""
        return max(4 * self._typical, 2 * self._wait, 2.0)

    def _forget(self, now: float) -> None:
        while self._replies and self._replies[0][0] < now - self._horizon():
            self._busy -= self._replies.popleft()[1]

    def _open(self) -> None:
        if not self._typical:
            self.concurrency, self._next_start = min(self.most, _INITIAL_CONCURRENCY), -math.inf
            self._admit()

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._waiting and self._taken < max(1, int(self.concurrency)):
            now = self._loop.time()
            if (delay := max(self._paused_until, self._next_start) - now) > 0:
                self._timer = self._loop.call_later(delay + 1e-4, self._admit)
                return
            turn = heapq.heappop(self._waiting)[2]
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)
                # Somewhat shorter than even steps, as replies come unevenly; a late timer is made up for.
                gap = self._spread / (self.concurrency + max(0.0, self.concurrency - 1) / 8)
                self._next_start = max(self._next_start, now - min(gap + 0.01, _CATCH_UP)) + gap
