"""Which rows go where: replay, held-out pairs, and the parts of the good rows for SFT and KTO."""

import logging
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

from harness.files import fingerprint
from harness_plugins.training.rows import Example, Pair

log = logging.getLogger(__name__)

T = TypeVar("T")
Prompted = TypeVar("Prompted", Example, Pair)


def replay_size(own: int, share: float) -> int:
    """How much to add to `own` so that it makes up `share` of the whole. A share is never rounded to none."""
    return max(1, round(own * share / (1 - share))) if share else 0


def drawn(pool: Sequence[T], seed: int) -> Iterator[T]:
    """Random rows without end. None comes twice before all have come once."""
    generator = random.Random(seed)
    yield from generator.sample(pool, len(pool))
    log.warning("The replay data is too small for its share, so it is repeated.")
    while True:
        yield from generator.sample(pool, len(pool))


def replayed(pool: Sequence[T], own: int, share: float, seed: int) -> list[T]:
    return list(islice(drawn(pool, seed), replay_size(own, share)))


def split(rows: Sequence[Prompted], share: float) -> tuple[list[Prompted], list[Prompted]]:
    """A share of the prompts with their rows, and the others. Neither is empty if there are two prompts.

    It goes by what the prompts say, so another command, seed or order of rows finds the same parts.
    """
    keys = [fingerprint([each.prompt.context, each.prompt.question]) for each in rows]
    prompts = sorted(set(keys))
    size = round(len(prompts) * share)
    if 0 < share < 1:
        size = min(max(size, 1), len(prompts) - 1)
    first = set(prompts[:size])
    return (
        [each for each, key in zip(rows, keys, strict=True) if key in first],
        [each for each, key in zip(rows, keys, strict=True) if key not in first],
    )
