"""Which adapters vLLM applies by itself. All others are merged first, which works for any."""

import json
import re

from safetensors import SafetensorError, safe_open

from harness.devices import choose_device
from harness_adapters.lora import adapter
from harness_adapters.lora.sources import Source

# What vLLM takes as `max_lora_rank`. Its default of 16 is below the rank of many adapters.
_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
# vLLM passes over a layer that it knows by another name, and these families have transformers' names.
_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "gemma2", "gemma3_text", "phi3")
_PLAIN_WEIGHT = re.compile(r"base_model\.model\.model\.layers\.\d+\.\w+\.\w+_proj\.lora_[AB]\.weight")
# Settings that change what an adapter computes, and leave no mark on the names of its weights.
_VARIANTS = ("modules_to_save", "layer_replication", "use_bdlora", "use_qalora", "arrow_config")


def native_rank(source: Source, dtype: str) -> int | None:
    """The `max_lora_rank` at which vLLM runs a model as saved: 0 for whole weights, None if it can't."""
    root, *adapters = source.chain
    if not adapters:
        return 0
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
    # vLLM's LoRA kernels for a GPU take only 16-bit numbers.
    if not is_plain or (dtype == "float32" and choose_device().startswith("cuda")):
        return None
    ranks = [config.get("r", 0), *(shape[0] for name, shape in shapes.items() if ".lora_A." in name)]
    return next((rank for rank in _RANKS if rank >= max(ranks)), None)
