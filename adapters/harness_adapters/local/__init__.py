"""Models whose weights are here: in a folder, in the hub's cache, or in memory.

`inference.py` turns requests into token-level jobs, for the local engine or vLLM. Importing this package
does not import torch.
"""

from harness_adapters.jobs import Tokens
from harness_adapters.local.chat_template import ChatTemplate
from harness_adapters.local.checkpoint import (
    explain_load_errors,
    has_tokenizer,
    locate,
    locate_tokenizer,
    tokenizer_identity,
    weight_files,
    weights_identity,
)
from harness_adapters.local.lora import ADAPTER_CONFIG, adapter_weights_file
from harness_adapters.local.model import LocalModel
from harness_adapters.local.sources import ModelSource, checkpoints, step_of
from harness_adapters.local.tokenizer import PromptTokenizer

__all__ = [
    "ADAPTER_CONFIG",
    "ChatTemplate",
    "LocalModel",
    "ModelSource",
    "PromptTokenizer",
    "Tokens",
    "adapter_weights_file",
    "checkpoints",
    "explain_load_errors",
    "has_tokenizer",
    "locate",
    "locate_tokenizer",
    "step_of",
    "tokenizer_identity",
    "weight_files",
    "weights_identity",
]
