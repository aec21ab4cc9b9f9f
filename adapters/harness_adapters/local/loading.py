"""Loading a checkpoint's parts through transformers. What can't be loaded as it was saved is refused."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.utils import logging

from harness import InputError
from harness.errors import one_line
from harness_adapters.local.codec import Codec

_WINDOW_NAMES = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "context_length")
# For models that state none, such as recurrent ones.
_DEFAULT_WINDOW = 2048


def load_codec(
    folder: Path,
    tokenizer_folder: Path,
    *,
    window: int | None,
    trust_remote_code: bool,
    thinking: bool | None = None,
) -> Codec:
    """The model's tokenizer with its window and end tokens. The weights are not read."""
    with reading(tokenizer_folder):
        config = _config(folder, trust_remote_code).get_text_config()
        tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder, trust_remote_code=trust_remote_code)
        sources = [config, tokenizer]
        if (folder / "generation_config.json").is_file():
            sources.append(GenerationConfig.from_pretrained(folder))
    ends: set[int] = set()
    for source in sources:
        if (end := getattr(source, "eos_token_id", None)) is not None:
            ends.update([end] if isinstance(end, int) else end)
    stated = next((size for name in _WINDOW_NAMES if (size := getattr(config, name, 0) or 0) > 0), None)
    if window and stated and window > stated:
        raise InputError(f"window={window} is more than the model's own window. Use {stated} or less.")
    return Codec(tokenizer, window or stated or _DEFAULT_WINDOW, frozenset(ends), thinking)


def load_network(folder: Path, *, dtype: str, device: str, trust_remote_code: bool) -> torch.nn.Module:
    """The transformers model, with every weight from the checkpoint."""
    if device == "cpu":
        # Memory taken by transformers' loading threads is not reused when the engine repacks the weights.
        os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    with reading(folder), fitting(folder, dtype):
        config = _config(folder, trust_remote_code)
        # transformers' default attention can't cap scores, and some versions then leave the cap out.
        capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
        network, report = AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=dtype,
            device_map=None if device == "cpu" else device,
            trust_remote_code=trust_remote_code,
            attn_implementation="eager" if capped else None,
            output_loading_info=True,
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{folder} lacks {len(missing)} of a language model's weights, such as {missing[0]}, "
            "which would be random. Save the whole model, with any LoRA merged or in a folder of its own."
        )
    return network


def _config(folder: Path, trust_remote_code: bool) -> Any:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
    kind = (config.architectures or [config.model_type])[0]
    if config.is_encoder_decoder or kind.endswith(("MaskedLM", "Classification", "QuestionAnswering")):
        raise InputError(f"{folder} holds a {kind}. Name a causal language model, such as GPT-2 or Llama.")
    return config


@contextmanager
def fitting(folder: Path, dtype: str) -> Iterator[None]:
    """Turn a GPU that is too small for a language model into one line of advice."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        smaller = "--dtype bfloat16" if dtype == "float32" else "vllm: on several GPUs"
        raise InputError(f"{folder} does not fit the GPU's free memory in {dtype}. Try {smaller}.") from error


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn whatever stops a folder from loading into one line that names it."""
    logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    # Damaged files raise the errors of json, pickle, safetensors, tokenizers and torch, with no common base.
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{folder} needs its own Python code to load. If you trust it, add -M trust_remote_code=true."
            ) from error
        raise InputError(f"{folder} can't be loaded ({one_line(error)}). Check that it is whole.") from error
