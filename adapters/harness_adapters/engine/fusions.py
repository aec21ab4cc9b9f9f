"""Fused kernels for layers that transformers computes in several steps."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import torch
from torch.nn import functional
from transformers.activations import NewGELUActivation

Undo = Callable[[], None]


def fuse_layers(hf_model: torch.nn.Module) -> list[Undo]:
    undos = []
    for module in hf_model.modules():
        if type(module) is NewGELUActivation:
            undos.append(override(module, partial(functional.gelu, approximate="tanh")))
        elif has_llama_forward(module, "LlamaRMSNorm", "variance_epsilon"):
            settings = {"weight": module.weight, "eps": module.variance_epsilon}
            fused = partial(functional.rms_norm, normalized_shape=module.weight.shape[-1:], **settings)
            if module.weight.ndim == 1:
                undos.append(override(module, fused))
    return undos


def override(module: torch.nn.Module, forward: Callable[[torch.Tensor], torch.Tensor]) -> Undo:
    module.forward = forward
    return partial(delattr, module, "forward")


def has_llama_forward(module: torch.nn.Module, layer: str, attribute: str) -> bool:
    """Whether a module's code is that of one of Llama's layers, which many families copy.

    Most modules lack that layer's `attribute`, which saves importing Llama.
    """
    if not hasattr(module, attribute) or not hasattr(type(module).forward, "__code__"):
        return False
    from transformers.models.llama import modeling_llama

    program = attrgetter(
        "forward.__code__.co_code", "forward.__code__.co_names", "forward.__code__.co_consts"
    )
    return bool(program(type(module)) == program(getattr(modeling_llama, layer)))
