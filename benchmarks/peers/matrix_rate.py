"""The machine's best matrix rate, and the arithmetic that a run needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from rapidfuzz.distance import Prefix

import harness
from benchmarks.case import Case
from benchmarks.results import Aim
from benchmarks.timing import clocked, time_call


@dataclass(frozen=True)
class Tokens:
    lengths: Sequence[int]
    """Of each sequence, for its attention."""
    computed: int
    projected: int
    """Those that need logits."""


def aim(case: Case, run: harness.Run, *, every_token: bool = True) -> Aim:
    """For a run whose prompts share nothing. Without `every_token`, only the end of each is scored."""
    lengths = [(item.tokens_in or 0) - every_token for item in run.items()]
    return _aim(case, run, Tokens(lengths, sum(lengths), sum(lengths) if every_token else len(lengths)))


def generation_aim(case: Case, run: harness.Run, *, scores_expected: bool) -> Aim:
    """For replies to prompts that share next to nothing. What they do share is counted once."""
    return _aim(case, run, time_call(case.folder, partial(_generated, case, run.folder, scores_expected))[1])


def _generated(case: Case, folder: Path, scores_expected: bool) -> Tokens:
    from transformers import AutoTokenizer

    tokenizer, items = AutoTokenizer.from_pretrained(case.model), harness.find_run(folder).items()
    prompts = [tokenizer.encode(item.prompt, add_special_tokens=False) for item in items]
    shared = sum(Prefix.similarity(*pair) for pair in pairwise(sorted(prompts)))
    # A sequence's last token never goes through the model.
    written = [max((item.tokens_out or 0) - 1, 0) for item in items]
    scored = sum(len(tokenizer.tokenize(f" {item.expected[0]}")) - 1 for item in items if scores_expected)
    lengths = [len(prompt) + count for prompt, count in zip(prompts, written, strict=True)]
    return Tokens(lengths, sum(lengths) - shared + scored, len(items) + sum(written) + scored)


def _aim(case: Case, run: harness.Run, tokens: Tokens) -> Aim:
    _, (work, best) = time_call(case.folder, partial(_rates, case, tokens))
    percent = 100 * work / run.summary.seconds.model / best
    return Aim(f"percent of the best matrix rate, {best / 1e9:,.0f} GFLOP/s:", percent, "least", 80)


def _rates(case: Case, tokens: Tokens) -> tuple[float, float]:
    """The operations that these tokens take, and the most that can be done in a second."""
    return _operations(case.model, tokens), _best_rate(case.device, case.dtype)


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


def _operations(model: str, tokens: Tokens) -> float:
    """The multiplications and additions of linear layers and causal attention."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(model)
    with torch.device("meta"):
        hf_model = AutoModelForCausalLM.from_config(config)
    layers = (each for each in hf_model.base_model.modules() if not isinstance(each, torch.nn.Embedding))
    weights = sum(p.numel() for layer in layers for p in layer.parameters(recurse=False) if p.ndim == 2)
    head = hf_model.get_output_embeddings().weight.numel() * tokens.projected
    attention = config.num_hidden_layers * config.hidden_size
    return 2.0 * (head + weights * tokens.computed + attention * sum(length**2 for length in tokens.lengths))
