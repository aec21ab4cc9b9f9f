"""Attention on a GPU: one Triton kernel per layer, which reads keys and values in place in the KV cache.

torch's kernels need each sequence's keys side by side, which would copy every shared prefix for every
sequence at every step.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton
from transformers.masking_utils import causal_mask_function
from triton import language as tl

from harness_adapters.engine.attention import MaskFunction, Segment, TreePass
from harness_adapters.engine.kv_cache import KVCache

_TILE = 64


class TritonPass(TreePass):
    """All that the kernel reads is in `inputs`, and zeros there are padding that changes no result."""

    def __init__(
        self, tokens: Sequence[int], segments: Sequence[Segment], kv_cache: KVCache, device: torch.device
    ) -> None:
        super().__init__(tokens, segments, kv_cache, device)
        tiles, token, table = [], 0, 0
        for segment in segments:
            end = token + len(segment.slots) - segment.start
            tiles += [(first, min(_TILE, end - first), table) for first in range(token, end, _TILE)]
            token, table = end, table + len(segment.slots)
        slots = np.concatenate([segment.slots for segment in segments], dtype=np.int32)
        self.inputs["tiles"] = torch.as_tensor(np.array(tiles), device=device)
        self.inputs["slots"] = torch.as_tensor(slots, device=device)
        self._earliest: dict[MaskFunction, torch.Tensor] = {}

    def arguments(self) -> dict[str, Any]:
        self._earliest = {}
        return super().arguments()

    def attend(
        self,
        query: torch.Tensor,
        stored: torch.Tensor,
        mask_function: MaskFunction,
        scale: float,
        softcap: float | None,
    ) -> torch.Tensor:
        tokens, heads, width = query.shape
        key_heads, value_width = stored.shape[1], stored.shape[2] - width
        tiles, slots, positions = (self.inputs[name] for name in ("tiles", "slots", "positions"))
        if mask_function not in self._earliest:
            self._earliest[mask_function] = _earliest(mask_function, positions, self._kv_cache.capacity)
        result = query.new_zeros(tokens, heads, value_width)
        padded = [max(16, triton.next_power_of_2(each)) for each in (width, value_width)]
        # Wide heads and float32 take fewer keys a step, to fit the shared memory of small GPUs.
        step = min(64, max(16, (1 << 15) // (max(padded) * query.element_size() ** 2)))
        with torch.cuda.device_of(query):
            _attend[len(tiles), heads // key_heads, key_heads](
                *(query.contiguous(), stored, result, tiles, slots, positions, self._earliest[mask_function]),
                *(float(scale), softcap, key_heads, heads // key_heads, width, value_width, *padded),
                rows=_TILE,
                step=step,
                # Three products of float32's halves are as exact as one of float32, on the matrix units.
                precision="tf32x3" if query.dtype == torch.float32 and torch.version.cuda else None,
                num_stages=2,
            )
        return result


def _earliest(mask_function: MaskFunction, positions: torch.Tensor, longest: int) -> torch.Tensor:
    """The first position that each token sees. Causal, sliding and chunked masks show all from there on."""
    if mask_function is causal_mask_function:
        return torch.zeros_like(positions)
    found = positions
    for bit in reversed(range(longest.bit_length())):
        further = (found - (1 << bit)).clamp_(min=0)
        found = torch.where(mask_function(torch.zeros_like(positions), 0, positions, further), further, found)
    return found


@triton.jit  # type: ignore[untyped-decorator]
def _attend(
    queries: tl.tensor,
    stored: tl.tensor,
    results: tl.tensor,
    tiles: tl.tensor,
    slots: tl.tensor,
    positions: tl.tensor,
    earliest: tl.tensor,
    scale: tl.tensor,
    softcap: tl.constexpr,
    key_heads: tl.constexpr,
    group: tl.constexpr,
    width: tl.constexpr,
    value_width: tl.constexpr,
    padded_width: tl.constexpr,
    padded_value_width: tl.constexpr,
    rows: tl.constexpr,
    step: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    """A running softmax over one sequence's keys. A row is a token with one of the heads of a key head."""
    tile, key_head = tiles + 3 * tl.program_id(0), tl.program_id(2)
    begin, count, table = tl.load(tile), tl.load(tile + 1) * group, slots + tl.load(tile + 2)
    if tl.program_id(1) * rows < count:
        wanted = tl.program_id(1) * rows + tl.arange(0, rows)
        row = tl.minimum(wanted, count - 1)
        token = begin + row // group
        place = ((token * key_heads + key_head) * group + row % group)[:, None]
        first, last = tl.load(earliest + token).to(tl.int32), tl.load(positions + token).to(tl.int32)
        across, value_across = tl.arange(0, padded_width)[None, :], tl.arange(0, padded_value_width)[None, :]
        query = tl.load(queries + place * width + across, across < width, 0.0)

        top, total = tl.full([rows], -1e30, tl.float32), tl.zeros([rows], tl.float32)
        mixed = tl.zeros([rows, padded_value_width], tl.float32)
        end = tl.max(last, 0)
        for start in range(tl.min(first, 0), end + 1, step):
            at = start + tl.arange(0, step)
            slot = tl.load(table + tl.minimum(at, end)).to(tl.int64)
            cell = (stored + (slot * key_heads + key_head) * (width + value_width))[:, None]
            keys = tl.load(cell + across, across < width, 0.0)
            values = tl.load(cell + width + value_across, value_across < value_width, 0.0)
            scores = tl.dot(query, tl.trans(keys), input_precision=precision) * scale
            if softcap is not None:
                scores = softcap * (2 * tl.sigmoid(2 * scores / softcap) - 1)
            seen = (first[:, None] <= at[None, :]) & (at[None, :] <= last[:, None])
            scores = tl.where(seen, scores, -float("inf"))
            higher = tl.maximum(top, tl.max(scores, 1))
            weights, kept = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
            top, total = higher, total * kept + tl.sum(weights, 1)
            mixed = tl.dot(weights.to(values.dtype), values, mixed * kept[:, None], input_precision=precision)
        live = (wanted < count)[:, None] & (value_across < value_width)
        tl.store(results + place * value_width + value_across, mixed / total[:, None], live)
