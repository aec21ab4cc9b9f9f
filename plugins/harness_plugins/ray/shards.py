"""Cuts requests into shards, between prompts that share the least."""

import math
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Prefix

from harness import Generate, Logprobs, Request

# A shard ends on ever emptier batches, so few and large ones are fastest. These lose little with a worker.
_SMALLEST, _LARGEST = 8, 512
_LAST_ROUND = 0.25
_SLACK = 8


def shards(requests: Sequence[Request], workers: int) -> Iterator[list[int]]:
    """The positions of the requests, in groups that keep shared prefixes together."""
    texts = [each.prompt.as_text() if isinstance(each, Generate | Logprobs) else "" for each in requests]
    order = sorted(range(len(texts)), key=texts.__getitem__)

    def shared(cut: int) -> int:
        return Prefix.similarity(texts[order[cut - 1]], texts[order[cut]])

    start = 0
    for end, slack in _ends(len(order), workers):
        cut = min(range(end, end - slack - 1, -1), key=shared) if end < len(order) else end
        yield order[start:cut]
        start = cut


def _ends(count: int, workers: int) -> Iterator[tuple[int, int]]:
    """Where each shard would end, and how much sooner it may. Rounds have a shard for every worker."""
    # The last round is smaller, so that the workers finish together.
    last = 0 if workers == 1 else round(min(count, workers * _LARGEST) * _LAST_ROUND)
    start = 0
    for size in (count,) if last < workers * _SMALLEST else (count - last, last):
        parts = min(workers * math.ceil(size / workers / _LARGEST), math.ceil(size / _SMALLEST))
        for part in range(1, parts + 1):
            yield start + size * part // parts, size // parts // _SLACK
        start += size
