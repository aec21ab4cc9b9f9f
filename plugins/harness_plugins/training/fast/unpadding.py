"""Padding-free training: concatenates the rows of a padded batch inside the model."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

log = logging.getLogger(__name__)

Attention = Callable[..., torch.Tensor]

_PADDING_FREE = "harness_padding_free"


def unpad(hf_model: Any, longest: int) -> bool:
    """Patch the model, if a probe finds that concatenating rows leaves their hidden states unchanged."""
    config, backbone = hf_model.config.get_text_config(), hf_model.base_model
    reach = (
        getattr(config, "sliding_window", None) or getattr(config, "attention_chunk_size", None) or longest
    )
    if not hf_model.is_backend_compatible() or config._attn_implementation != "sdpa" or reach < longest:
        return False

    def last_states(forward: Any, *rows: list[int]) -> torch.Tensor:
        tokens = torch.tensor(rows, device=hf_model.device)
        outputs = forward(input_ids=tokens, attention_mask=tokens.bool().long(), use_cache=False)
        return outputs.last_hidden_state[-1].float()

    row, padding_free = [11, 12, 13, 14], partial(_padding_free_forward, backbone.forward)
    alone = last_states(backbone, row)
    config._attn_implementation = _PADDING_FREE
    try:
        found, again = (last_states(padding_free, [first, 16, first, 0], row) for first in (15, 17))
        rounding = max(1e-4, 4 * torch.finfo(hf_model.dtype).eps) * alone.norm()
        # In 16 bits rounding could hide a leak between rows, which two passes of one shape do show.
        if torch.equal(found, again) and torch.dist(found, alone) <= rounding:
            backbone.forward = padding_free
            return True
    except Exception as error:
        log.debug("The model can't train without padding", exc_info=error)
    config._attn_implementation = "sdpa"
    return False


def _padding_free_forward(
    usual: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, **options: Any
) -> Any:
    real = attention_mask.bool()
    places = real.nonzero(as_tuple=True)
    by_row = (_attention_per_row if real.is_cpu else _padded_attention)(real)
    laid = {"input_ids": input_ids[places][None], "position_ids": places[1][None], "by_row": by_row}
    outputs = usual(**options | laid)
    states = outputs.last_hidden_state[0]
    outputs.last_hidden_state = states.new_zeros(*real.shape, states.shape[1]).index_put(places, states)
    return outputs


def _attention_per_row(real: torch.Tensor) -> Attention:
    """The least arithmetic, which is what counts on a CPU."""
    lengths = real.sum(1).tolist()

    def attend(causal: Attention, *states: torch.Tensor) -> torch.Tensor:
        rows = zip(*(each.split(lengths, 2) for each in states), strict=True)
        return torch.cat([causal(*row) for row in rows], 1)

    return attend


def _padded_attention(real: torch.Tensor) -> Attention:
    """The fewest calls, which is what counts on a GPU. Padding comes last, so it needs no mask."""
    kept = real.flatten().nonzero()[:, 0]
    spread = real.flatten().cumsum(0) - 1

    def padded(states: torch.Tensor) -> torch.Tensor:
        return states[0].transpose(0, 1).index_select(0, spread).unflatten(0, real.shape).transpose(1, 2)

    def attend(causal: Attention, *states: torch.Tensor) -> torch.Tensor:
        return causal(*map(padded, states)).flatten(0, 1).index_select(0, kept)[None]

    return attend


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    """Each row attends to itself alone, so the cost does not grow with the square of the whole pass."""
    by_row = options.pop("by_row")
    return by_row(
        lambda *row: sdpa_attention_forward(module, *row, None, **options)[0], query, key, value
    ), None


AttentionInterface.register(_PADDING_FREE, _attend)
