"""Which LoRA adapters vLLM applies by itself. All others are merged first, which works for any."""

import re

from harness import InputError
from harness.devices import choose_device
from harness_adapters.local import checkpoint, lora
from harness_adapters.local.sources import ModelSource

# What vLLM takes as `max_lora_rank`. Its default of 16 is below the rank of many adapters.
_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
# vLLM passes over a layer that it knows by another name, and these families have transformers' names.
_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "gemma2", "gemma3_text", "phi3")
# Not the head: with room for a LoRA there, vLLM crashes on a prompt's log-probabilities.
LAYERS = [f"{name}_proj" for name in ("q", "k", "v", "qkv", "o", "gate", "up", "gate_up", "down")]
_PLAIN_WEIGHT = re.compile(
    rf"base_model\.model\.model\.layers\.\d+\.\w+\.({'|'.join(LAYERS)})\.lora_[AB]\.weight"
)


def native_rank(source: ModelSource, dtype: str, merge: bool | None) -> int | None:
    """The `max_lora_rank` at which vLLM runs a model as saved: 0 for whole weights, None for merging."""
    if not source.base:
        return 0
    on_gpu = choose_device().startswith("cuda")
    # On a CPU, vLLM copies an adapter's matrices for every token.
    if merge or (merge is None and not on_gpu):
        return None
    # Its LoRA kernels for a GPU take only 16-bit numbers.
    rank = None if on_gpu and dtype == "float32" else _plain_rank(source)
    if rank is None and merge is False:
        raise InputError(f"vLLM can't apply {source.name} by itself. Leave -M merge=false out.")
    return rank


def _plain_rank(source: ModelSource) -> int | None:
    root, *adapters = source.chain
    config = lora.read_config(source.folder)
    # Empty for pickled or damaged weights. Merging reads the first, and says what is wrong with the second.
    headers = checkpoint.tensor_headers(lora.adapter_weights_file(source.folder))
    is_plain = (
        len(adapters) == 1
        and checkpoint.configuration(root.folder).get("model_type") in _FAMILIES
        and lora.is_plain(source.folder)
        and config.get("bias", "none") == "none"
        and not config.get("modules_to_save")
        # vLLM ignores these, and would scale every layer by `lora_alpha / r`.
        and not (config.get("rank_pattern") or config.get("alpha_pattern"))
        and all(map(_PLAIN_WEIGHT.fullmatch, headers))
    )
    if not (headers and is_plain):
        return None
    return next((rank for rank in _RANKS if rank >= config.get("r", 0)), None)
