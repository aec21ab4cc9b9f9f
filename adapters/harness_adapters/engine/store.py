"""Keys and values: one slot for each token, kept while any sequence still reads it."""

import numpy as np
import torch
from numpy.typing import NDArray

Slots = NDArray[np.int64]


class Store:
    """Sequences with a common prefix hold the same slots, so nothing is ever copied between them."""

    def __init__(self, capacity: int) -> None:
        self._holders = np.zeros(capacity, dtype=np.int32)
        # A stack, so that slots are reused and a CPU never touches the memory of those it doesn't need.
        self._free = list(reversed(range(capacity)))
        self._layers: list[torch.Tensor] = []

    @property
    def free(self) -> int:
        return len(self._free)

    @property
    def slot_bytes(self) -> int:
        """What one token takes. It is known after the first pass."""
        return sum(layer[0].nbytes for layer in self._layers)

    def take(self, count: int) -> Slots:
        """Free slots, which nobody holds yet."""
        return np.array([self._free.pop() for _ in range(count)], dtype=np.int64)

    def hold(self, slots: Slots) -> None:
        self._holders[slots] += 1

    def release(self, slots: Slots) -> None:
        self._holders[slots] -= 1
        self._free += slots[self._holders[slots] == 0][::-1].tolist()

    def write(self, layer: int, slots: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """Put rows into a layer's slots, and return all of that layer's slots."""
        if layer == len(self._layers):
            self._layers.append(rows.new_empty(len(self._holders), *rows.shape[1:]))
        return self._layers[layer].index_copy_(0, slots, rows)
