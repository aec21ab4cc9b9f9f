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
    """Take over whatever this architecture is seen to allow, in a model that trl has made ready.

    Gives what a token of padding still costs, where a real one costs 1.
    """
    network = model.get_base_model() if isinstance(model, PeftModel) else model
    replace_layers(network)
    replace_norms(network)
    # A mixture of experts' balancing loss reads the padded mask beside each layer's states.
    if hasattr(network.config.get_text_config(), "output_router_logits"):
        return 1
    training = network.training
    with torch.no_grad():
        network.eval()
        unpadded = unpad(network, longest)
        # On a GPU, trl's kernel already computes logits only where there is a loss.
        own_head = network.device.type == "cpu" and replace_head(network)
        network.train(training)
    return (0 if own_head else _ATTENTION_SHARE) if unpadded else 1
