"""Which adapters vLLM applies by itself. All others are merged first, which works for any."""

import json
import re

from safetensors import SafetensorError, safe_open

from harness import InputError
from harness.devices import choose_device
from harness_adapters.lora import adapter
from harness_adapters.lora.sources import Source

# What vLLM takes as `max_lora_rank`. Its default of 16 is below the rank of many adapters.
_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
# vLLM passes over a layer that it knows by another name, and these families have transformers' names.
_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "gemma2", "gemma3_text", "phi3")
# Not the head: with room for a LoRA there, vLLM crashes on a prompt's log-probabilities.
LAYERS = [f"{name}_proj" for name in ("q", "k", "v", "qkv", "o", "gate", "up", "gate_up", "down")]
_PLAIN_WEIGHT = re.compile(
    rf"base_model\.model\.model\.layers\.\d+\.\w+\.({'|'.join(LAYERS)})\.lora_[AB]\.weight"
)
# Settings that change what an adapter computes, and leave no mark on the names of its weights.
_VARIANTS = ("modules_to_save", "layer_replication", "use_bdlora", "use_qalora", "arrow_config")


def native_rank(source: Source, dtype: str, merge: bool | None) -> int | None:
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


def _plain_rank(source: Source) -> int | None:
    root, *adapters = source.chain
    config = adapter.read_config(source.folder)
    try:
        family = json.loads((root.folder / "config.json").read_bytes())["model_type"]
        with safe_open(adapter.weights_file(source.folder), framework="numpy") as file:
            shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    # Merging reads pickled weights too, and says what is wrong with damaged files.
    except (SafetensorError, ValueError, KeyError):
        return None
    is_plain = (
        len(adapters) == 1
        and family in _FAMILIES
        and config["peft_type"] == "LORA"
        and config.get("bias", "none") == "none"
        and config.get("init_lora_weights", True) in (True, False, "gaussian")
        and not any(map(config.get, _VARIANTS))
        and all(map(_PLAIN_WEIGHT.fullmatch, shapes))
    )
    if not is_plain:
        return None
    ranks = [config.get("r", 0), *(shape[0] for name, shape in shapes.items() if ".lora_A." in name)]
    return next((rank for rank in _RANKS if rank >= max(ranks)), None)
