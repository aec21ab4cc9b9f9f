"""FBGEMM's kernel for 16-bit weights, which upcasts them in registers and computes in float32.

It is faster than upcasting a tile at a time, most of all in a pass of few tokens. It needs a packed copy of
each weight, of the same size, so the memory-mapped original is dropped from memory once it is copied.
"""

import ctypes
import math
import mmap
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from harness_adapters.engine.fusions import Undo, override
from harness_adapters.engine.upcast import UpcastWeight

# FBGEMM packs from float32, so each thread holds a float32 copy of this many weights.
_CHUNK_WEIGHTS = 1 << 24
_MAX_THREADS = 8


def pack_mapped_layers(hf_model: torch.nn.Module) -> list[Undo]:
    """Move the linear layers whose 16-bit weights are memory-mapped to FBGEMM, on x86 Linux."""
    layers = [
        layer
        for layer in hf_model.modules()
        if type(layer) is torch.nn.Linear
        and isinstance(layer.weight, UpcastWeight)
        and "forward" not in vars(layer)
    ]
    if not (layers and sys.platform == "linux" and is_available()):
        return []
    # The system can evict mapped pages when memory runs short, but not packed copies.
    if 2 * sum(layer.weight.stored.nbytes for layer in layers) > _physical_memory():
        return []
    files = _file_mappings()
    mapped = [layer for layer in layers if any(layer.weight.stored.data_ptr() in each for each in files)]
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MAX_THREADS)) as pool:
        return list(filter(None, pool.map(_pack_layer, mapped)))


@cache
def is_available() -> bool:
    """torch has these operators only on x86, and they are private."""
    try:
        packed = torch.ops.quantized.linear_prepack_fp16(torch.ones(1, 1), None)
        return bool(torch.ops.quantized.linear_dynamic_fp16(torch.ones(1, 1), packed) == 1)
    except (AttributeError, RuntimeError):
        return False


def _pack_layer(layer: torch.nn.Module) -> Undo | None:
    weight = layer.weight.stored
    largest = max(abs(float(each)) for each in weight.aminmax())
    # FBGEMM would clamp an infinite weight, and so hide a damaged checkpoint.
    if not (weight.is_contiguous() and torch.finfo(torch.float16).tiny <= largest < math.inf):
        return None
    # It stores float16. Scaled by a power of two to the top of that range, a bfloat16 weight is exact
    # unless it is a billion times smaller than the largest, which float32's sums would lose too.
    scale = 2.0 ** (15 - math.frexp(largest)[1])
    chunks = [
        torch.ops.quantized.linear_prepack_fp16(rows.float().mul_(scale), None)
        for rows in weight.split(max(1, _CHUNK_WEIGHTS // weight.shape[1]))
    ]
    _drop_pages(weight)
    return override(layer, partial(_linear, chunks=chunks, scale=scale, bias=layer.bias))


def _linear(
    inputs: torch.Tensor, chunks: Sequence[Any], scale: float, bias: torch.Tensor | None
) -> torch.Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1]).contiguous()
    parts = [torch.ops.quantized.linear_dynamic_fp16(rows, chunk) for chunk in chunks]
    result = (torch.cat(parts, 1) if len(parts) > 1 else parts[0]).div_(scale)
    if bias is not None:
        result += bias
    return result.view(*inputs.shape[:-1], result.shape[1])


def _physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE


def _file_mappings() -> list[range]:
    """The addresses at which this process maps files. Other memory has the inode 0."""
    lines = map(bytes.split, Path("/proc/self/maps").read_bytes().splitlines())
    return [range(*(int(end, 16) for end in line[0].split(b"-"))) for line in lines if line[4] != b"0"]


def _drop_pages(weight: torch.Tensor) -> None:
    """Free the whole pages of a weight that is mapped from a file. They are read again if it is used."""
    skipped = -weight.data_ptr() % mmap.PAGESIZE
    length = max(0, weight.nbytes - skipped) // mmap.PAGESIZE * mmap.PAGESIZE
    start = ctypes.c_void_p(weight.data_ptr() + skipped)
    ctypes.CDLL(None).madvise(start, ctypes.c_size_t(length), mmap.MADV_DONTNEED)
