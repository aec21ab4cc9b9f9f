"""Faster layers: a LoRA added in place, oneDNN's matrix product on a CPU, and a fused RMS norm."""

from functools import partial
from typing import Any

import torch
from peft.tuners import lora
from transformers.pytorch_utils import Conv1D

from harness_adapters import engine
from harness_adapters.engine import has_llama_forward


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """Weights stay unpacked: the backward pass transposes them, and two packed copies cost memory."""
    if _suits_kernel(weight) and engine.packing_pays():
        return engine.packed_linear(inputs, weight, bias)
    return torch.nn.functional.linear(inputs, weight, bias)


def replace_layers(hf_model: torch.nn.Module) -> None:
    for layer in hf_model.modules():
        if type(layer) is lora.Linear and type(layer.base_layer) in (torch.nn.Linear, Conv1D):
            layer.forward = partial(_adapted, layer)
        elif type(layer) in (torch.nn.Linear, Conv1D):
            layer.forward = partial(_plain, layer)


def _suits_kernel(tensor: torch.Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def _weight(layer: torch.nn.Module) -> torch.Tensor:
    return layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def _plain(layer: torch.nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    if not _suits_kernel(inputs):
        return type(layer).forward(layer, inputs)
    return _OneDnnLinear.apply(inputs, _weight(layer), layer.bias)


def _adapted(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
    base = layer.base_layer
    if layer.disable_adapters:
        return base(inputs)
    (name,) = layer.active_adapters
    down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
    if (dtype := base.weight.dtype) != torch.float32:
        inputs, down, up = inputs.to(dtype), down.to(dtype), up.to(dtype)
    return _LoraLinear.apply(inputs, _weight(base), base.bias, down, up, layer.scaling[name])


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        ctx.save_for_backward(inputs if weight.requires_grad else None, weight)
        return linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        of_inputs, of_weight, of_bias = ctx.needs_input_grad
        rows = gradient.reshape(-1, gradient.shape[-1])
        return (
            linear(gradient, weight.T) if of_inputs else None,
            linear(rows.T, inputs.reshape(len(rows), -1).T) if of_weight else None,
            rows.sum(0) if of_bias else None,
        )


class _LoraLinear(torch.autograd.Function):
    """A frozen layer and its LoRA, added in place where peft makes three more tensors of that size."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        down: torch.Tensor,
        up: torch.Tensor,
        scale: float,
    ) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        narrow, ctx.scale = linear(rows, down).mul_(scale), scale
        ctx.save_for_backward(rows, weight, down, up, narrow)
        outputs = linear(inputs, weight, bias)
        outputs.view(len(rows), -1).addmm_(narrow, up.T)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        rows, weight, down, up, narrow = ctx.saved_tensors
        wide = gradient.reshape(len(rows), -1)
        of_narrow = linear(wide, up.T).mul_(ctx.scale)
        of_inputs = None
        if ctx.needs_input_grad[0]:
            of_inputs = linear(wide, weight.T).addmm_(of_narrow, down).view(*gradient.shape[:-1], -1)
        return of_inputs, None, None, of_narrow.T @ rows, (narrow.T @ wide).T, None


def replace_norms(hf_model: torch.nn.Module) -> None:
    """Replace frozen float32 copies of Llama's RMS norm. In 16 bits, ours would round differently."""
    for layer in hf_model.modules():
        same = has_llama_forward(layer, "LlamaRMSNorm", "variance_epsilon")
        if same and layer.weight.dtype == torch.float32 and not layer.weight.requires_grad:
            layer.forward = partial(_normed, layer)


def _normed(layer: torch.nn.Module, hidden_states: torch.Tensor) -> torch.Tensor:
    return _RMSNorm.apply(layer.weight, layer.variance_epsilon, hidden_states)


class _RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: torch.Tensor, epsilon: float, inputs: torch.Tensor) -> torch.Tensor:
        length = torch.linalg.vector_norm(inputs, dim=-1, keepdim=True)
        scale = length.square_().div_(len(weight)).add_(epsilon).rsqrt_()
        ctx.save_for_backward(weight, inputs, scale)
        return (inputs * scale).mul_(weight)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[None, None, torch.Tensor]:
        weight, inputs, scale = ctx.saved_tensors
        weighted = gradient * weight
        along = (weighted * inputs).sum(-1, keepdim=True).mul_(scale.square()).div_(-len(weight))
        return None, None, weighted.addcmul_(inputs, along).mul_(scale)
