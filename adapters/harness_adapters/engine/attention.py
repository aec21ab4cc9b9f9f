"""Attention over the prefix tree, which transformers' model code calls in place of its usual attention.

`TreePass` is one forward pass, and `SdpaPass` computes its attention on any device. It cuts the pass into
blocks, each with some neighbouring queries and all the keys that they read. Sequences in one block read their
common prefix once, but waste work on masked pairs, so they are joined only where that is cheaper. Blocks of
similar shape are padded and stacked, so that one call computes them all.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface, AttentionMaskInterface

from harness_adapters.engine.kv_cache import KVCache, Slots
from harness_adapters.engine.limits import BatchLimits
from harness_adapters.jobs import common_prefix_length

_NAME = "harness_tree"

MaskFunction = Callable[[int, int, torch.Tensor, torch.Tensor], torch.Tensor]
"""transformers' mask function: whether, in a batch row and a head, one position may attend to another."""


@dataclass(frozen=True, slots=True)
class Segment:
    """Consecutive tokens of one sequence, from position `start` to the last of `slots`."""

    slots: Slots
    start: int


def positions(segments: Sequence[Segment]) -> NDArray[np.int64]:
    """Where each of the segments' tokens stands in its sequence."""
    return np.concatenate([np.arange(segment.start, len(segment.slots)) for segment in segments])


