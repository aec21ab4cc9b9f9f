"""The machine's best matrix rate, and the arithmetic that scoring needs."""

from collections.abc import Sequence
from functools import partial

import harness
from benchmarks.case import Case
from benchmarks.results import Aim
from benchmarks.timing import clocked, time_call


def aim(case: Case, run: harness.Run, *, every_token: bool = True) -> Aim:
    """For a run whose prompts share nothing. Without `every_token`, only the end of each is scored."""
    lengths = [(item.tokens_in or 0) - every_token for item in run.items()]
    _, (work, best) = time_call(case.folder, partial(_rates, case, lengths, every_token))
    percent = 100 * work / run.summary.seconds.model / best
    return Aim(f"percent of the best matrix rate, {best / 1e9:,.0f} GFLOP/s:", percent, "least", 80)


def _rates(case: Case, lengths: Sequence[int], every_token: bool) -> tuple[float, float]:
    """The operations that scoring texts of these lengths takes, and the most that can be done in a second."""
    return _scoring_operations(case.model, lengths, every_token), _best_rate(case.device, case.dtype)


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


def _scoring_operations(model: str, lengths: Sequence[int], every_token: bool) -> float:
    """The multiplications and additions of linear layers and causal attention."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(model)
    with torch.device("meta"):
        hf_model = AutoModelForCausalLM.from_config(config)
    layers = (each for each in hf_model.base_model.modules() if not isinstance(each, torch.nn.Embedding))
    weights = sum(p.numel() for layer in layers for p in layer.parameters(recurse=False) if p.ndim == 2)
    head = hf_model.get_output_embeddings().weight.numel() * (sum(lengths) if every_token else len(lengths))
    attention = config.num_hidden_layers * config.hidden_size
    return 2.0 * (head + sum(weights * length + attention * length**2 for length in lengths))
