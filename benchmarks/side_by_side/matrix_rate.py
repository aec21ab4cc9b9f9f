"""The machine's best float32 matrix rate, and the arithmetic that scoring needs."""

import timeit
from collections.abc import Sequence
from functools import partial

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from harness_adapters.engine.kernel import pack, packed_linear, packing_pays


def best_rate() -> float:
    """Operations a second, with the better kernel on its better shape."""
    rates = []
    for rows, size in ((1024, 768), (2048, 2048)):
        inputs, weight = torch.randn(rows, size), torch.randn(size, size)
        kernels = [partial(torch.nn.functional.linear, inputs, weight)]
        if packing_pays():
            kernels.append(partial(packed_linear, inputs, pack(weight)))
        rates += [2 * rows * size**2 / min(timeit.repeat(each, number=1, repeat=5)) for each in kernels]
    return max(rates)


def scoring_operations(model: str, lengths: Sequence[int]) -> float:
    """The multiplications and additions of linear layers and causal attention, for texts scored whole."""
    config = AutoConfig.from_pretrained(model)
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config)
    layers = (each for each in network.modules() if not isinstance(each, torch.nn.Embedding))
    weights = sum(p.numel() for layer in layers for p in layer.parameters(recurse=False) if p.ndim == 2)
    attention = config.num_hidden_layers * config.hidden_size
    return float(sum(2 * weights * length + 2 * attention * length**2 for length in lengths))
