"""Cuts requests into shards, between prompts that share the least."""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Prefix

from harness.requests import Generate, Logprobs, Request

# Enough for full batches, and little to lose with a worker.
_SMALLEST, _LARGEST = 8, 512
_SHARDS_A_WORKER = 2


def shards(requests: Sequence[Request], workers: int) -> Iterator[list[int]]:
    """The positions of the requests, in groups that keep shared prefixes together."""
    texts = [each.prompt.as_text() if isinstance(each, Generate | Logprobs) else "" for each in requests]
    order = sorted(range(len(texts)), key=texts.__getitem__)
    start = 0
    while start < len(order):
        # Shards shrink towards the end, so that the workers finish together.
        size = max(_SMALLEST, min(_LARGEST, (len(order) - start) // (workers * _SHARDS_A_WORKER)))
        end = start + size
        if end < len(order):
            cuts = range(end, start + size // 2, -1)
            end = min(cuts, key=lambda cut: Prefix.similarity(texts[order[cut - 1]], texts[order[cut]]))
        yield order[start:end]
        start = end
