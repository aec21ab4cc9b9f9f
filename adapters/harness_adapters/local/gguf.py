"""Loads a GGUF file through transformers, and restores the RoPE scaling that transformers leaves out.

Without that scaling a model still runs, but worse, and the export would get the blame.
"""

import copy
import io
import tempfile
from contextlib import redirect_stderr
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig
from transformers.integrations.gguf import read_gguf_metadata

from harness import InputError
from harness.errors import require_extra
from harness.files import digest


def from_pretrained(auto_class: Any, file: Path, **options: Any) -> Any:
    require_extra("quantized", "gguf")
    # Given the file's own folder, transformers would also read another model's tokenizer or adapter there.
    # Its reader draws a progress bar that no setting turns off.
    with tempfile.TemporaryDirectory() as empty, redirect_stderr(io.StringIO()):
        return auto_class.from_pretrained(empty, gguf_file=str(file.absolute()), **options)


def load_config(file: Path) -> Any:
    return copy.deepcopy(_load_config(file, digest(file)))


@lru_cache(maxsize=4)
def _load_config(file: Path, _contents: str) -> Any:
    """Reading it takes seconds, and both the tokenizer and the model need it."""
    config = from_pretrained(AutoConfig, file)
    _restore_rope_scaling(config, file)
    return config


def _restore_rope_scaling(config: Any, file: Path) -> None:
    """Linear scaling, as in Gemma 3, and YaRN. Any other kind is refused."""
    metadata, tensors = read_gguf_metadata(str(file))
    prefix = f"{metadata['general.architecture']}.rope.scaling."
    scaling = {key.removeprefix(prefix): value for key, value in metadata.items() if key.startswith(prefix)}
    kind = "longrope" if "rope_factors_long.weight" in tensors else scaling.pop("type", "none")
    rope = getattr(config, "rope_parameters", None) or {}
    # Sliding-window layers are not scaled.
    rope = rope.get("full_attention", rope)
    if kind == "none" or rope.get("rope_type", "default") != "default":
        return
    if kind not in ("linear", "yarn") or scaling.keys() - {"factor", "original_context_length", "finetuned"}:
        raise InputError(
            f"{file} scales its positions ({kind}) in a way that transformers can't read from a GGUF file. "
            "Serve it with llama-server, and use --model openai:NAME --base-url URL."
        )
    rope |= {"rope_type": kind, "factor": scaling["factor"]}
    if kind == "yarn":
        rope["original_max_position_embeddings"] = scaling["original_context_length"]


def restore_rope_frequencies(hf_model: torch.nn.Module, file: Path) -> None:
    """llama.cpp keeps the scaling of Llama 3.1 and later as a tensor, by which it divides the frequencies."""
    unscaled = getattr(hf_model.config, "rope_parameters", None) or {}
    if unscaled.get("rope_type") != "default" or "rope_freqs.weight" not in read_gguf_metadata(str(file))[1]:
        return
    from gguf import GGUFReader

    [divisors] = [each.data for each in GGUFReader(file).tensors if each.name == "rope_freqs.weight"]
    for name, frequencies in hf_model.named_buffers():
        if name.endswith(".inv_freq"):
            frequencies /= frequencies.new_tensor(divisors)
