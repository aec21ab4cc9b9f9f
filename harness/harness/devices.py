"""Where a model computes, and in what precision.

Both are plain names, as torch and transformers take them, so that a finished run can be recognised
without the seconds it takes to import torch.
"""

import re
import sys
from pathlib import Path

from harness.errors import InputError, unknown

DTYPES = ("float32", "bfloat16", "float16")
_SHORT_DTYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}
# NVIDIA's driver, AMD's, and either of them under WSL.
_GPU_DRIVER_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def choose_device(device: str | None = None) -> str:
    """`cpu`, `mps`, `cuda` or `cuda:N`. None and `auto` give the best one present."""
    if device in (None, "auto"):
        return "cuda" if _cuda_devices() else "mps" if _has_mps() else "cpu"
    named = re.fullmatch(r"cpu|mps|(cuda)(?::(\d+))?", str(device))
    if not named:
        raise unknown("device", str(device), ["auto", "cpu", "cuda", "cuda:0", "mps"])
    if (named[1] and int(named[2] or 0) >= _cuda_devices()) or (device == "mps" and not _has_mps()):
        raise InputError(f'torch finds no device "{device}" on this machine. Leave --device out, or use cpu.')
    return named[0]


def check_device(device: str | None) -> str | None:
    """Refuse a named device that is absent. The automatic choice, which may import torch, waits."""
    return device if device in (None, "auto") else choose_device(device)


def choose_dtype(dtype: str | None = None, device: str | None = None, saved: str | None = None) -> str:
    """One of `DTYPES`. None and `auto` give `saved`, a checkpoint's own, where the device is fast at it.

    That is on a CUDA device that has bfloat16, and for bfloat16 on a CPU that has instructions for it.
    Elsewhere they give float32, since less precision than the checkpoint's would round a short fine-tuning
    away. Without `saved`, they give bfloat16 on such a CUDA device only.
    """
    if dtype in (None, "auto"):
        on_cuda = (
            _cuda_devices() > 0 if device in (None, "auto") else choose_device(device).startswith("cuda")
        )
        if on_cuda:
            return (saved or "bfloat16") if _cuda_has_bfloat16() else "float32"
        return saved if saved == "bfloat16" and _cpu_has_bfloat16() else "float32"
    name = _SHORT_DTYPES.get(str(dtype), str(dtype))
    if name not in DTYPES:
        raise unknown("dtype", name, ["auto", *DTYPES])
    return name


def _cuda_devices() -> int:
    if sys.platform != "win32" and not any(Path(file).exists() for file in _GPU_DRIVER_FILES):
        return 0
    import torch

    # cuDNN builds a plan for each new shape of attention, and nearly every batch of ours has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return int(torch.cuda.device_count()) if torch.cuda.is_available() else 0


def _cuda_has_bfloat16() -> bool:
    import torch

    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def _cpu_has_bfloat16() -> bool:
    """Whether Linux lists x86's bfloat16 instructions. AMX implies them."""
    listing = Path("/proc/cpuinfo")
    return listing.exists() and "avx512_bf16" in listing.read_text()


def _has_mps() -> bool:
    if sys.platform != "darwin":
        return False
    import torch

    return bool(torch.backends.mps.is_available())
