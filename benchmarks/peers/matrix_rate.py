"""The machine's best matrix rate, and the arithmetic that scoring needs."""

from collections.abc import Sequence
from functools import partial

from benchmarks.timing import clocked


def rates(model: str, lengths: Sequence[int], device: str, dtype: str) -> tuple[float, float]:
    """The operations that scoring texts of these lengths takes, and the most that can be done in a second."""
    return _scoring_operations(model, lengths), _best_rate(device, dtype)


def _best_rate(device: str, dtype: str) -> float:
    """With the better kernel on its better shape."""
    import torch

    from harness_adapters.engine import pack, packed_linear

    found = []
    for rows, size in ((1024, 768), (2048, 2048)) if device == "cpu" else ((4096, 4096), (8192, 8192)):
        inputs, weight = (
            torch.randn(n, size, device=device, dtype=getattr(torch, dtype)) for n in (rows, size)
        )
        kernels = [partial(torch.nn.functional.linear, inputs, weight)]
        if (device, dtype) == ("cpu", "float32") and torch.backends.mkldnn.is_available():
            kernels.append(partial(packed_linear, inputs, pack(weight)))
        found += [2 * rows * size**2 / clocked(kernel)[0] for kernel in kernels for _ in range(8)]
    return max(found)


def _scoring_operations(model: str, lengths: Sequence[int]) -> float:
    """The multiplications and additions of linear layers and causal attention, for texts scored whole."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(model)
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config)
    layers = (each for each in network.modules() if not isinstance(each, torch.nn.Embedding))
    weights = sum(p.numel() for layer in layers for p in layer.parameters(recurse=False) if p.ndim == 2)
    attention = config.num_hidden_layers * config.hidden_size
    return float(sum(2 * weights * length + 2 * attention * length**2 for length in lengths))
