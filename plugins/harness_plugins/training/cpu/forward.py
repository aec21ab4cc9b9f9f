"""Answers trl's call for log-probabilities with no padding, and with logits only where there is a loss."""

import logging
from collections.abc import Callable, Sequence
from functools import wraps
from types import MethodType
from typing import Any

import torch
from peft import PeftModel
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from trl.trainer.utils import FusedCausalLMOutput

from harness_plugins.training.cpu.head import log_probabilities
from harness_plugins.training.cpu.layers import replace_layers
from harness_plugins.training.cpu.norms import replace_norms
from harness_plugins.training.tokens import UNSCORED

log = logging.getLogger(__name__)

_END_TO_END = "harness_end_to_end"
_TRIAL = [11, 12, 13, 14]


def speed_up(model: Any, longest: int) -> None:
    """Take over whatever this architecture is seen to allow, from a model that trl has made ready."""
    network = model.get_base_model() if isinstance(model, PeftModel) else model
    if network.device.type != "cpu":
        return
    replace_layers(network)
    replace_norms(network)
    config, training = network.config.get_text_config(), network.training
    with torch.no_grad():
        network.eval()
        if not hasattr(config, "output_router_logits") and _has_plain_head(network):
            network.forward = _answering(network, network.forward, _lay_end_to_end(network, longest))
        network.train(training)


def _answering(network: Any, usual: Callable[..., Any], unpadded: bool) -> MethodType:
    @wraps(type(network).forward)
    def forward(_: Any, *arguments: Any, fused_lm_head: bool = False, **inputs: Any) -> Any:
        if not fused_lm_head:
            return usual(*arguments, **inputs)
        tokens, real = inputs["input_ids"], inputs["attention_mask"].bool()
        targets = inputs["labels"][:, 1:]
        scored = targets != UNSCORED
        predicting = torch.nn.functional.pad(scored, (0, 1))
        if unpadded:
            # A row's last token is only predicted.
            read = torch.nn.functional.pad(real[:, 1:], (0, 1))
            states = _end_to_end(network, tokens[read], read.sum(1).tolist())[predicting[read]]
        else:
            states = _padded(network, tokens, real)[predicting]
        log_probs, likeliest = log_probabilities(network.get_output_embeddings(), states, targets[scored])
        # trl only logs these two, and they would cost more passes over the vocabulary.
        unknown = torch.full(scored.shape, torch.nan)
        return FusedCausalLMOutput(
            log_probs=torch.zeros(scored.shape).masked_scatter(scored, log_probs),
            is_top1=scored.masked_scatter(scored, likeliest),
            label_mask=scored,
            entropy=unknown,
            mean_logits=unknown,
        )

    return MethodType(forward, network)


def _padded(network: Any, tokens: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    return network.base_model(input_ids=tokens, attention_mask=real.long(), use_cache=False).last_hidden_state


def _end_to_end(network: Any, tokens: torch.Tensor, lengths: Sequence[int]) -> torch.Tensor:
    positions = torch.cat([torch.arange(length) for length in lengths])[None]
    inputs = {
        "input_ids": tokens[None],
        "position_ids": positions,
        "row_lengths": lengths,
        "use_cache": False,
    }
    return network.base_model(**inputs).last_hidden_state[0]


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    """Each row attends to itself alone, so the cost does not grow with the square of the whole pass."""
    lengths = options.pop("row_lengths", None) or query.shape[2]
    rows = zip(query.split(lengths, 2), key.split(lengths, 2), value.split(lengths, 2), strict=True)
    return torch.cat([sdpa_attention_forward(module, *row, None, **options)[0] for row in rows], 1), None


AttentionInterface.register(_END_TO_END, _attend)


def _has_plain_head(network: Any) -> bool:
    """Whether the logits are those of the last layer, neither scaled nor capped."""
    tokens, head = torch.tensor([_TRIAL]), network.get_output_embeddings()
    states = _padded(network, tokens, torch.ones_like(tokens))
    logits = network(input_ids=tokens, attention_mask=torch.ones_like(tokens), use_cache=False).logits
    return type(head) is torch.nn.Linear and torch.equal(
        head(states.to(head.weight.dtype)).float(), logits.float()
    )


def _lay_end_to_end(network: Any, longest: int) -> bool:
    """Switch to our attention, if a row then gets the same states wherever it lies in a pass."""
    config = network.config.get_text_config()
    reach = (
        getattr(config, "sliding_window", None) or getattr(config, "attention_chunk_size", None) or longest
    )
    if not network.is_backend_compatible() or config._attn_implementation != "sdpa" or reach < longest:
        return False
    tokens = torch.tensor([_TRIAL])
    expected = _padded(network, tokens, torch.ones_like(tokens))[0].float()
    config._attn_implementation = _END_TO_END
    try:
        found = _end_to_end(network, torch.tensor([15, 16, 17, *_TRIAL]), [3, len(_TRIAL)])[3:].float()
        if torch.dist(found, expected) <= max(1e-4, 4 * torch.finfo(network.dtype).eps) * expected.norm():
            return True
    except Exception as error:
        log.debug("The model can't take rows end to end", exc_info=error)
    config._attn_implementation = "sdpa"
    return False
