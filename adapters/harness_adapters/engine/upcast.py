"""float32 arithmetic on 16-bit weights, which stay memory-mapped and are upcast a tile at a time.

16-bit numbers are exact in float32, so results are those of a float32 model, in half the memory.
Where it can, the engine runs linear layers with `fbgemm.py` instead.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from harness_adapters.engine.onednn import pack, packed_linear, packing_pays

aten = torch.ops.aten

# A tile of this many rows is still in the CPU's cache when it is multiplied.
_TILE_ROWS = 512
# Below this many tokens it is faster to reorder the inputs for oneDNN once than each tile in turn.
_FEW_TOKENS = 256
_VIEWS = (aten.detach, aten.alias, aten.t, aten.transpose, aten.permute, aten.select, aten.slice, aten.view)


class UpcastWeight(torch.Tensor):
    """A read-only weight that is float32 to the model's code, and is stored in 16 bits.

    Linear layers and embeddings read only what they need. Any other operation gets a float32 copy.
    """

    stored: torch.Tensor
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, stored: torch.Tensor) -> "UpcastWeight":
        # torch refuses a view that is made in inference mode of a tensor that was not.
        with torch.inference_mode(False):
            weight: UpcastWeight = torch.Tensor._make_wrapper_subclass(
                cls, stored.shape, strides=stored.stride(), dtype=torch.float32, device=stored.device
            )
        weight.stored = stored
        return weight

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, _: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        operation, kwargs = function.overloadpacket, kwargs or {}
        match args:
            case UpcastWeight() as weight, *rest if operation in _VIEWS:
                return cls(function(weight.stored, *rest, **kwargs))
            case UpcastWeight() as weight, *rest if operation is aten.embedding:
                return function(weight.stored, *rest, **kwargs).float()
            case UpcastWeight(), *_ if function._schema.is_mutable:
                raise RuntimeError(f"{function} would change a memory-mapped weight")
            case inputs, UpcastWeight() as weight, *bias if operation is aten.linear:
                return _linear(inputs, weight.stored, *bias)
            case bias, inputs, UpcastWeight() as weight if operation is aten.addmm and not kwargs:
                return _linear(inputs, weight.stored.T, bias)
            # transformers joins the weights of a layer's experts as it loads them.
            case [*parts], *rest if operation in (aten.cat, aten.stack) and all(
                type(p) is cls for p in parts
            ):
                return cls(function([part.stored for part in parts], *rest, **kwargs))
        with torch.inference_mode(False):
            args, kwargs = tree_map_only(cls, lambda weight: weight.stored.float(), (args, kwargs))
        return function(*args, **kwargs)


def _linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    result = rows.new_empty(len(rows), len(weight))
    buffer = rows.new_empty(min(_TILE_ROWS, len(weight)), weight.shape[1])
    onednn = len(rows) > 0 and packing_pays()
    packed_rows = pack(rows) if onednn and len(rows) < _FEW_TOKENS else None
    for stored, columns in zip(weight.split(_TILE_ROWS), result.split(_TILE_ROWS, dim=1), strict=True):
        tile = buffer[: len(stored)].copy_(stored)
        if packed_rows is not None:
            columns.copy_(packed_linear(tile, packed_rows).T)
        elif onednn:
            columns.copy_(packed_linear(rows, tile))
        else:
            torch.mm(rows, tile.T, out=columns)
    if bias is not None:
        result += bias
    return result.view(*inputs.shape[:-1], len(weight))


class DeferUpcast(TorchFunctionMode):
    """While a model loads under this, converting a 16-bit matrix to float32 gives an `UpcastWeight`."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        _: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.Tensor.to and kwargs.get("dtype") is torch.float32:
            tensor = args[0]
            if tensor.is_cpu and tensor.ndim > 1 and tensor.dtype in (torch.float16, torch.bfloat16):
                return UpcastWeight(tensor)
        return function(*args, **kwargs)


def upcast_on_use(hf_model: torch.nn.Module) -> None:
    """Make a model that was loaded in 16 bits compute in float32, without copying its matrices."""
    matrices = [weight for weight in hf_model.parameters() if weight.ndim > 1 and weight.element_size() == 2]
    _replace(hf_model, {id(weight): UpcastWeight(weight.data) for weight in matrices})
    for tensor in (*hf_model.parameters(), *hf_model.buffers()):
        if tensor.is_floating_point() and tensor.element_size() == 2:
            tensor.data = tensor.data.float()


def materialize(hf_model: torch.nn.Module, weights: Collection[torch.Tensor]) -> None:
    """Replace those of `weights` that are stored in 16 bits with ordinary ones. Tied weights stay tied."""
    _replace(hf_model, {id(each): each.stored.float() for each in weights if isinstance(each, UpcastWeight)})


def _replace(hf_model: torch.nn.Module, by_id: Mapping[int, torch.Tensor]) -> None:
    new = {key: torch.nn.Parameter(tensor) for key, tensor in by_id.items()}
    for module in hf_model.modules():
        for name, weight in list(module.named_parameters(recurse=False)):
            if id(weight) in new:
                setattr(module, name, new[id(weight)])
