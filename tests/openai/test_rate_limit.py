"""The limiter against simulated servers, on a simulated clock: no real time passes or is measured."""

import asyncio
import math
import random
import selectors
from collections import deque

import pytest

from harness_adapters.openai.connection import backoff
from harness_adapters.openai.rate_limit import RateLimiter


class Skipping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = Skipping()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


def capacity(slots):
    return lambda now, busy: busy < slots


def bucket(rate, burst):
    level, then = burst, 0.0

    def admits(now, busy):
        nonlocal level, then
        level, then = min(burst, level + (now - then) * rate), now
        if level < 1:
            return False
        level -= 1
        return True

    return admits


def window(count, seconds, sliding=False):
    taken = deque()

    def admits(now, busy):
        while taken and taken[0] < (now - seconds if sliding else now // seconds * seconds):
            taken.popleft()
        if len(taken) >= count:
            return False
        taken.append(now)
        return True

    return admits


def simulate(admits, items=2000, latency=0.2, wait=lambda now: 1.0, spread=0.0):
    """The seconds taken, and the requests refused."""
    busy = refused = 0
    chance = random.Random(1)
    random.seed(1)

    async def ask(limiter, clock, rank):
        nonlocal busy, refused
        tries = 0
        while tries < 10:
            await limiter.enter(rank)
            await asyncio.sleep(0.001)
            if admits(clock(), busy):
                busy += 1
                await asyncio.sleep(seconds := latency * chance.uniform(1 - spread, 1 + spread))
                busy -= 1
                limiter.replied(seconds)
                return limiter.leave()
            refused += 1
            tries += limiter.refused(wait(clock()))
            await asyncio.sleep(backoff(tries, wait(clock())))
        raise AssertionError("a request was refused ten times")

    async def everything():
        limiter, clock = RateLimiter(256), asyncio.get_running_loop().time
        await asyncio.gather(*(ask(limiter, clock, rank) for rank in range(items)))
        return clock()

    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        return runner.run(everything()), refused


def test_a_free_server_gets_hundreds_of_requests_at_once():
    assert simulate(lambda now, busy: True)[0] < 3


@pytest.mark.parametrize("spread", [0, 0.8])
@pytest.mark.parametrize("slots", [1, 4, 16, 50])
def test_a_server_of_fixed_capacity_is_kept_full_with_few_refusals(slots, spread):
    seconds, refused = simulate(capacity(slots), spread=spread)
    assert seconds < 1.25 * 2000 * 0.2 / slots
    assert refused < 300


@pytest.mark.parametrize("latency", [0.02, 0.2])
@pytest.mark.parametrize(
    ("limit", "sizes"),
    [(bucket, (50, 50)), (bucket, (50, 5)), (bucket, (5, 5)), (window, (50, 1)), (window, (50, 1, True))],
)
def test_a_rate_limit_is_used_up_with_few_refusals(limit, sizes, latency):
    seconds, refused = simulate(limit(*sizes), latency=latency)
    assert seconds < 1.25 * (2000 / sizes[0] + latency)
    assert refused < 500


def test_the_pace_recovers_after_an_outage():
    assert simulate(lambda now, busy: not 1 < now < 11)[0] < 25


def test_a_limit_by_the_minute_is_waited_out():
    seconds, refused = simulate(window(500, 60), wait=lambda now: math.ceil(60 - now % 60))
    assert seconds < 1.25 * 180
    assert refused < 600


def test_a_small_server_that_comes_back_is_kept_full_at_once():
    seconds, _ = simulate(lambda now, busy: busy < 2 and now > 3, items=400, latency=0.06)
    assert seconds < 1.25 * (3 + 400 * 0.06 / 2)


@pytest.mark.parametrize(("rate", "burst", "latency"), [(50, 5, 2), (20, 3, 5)])
def test_slow_replies_under_a_limit_with_little_burst(rate, burst, latency):
    assert simulate(bucket(rate, burst), latency=latency)[0] < 1.25 * (2000 / rate + latency)


@pytest.mark.parametrize("wait", [0.25, 5])
def test_a_dozen_requests_a_minute_lose_no_item_and_little_time(wait):
    assert simulate(bucket(0.2, 1), items=50, wait=lambda now: wait)[0] < 1.25 * 250
