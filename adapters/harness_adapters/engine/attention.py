"""Attention over a tree, which transformers' own model code calls in place of its usual attention."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, AttentionMaskInterface

from harness_adapters.engine.blocks import Block, Piece, cut
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.store import Store

_NAME = "harness_tree"

Rule = Callable[[int, int, torch.Tensor, torch.Tensor], torch.Tensor]
"""transformers' mask function: whether, in a batch row and a head, one position may attend to another."""


class TreePass:
    """One forward pass over pieces of many sequences, laid end to end in a single row."""

    def __init__(self, pieces: Sequence[Piece], store: Store, limits: Limits, device: torch.device) -> None:
        self._tensor = partial(torch.as_tensor, device=device)
        self._store = store
        self._positions = self._tensor(np.concatenate([piece.positions for piece in pieces]))
        self._written = self._tensor(np.concatenate([piece.slots[piece.start :] for piece in pieces]))
        self._blocks = list(cut(pieces, limits))
        self._read = [self._tensor(block.slots) for block in self._blocks]
        self._masks: dict[tuple[Rule, int], list[torch.Tensor]] = {}
        self._layer = 0

    def arguments(self) -> dict[str, Any]:
        """What the model's `forward` needs besides the tokens."""
        positions = self._positions[None]
        # With no mask at all, transformers would take each jump in position for a new document.
        return {"position_ids": positions, "attention_mask": torch.ones_like(positions), "tree_pass": self}

    def attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        rule: Rule,
        scale: float | None,
        softcap: float | None,
    ) -> torch.Tensor:
        """The next layer's attention. Inputs are (1, head, token, width), the result (token, head, width)."""
        _, heads, tokens, width = query.shape
        key_heads = key.shape[1]
        group = heads // key_heads
        fresh = torch.cat((key[0].transpose(0, 1), value[0].transpose(0, 1)), dim=-1)
        stored = self._store.write(self._layer, self._written, fresh)
        self._layer += 1
        if (rule, group) not in self._masks:
            self._masks[rule, group] = [self._mask(block, rule, group, query.dtype) for block in self._blocks]
        masks = self._masks[rule, group]

        # The heads that share a key head become further rows of it, so keys are not repeated for each.
        rows = query[0].unflatten(0, (key_heads, group)).transpose(1, 2).reshape(1, key_heads, -1, width)
        results = []
        for queries, slots, mask in zip(
            rows.split([len(m) for m in masks], 2), self._read, masks, strict=True
        ):
            keys, values = stored.index_select(0, slots).transpose(0, 1)[None].tensor_split([width], -1)
            results.append(_attention(queries, keys, values, mask, scale, softcap))
        joined = torch.cat(results, dim=2).view(key_heads, tokens, group, -1)
        return joined.transpose(0, 1).reshape(tokens, heads, -1)

    def _mask(self, block: Block, rule: Rule, group: int, dtype: torch.dtype) -> torch.Tensor:
        queries, keys = self._tensor(block.query_positions), self._tensor(block.key_positions)
        visible = self._tensor(block.related) & rule(0, 0, queries[:, None], keys[None])
        return torch.where(visible, 0.0, -torch.inf).to(dtype).repeat_interleave(group, dim=0)


@contextmanager
def tree_attention(network: torch.nn.Module) -> Iterator[None]:
    """Meanwhile, the model's layers attend through the `TreePass` that its `forward` is given."""
    config = network.config.get_text_config()
    usual, config._attn_implementation = config._attn_implementation, _NAME
    try:
        yield
    finally:
        config._attn_implementation = usual


def _attention(
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor,
    scale: float | None,
    softcap: float | None,
) -> torch.Tensor:
    if softcap is None:
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
    scores = queries @ keys.mT * (scale or queries.shape[-1] ** -0.5)
    scores = torch.tanh(scores / softcap) * softcap + mask
    return scores.softmax(-1, dtype=torch.float32).to(values.dtype) @ values


def _forward(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: Rule,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    if any(others.get(name) is not None for name in ("s_aux", "sinks", "position_bias", "indices")):
        raise NotImplementedError("attention with sinks, a position bias or chosen keys")
    return tree_pass.attend(query, key, value, attention_mask, scaling, softcap)[None], None


def _rule(*, mask_function: Rule, **_: Any) -> Rule:
    """Each layer gets its own rule in place of a mask, so a sliding window holds at positions in the tree."""
    return mask_function


AttentionInterface.register(_NAME, _forward)
AttentionMaskInterface.register(_NAME, _rule)