class TreePass(ABC):
    """Segments of many sequences, laid end to end in a single row."""

    def __init__(
        self, tokens: Sequence[int], segments: Sequence[Segment], kv_cache: KVCache, device: torch.device
    ) -> None:
        self._kv_cache = kv_cache
        self._layer = 0
        self.inputs = {
            name: torch.as_tensor(array, device=device)
            for name, array in (
                ("tokens", np.array(tokens)),
                ("positions", positions(segments)),
                ("written", np.concatenate([segment.slots[segment.start :] for segment in segments])),
            )
        }

    def arguments(self) -> dict[str, Any]:
        """The arguments of the model's `forward`."""
        self._layer = 0
        tokens, places = self.inputs["tokens"][None], self.inputs["positions"][None]
        # With no mask at all, transformers would take each jump in position for a new document.
        mask = torch.ones_like(places)
        return {"input_ids": tokens, "position_ids": places, "attention_mask": mask, "tree_pass": self}

    def cache(self, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """Store the next layer's keys and values. Returns that layer's (slot, key head, key then value)."""
        self._layer += 1
        return self._kv_cache.write(self._layer - 1, self.inputs["written"], torch.cat((key, value), dim=-1))

    @abstractmethod
    def attend(
        self,
        query: torch.Tensor,
        stored: torch.Tensor,
        mask_function: MaskFunction,
        scale: float,
        softcap: float | None,
    ) -> torch.Tensor:
        """`query` and the result are (token, head, width)."""


@contextmanager
def tree_attention(hf_model: torch.nn.Module) -> Iterator[None]:
    """Inside this block, the model's layers attend through the `TreePass` that its `forward` is given."""
    config = hf_model.config.get_text_config()
    usual, config._attn_implementation = config._attn_implementation, _NAME
    try:
        yield
    finally:
        config._attn_implementation = usual


def _forward(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: MaskFunction,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    if any(others.get(name) is not None for name in ("s_aux", "sinks", "position_bias", "indices")):
        raise NotImplementedError("attention with sinks, a position bias or chosen keys")
    query, key, value = (each[0].transpose(0, 1) for each in (query, key, value))
    stored = tree_pass.cache(key, value)
    scale = scaling or query.shape[-1] ** -0.5
    return tree_pass.attend(query, stored, attention_mask, scale, softcap)[None], None


def _keep_mask_function(*, mask_function: MaskFunction, **_: Any) -> MaskFunction:
    """Layers get the mask function in place of a mask, so sliding windows apply to the tree's positions."""
    return mask_function


AttentionInterface.register(_NAME, _forward)
AttentionMaskInterface.register(_NAME, _keep_mask_function)


# Fetching a key costs about as much as multiplying it by this many queries.
_FETCH_COST = 7


@dataclass(slots=True)
class _Block:
    first_token: int
    queries: int = 0
    keys: int = 0
    members: list[tuple[Segment, int]] = field(default_factory=list)
    """Each segment, and how many keys it shares with the one before it."""


@dataclass(frozen=True, slots=True)
class BlockStack:
    """Blocks, one to a row."""

    tokens: NDArray[np.int64]
    """Each query's place in the pass. Padding repeats the last query."""
    slots: Slots
    key_positions: NDArray[np.int64]
    related: NDArray[np.bool_]
    """Whether a query and a key are in the same sequence."""


def stacks(segments: Iterable[Segment], limits: BatchLimits) -> Iterator[BlockStack]:
    blocks: list[_Block] = []
    queries = keys = 0
    for block in sorted(_blocks(segments, limits.block_queries), key=lambda each: (each.queries, each.keys)):
        widest = max(keys, block.keys)
        together = (len(blocks) + 1) * _cost(block.queries, widest)
        apart = len(blocks) * _cost(queries, keys) + _cost(block.queries, block.keys) + limits.call_cost
        if blocks and (together > apart or (len(blocks) + 1) * widest > 2 * limits.tokens):
            yield _stack(blocks, queries, keys)
            blocks, widest = [], block.keys
        blocks.append(block)
        queries, keys = block.queries, widest
    yield _stack(blocks, queries, keys)


def _cost(queries: int, keys: int) -> int:
    return (queries + _FETCH_COST) * keys


def _blocks(segments: Iterable[Segment], max_queries: int) -> Iterator[_Block]:
    block = _Block(0)
    for segment in _shortened(segments, max_queries):
        length = len(segment.slots)
        count = length - segment.start
        shared = common_prefix_length(block.members[-1][0].slots, segment.slots) if block.members else 0
        together = _cost(block.queries + count, block.keys + length - shared)
        if together > _cost(block.queries, block.keys) + _cost(count, length):
            yield block
            block, shared = _Block(block.first_token + block.queries), 0
        block.members.append((segment, shared))
        block.queries += count
        block.keys += length - shared
    yield block


def _shortened(segments: Iterable[Segment], most: int) -> Iterator[Segment]:
    """Split long segments, so that early queries are not multiplied by later keys."""
    for segment in segments:
        for start in range(segment.start, len(segment.slots), most):
            yield Segment(segment.slots[: start + most], start)


def _stack(blocks: Sequence[_Block], queries: int, keys: int) -> BlockStack:
    tokens = np.array([each.first_token + np.arange(queries).clip(max=each.queries - 1) for each in blocks])
    slots, positions = np.zeros((2, len(blocks), keys), dtype=np.int64)
    related = np.zeros((len(blocks), queries, keys), dtype=np.bool_)
    for number, block in enumerate(blocks):
        row = column = 0
        for segment, shared in block.members:
            length = len(segment.slots)
            own = slice(column, column + length - shared)
            slots[number, own], positions[number, own] = segment.slots[shared:], np.arange(shared, length)
            rows = related[number, row : row + length - segment.start]
            if shared:
                rows[:, np.flatnonzero(related[number, row - 1])[:shared]] = True
            rows[:, own] = True
            row, column = row + len(rows), own.stop
        related[number, row:] = related[number, row - 1]
        # A slot that was never written may hold a NaN, which would pass through the mask.
        slots[number, column:] = slots[number, 0]
    return BlockStack(tokens, slots, positions, related)


@dataclass(frozen=True, slots=True)
class _Call:
    rows: torch.Tensor
    """Indices into a layer's queries, which have a row for each token and head."""
    slots: torch.Tensor
    mask: torch.Tensor


class SdpaPass(TreePass):
    def __init__(
        self,
        tokens: Sequence[int],
        segments: Sequence[Segment],
        kv_cache: KVCache,
        device: torch.device,
        limits: BatchLimits,
    ) -> None:
        super().__init__(tokens, segments, kv_cache, device)
        self._stacks = list(stacks(segments, limits))
        self._calls: dict[tuple[MaskFunction, int, int], list[_Call]] = {}

    def attend(
        self,
        query: torch.Tensor,
        stored: torch.Tensor,
        mask_function: MaskFunction,
        scale: float,
        softcap: float | None,
    ) -> torch.Tensor:
        tokens, heads, width = query.shape
        _, key_heads, both_widths = stored.shape
        kind = (mask_function, heads, key_heads)
        if kind not in self._calls:
            self._calls[kind] = [self._call(stack, *kind, query.dtype) for stack in self._stacks]
        query = query.reshape(-1, width)
        result = query.new_empty(len(query), both_widths - width)
        for call in self._calls[kind]:
            queries = query.index_select(0, call.rows).view(len(call.mask), -1, key_heads, width)
            both = stored.index_select(0, call.slots).view(len(call.mask), -1, key_heads, both_widths)
            keys, values = both.transpose(1, 2).tensor_split([width], -1)
            found = _attention(queries.transpose(1, 2), keys, values, call.mask, scale, softcap)
            result.index_copy_(0, call.rows, found.transpose(1, 2).flatten(0, 2))
        return result.view(tokens, heads, -1)

    def _call(
        self, stack: BlockStack, mask_function: MaskFunction, heads: int, key_heads: int, dtype: torch.dtype
    ) -> _Call:
        tensor = partial(torch.as_tensor, device=self.inputs["positions"].device)
        tokens = tensor(stack.tokens)[..., None]
        allowed = mask_function(0, 0, self.inputs["positions"][tokens], tensor(stack.key_positions)[:, None])
        mask = torch.where(tensor(stack.related) & allowed, 0.0, -torch.inf).to(dtype)
        # The heads that share a key head become further queries of it, so keys are not repeated for each.
        rows = tokens * heads + tensor(range(heads)).view(key_heads, -1).T.flatten()
        mask = mask.repeat_interleave(heads // key_heads, dim=1)[:, None]
        return _Call(rows.flatten(), tensor(stack.slots.ravel()), mask)


def _attention(
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor,
    scale: float,
    softcap: float | None,
) -> torch.Tensor:
    if softcap is None:
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
    scores = torch.tanh(queries @ keys.mT * scale / softcap) * softcap + mask
    return scores.softmax(-1, dtype=torch.float32).to(values.dtype) @ values
