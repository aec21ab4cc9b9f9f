"""A faster way to the log-probabilities and gradients that trl asks a model for."""

from typing import Any

import torch
from peft import PeftModel

from harness_plugins.training.fast.head import replace_head
from harness_plugins.training.fast.layers import replace_layers, replace_norms
from harness_plugins.training.fast.unpadding import unpad

# Attention's inputs and output, which stay padded on a GPU, among all that a layer keeps of a token.
_ATTENTION_SHARE = 0.25


def speed_up(model: Any, longest: int) -> float:
    """Patch a model that trl has prepared with each optimization that a probe finds it supports.

    Returns the remaining cost of a padding token, where a real token costs 1.
    """
    hf_model = model.get_base_model() if isinstance(model, PeftModel) else model
    replace_layers(hf_model)
    replace_norms(hf_model)
    # A mixture of experts' balancing loss reads the padded mask beside each layer's states.
    if hasattr(hf_model.config.get_text_config(), "output_router_logits"):
        return 1
    training = hf_model.training
    with torch.no_grad():
        hf_model.eval()
        unpadded = unpad(hf_model, longest)
        # On a GPU, trl's kernel already computes logits only where there is a loss.
        own_head = hf_model.device.type == "cpu" and replace_head(hf_model)
        hf_model.train(training)
    return (0 if own_head else _ATTENTION_SHARE) if unpadded else 1
