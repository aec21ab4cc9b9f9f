"""Keeps Python's cycle collector from searching all items again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_full_collections() -> Iterator[None]:
    """Items hold no cycles, yet searching 100,000 takes a sixth of a run. Young cycles are still freed."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 1 << 30)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)
