"""The faster of torch's two float32 matrix kernels on this CPU.

oneDNN, given weights in its own layout, can be twice as fast as the default kernel, or slower. It can
also apply an activation and a product while its result is still in registers.
"""

import os
import timeit
from collections.abc import Callable
from functools import cache, partial

import torch
from torch.nn import functional
from transformers.activations import SiLUActivation
from transformers.pytorch_utils import Conv1D

from harness_adapters.engine.fusions import Undo, has_llama_forward, override


def pack(weight: torch.Tensor) -> torch.Tensor:
    """A linear layer's weight in oneDNN's layout."""
    # oneDNN and torch each keep the code for 1,024 shapes, at half a megabyte each, and every size of pass
    # is a new shape. They read these when first used.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), None)


def packed_linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _packed_gating(inputs: torch.Tensor, gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    linear = torch.ops.mkldnn._linear_pointwise
    return linear.binary(inputs, linear(inputs, gate, None, "swish", [], ""), up, None, "mul")


@cache
def packing_pays() -> bool:
    """Whether oneDNN's operators, which are private to torch, exist, are right, and are no slower."""
    generator = torch.Generator().manual_seed(0)
    inputs, weight = (torch.randn(rows, 768, generator=generator) / 4 for rows in (64, 768))
    plain = functional.linear(inputs, weight)
    try:
        packed = pack(weight)
        found = torch.stack((packed_linear(inputs, packed), _packed_gating(inputs, packed, packed)))
    except (AttributeError, RuntimeError):
        return False
    if not torch.allclose(found, torch.stack((plain, functional.silu(plain) * plain)), atol=1e-3):
        return False
    kernels = (partial(packed_linear, inputs, packed), partial(functional.linear, inputs, weight))
    # In turns, so that another program's burst of work slows both alike.
    rounds = [[timeit.timeit(kernel, number=1) for kernel in kernels] for _ in range(12)]
    ours, default = map(min, zip(*rounds, strict=True))
    return bool(ours < 1.2 * default)


def pack_layers(hf_model: torch.nn.Module, keep: bool = False) -> list[Undo]:
    """Move a model to oneDNN where that pays. Calling the undos in reverse restores it bit for bit.

    With `keep`, its own weights stay beside the packed ones.
    """
    if hf_model.device.type != "cpu" or hf_model.dtype != torch.float32 or not packing_pays():
        return []
    modules = list(hf_model.modules())
    embeddings = hf_model.get_input_embeddings().weight
    undos = [
        _pack_layer(layer, keep or layer.weight is embeddings)
        for layer in modules
        if _is_ordinary_linear(layer)
    ]
    return undos + [
        override(module, _gated_mlp(module.gate_proj, module.up_proj, module.down_proj))
        for module in modules
        if _is_gated_mlp(module)
    ]


def _is_ordinary_linear(layer: torch.nn.Module) -> bool:
    """Not one whose weight is stored in another form, or to which a library has added a step."""
    return (
        type(layer) in (torch.nn.Linear, Conv1D)
        and type(layer.weight) is torch.nn.Parameter
        and layer.weight.dtype == torch.float32
        and "forward" not in vars(layer)
        and not layer._forward_hooks
    )


def _pack_layer(layer: torch.nn.Module, keep: bool) -> Undo:
    """Unless the plain weight has another use, the packed one takes its place and its memory is freed."""
    transposed, trained = isinstance(layer, Conv1D), layer.weight.requires_grad
    packed = pack(layer.weight.T if transposed else layer.weight)
    restore = override(layer, partial(packed_linear, weight=packed, bias=layer.bias))
    if keep:
        return restore
    layer.weight = torch.nn.Parameter(packed, requires_grad=False)

    def undo() -> None:
        restore()
        plain = layer.weight.to_dense()
        layer.weight = torch.nn.Parameter(plain.T.contiguous() if transposed else plain, trained)

    return undo


def _is_gated_mlp(module: torch.nn.Module) -> bool:
    """Whether a module's code is Llama's `down(silu(gate(x)) * up(x))`, which many families copy."""
    return (
        has_llama_forward(module, "LlamaMLP", "gate_proj")
        and isinstance(module.act_fn, SiLUActivation | torch.nn.SiLU)
        and all(
            type(layer) is torch.nn.Linear and layer.weight.is_mkldnn and layer.bias is None
            for layer in (module.gate_proj, module.up_proj)
        )
    )


def _gated_mlp(
    gate: torch.nn.Module, up: torch.nn.Module, down: torch.nn.Module
) -> Callable[[torch.Tensor], torch.Tensor]:
    return lambda inputs: down(_packed_gating(inputs, gate.weight, up.weight))
