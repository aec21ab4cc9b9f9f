"""The local inference engine, which runs `harness_adapters.jobs` on a transformers model.

Start reading at `engine.py`. Importing this package imports torch.
"""

from harness_adapters.engine.engine import Engine
from harness_adapters.engine.fusions import has_llama_forward
from harness_adapters.engine.onednn import pack, pack_layers, packed_linear, packing_pays

__all__ = ["Engine", "has_llama_forward", "pack", "pack_layers", "packed_linear", "packing_pays"]
