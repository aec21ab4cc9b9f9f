"""The faster of torch's two float32 matrix kernels on this CPU.

oneDNN, given weights in its own layout, can be twice as fast as the default kernel, or slower.
"""

import timeit
from collections.abc import Callable
from functools import cache, partial

import torch
from transformers.pytorch_utils import Conv1D

Undo = Callable[[], None]


def pack(weight: torch.Tensor) -> torch.Tensor:
    """A linear layer's weight in oneDNN's layout."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), None)


def packed_linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


@cache
def packing_pays() -> bool:
    """Whether oneDNN's operators, which are private to torch, exist, agree with the default and are no slower."""
    generator = torch.Generator().manual_seed(0)
    inputs, weight = torch.randn(64, 768, generator=generator), torch.randn(768, 768, generator=generator)
    default = partial(torch.nn.functional.linear, inputs, weight)
    try:
        packed = partial(packed_linear, inputs, pack(weight))
        if not torch.allclose(packed(), default(), atol=1e-3):
            return False
    except (AttributeError, RuntimeError):
        return False
    return min(timeit.repeat(packed, number=1, repeat=9)) < 1.1 * min(
        timeit.repeat(default, number=1, repeat=9)
    )


def pack_layers(network: torch.nn.Module) -> list[Undo]:
    """Move the linear layers to oneDNN where that pays. Each undo gives a layer its exact weight back."""
    if network.device.type != "cpu" or not packing_pays():
        return []
    embeddings = network.get_input_embeddings().weight
    return [
        _pack_layer(layer, keep=layer.weight is embeddings)
        for layer in network.modules()
        if type(layer) in (torch.nn.Linear, Conv1D) and layer.weight.dtype == torch.float32
    ]


def _pack_layer(layer: torch.nn.Module, keep: bool) -> Undo:
    """Unless the plain weight has another use, the packed one takes its place and its memory is freed."""
    transposed = isinstance(layer, Conv1D)
    packed = pack(layer.weight.T if transposed else layer.weight)
    layer.forward = partial(packed_linear, weight=packed, bias=layer.bias)
    if not keep:
        layer.weight = torch.nn.Parameter(packed, requires_grad=False)

    def undo() -> None:
        nonlocal packed
        del layer.forward
        if not keep:
            plain = packed.to_dense()
            layer.weight = torch.nn.Parameter(plain.T.contiguous() if transposed else plain)
        del packed

    return undo
