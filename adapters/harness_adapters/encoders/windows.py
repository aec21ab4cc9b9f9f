"""Reads texts of any length with a model of limited context length, in batches of like size."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]
TokenCounter = Callable[[list[str]], list[int]]

# Windows are planned this full, which leaves room to move each cut to a sentence's end.
_FILL = 0.85
_BREAKS = (re.compile(r"[.!?]['\"’”)]?(?=\s)|[。！？]|\n"), re.compile(r"\S(?=\s)|[，；、]"))
_TEXTS_AT_ONCE = 2048
_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16384


def read_whole(
    texts: Sequence[str],
    count: TokenCounter,
    limit: int,
    compute: Callable[[list[str], list[int]], Rows],
    device: Any,
    reserved: Sequence[int] = (),
) -> Iterator[tuple[int, list[int], Rows]]:
    """Each text's position, with the token count and the computed row of each of its windows.

    `compute` gets a batch of windows and the positions of their texts. `reserved` has, for each text, the
    tokens that `compute` adds to every window of it.
    """
    budget = _BATCH_TOKENS.get(device.type, _ACCELERATOR_BATCH_TOKENS)
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = list(texts[first : first + _TEXTS_AT_ONCE])
        added = reserved[first : first + _TEXTS_AT_ONCE] or [0] * len(some)
        cut = [
            list(windows(text, size, count, limit - more))
            for text, size, more in zip(some, count(some), added, strict=True)
        ]
        sizes = [[size + more for _, size in each] for each, more in zip(cut, added, strict=True)]
        rows: list[dict[int, Rows]] = [{} for _ in cut]
        places = [(owner, number) for owner, each in enumerate(cut) for number in range(len(each))]
        # Windows of one length need next to no padding.
        places.sort(key=lambda place: -sizes[place[0]][place[1]])
        done = 0
        while done < len(places):
            owner, number = places[done]
            batch = places[done : done + max(1, budget // max(1, sizes[owner][number]))]
            done += len(batch)
            computed = compute(
                [cut[owner][number][0] for owner, number in batch], [first + owner for owner, _ in batch]
            )
            for (owner, number), row in zip(batch, computed, strict=True):
                rows[owner][number] = row
                if len(rows[owner]) == len(cut[owner]):
                    yield first + owner, sizes[owner], np.stack([rows[owner][n] for n in sorted(rows[owner])])


def windows(text: str, size: int, count: TokenCounter, limit: int) -> Iterator[tuple[str, int]]:
    """A text of `size` tokens in pieces of like length, each with its own count, which is within `limit`."""
    if size <= limit or len(text) < 2:
        yield text, size
        return
    parts = min(math.ceil(size / (_FILL * limit)), len(text))
    step = len(text) / parts
    cuts = [0, *(_break_near(text, round(step * n), int(step / 8)) for n in range(1, parts)), len(text)]
    pieces = [piece for start, end in pairwise(cuts) if (piece := text[start:end].strip())] or [" "]
    for piece, piece_size in zip(pieces, count(pieces), strict=True):
        yield from windows(piece, piece_size, count, limit)


def token_counter(tokenizer: Any, prefix: str = "") -> TokenCounter:
    """Counts what the model will be given, its special tokens included."""

    def count(texts: list[str]) -> list[int]:
        encoded = tokenizer([prefix + text for text in texts], truncation=False, verbose=False)
        return [len(tokens) for tokens in encoded["input_ids"]]

    return count


def _break_near(text: str, place: int, reach: int) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, place - reach, place + reach)]:
            return min(ends, key=lambda end: abs(end - place))
    return place
