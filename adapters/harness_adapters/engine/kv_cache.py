"""The KV cache: one slot per token, kept while any sequence still reads it."""

import numpy as np
import torch
from numpy.typing import NDArray

Slots = NDArray[np.int64]


class KVCache:
    """Sequences with a common prefix hold the same slots, so nothing is ever copied between them.

    Slot 0 is never given out: padding writes to it.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = self.free = capacity
        self._ref_counts = np.zeros(capacity + 1, dtype=np.int32)
        # The free slots are a stack, so that a CPU never touches the memory of those it doesn't need.
        self._stack = np.arange(capacity, 0, -1)
        self._layers: list[torch.Tensor] = []

    @property
    def slot_bytes(self) -> int:
        """The memory that one token takes. It is known after the first pass."""
        return sum(layer[0].nbytes for layer in self._layers)

    def allocate(self, count: int) -> Slots:
        """Free slots, for the caller to `retain`."""
        self.free -= count
        return self._stack[self.free : self.free + count][::-1].copy()

    def retain(self, slots: Slots) -> None:
        self._ref_counts[slots] += 1

    def release(self, slots: Slots) -> None:
        self._ref_counts[slots] -= 1
        freed = slots[self._ref_counts[slots] == 0]
        self._stack[self.free : self.free + len(freed)] = freed[::-1]
        self.free += len(freed)

    def write(self, layer: int, slots: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """Put rows into a layer's slots, and return all of that layer's slots."""
        if layer == len(self._layers):
            self._layers.append(rows.new_empty(len(self._ref_counts), *rows.shape[1:]))
        return self._layers[layer].index_copy_(0, slots, rows)
