"""Starting vLLM: its options, and an environment in which it listens on loopback and sends no telemetry."""

import dataclasses
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import InputError
from harness.errors import one_line
from harness.options import refuse_unknown
from harness_adapters.vllm.native_lora import LAYERS

# They set speed and memory, so outputs are reused across them.
SIZING = frozenset(
    {
        "block_size",
        "cpu_offload_gb",
        "disable_custom_all_reduce",
        "distributed_executor_backend",
        "enable_chunked_prefill",
        "enable_expert_parallel",
        "enable_prefix_caching",
        "enforce_eager",
        "gpu_memory_utilization",
        "kv_cache_memory_bytes",
        "max_lora_rank",
        "max_num_batched_tokens",
        "max_num_seqs",
        "pipeline_parallel_size",
        "tensor_parallel_size",
    }
)
# The harness tokenizes and stops, and a model's own sampling defaults are ignored.
_FIXED = {"skip_tokenizer_init": True, "generation_config": "vllm", "logprobs_mode": "raw_logprobs"}
_NOT_OPTIONS = (
    *_FIXED,
    "model",
    "enable_lora",
    "lora_target_modules",
    "override_generation_config",
    "hf_token",
)
_CPU_CACHE_BYTES = 4 << 30


def prepare_environment() -> None:
    """Call before importing vllm. Variables that the user has set are kept."""
    defaults = {
        "VLLM_NO_USAGE_STATS": "1",
        # Its warnings are mostly about what we set on purpose.
        "VLLM_LOGGING_LEVEL": "ERROR",
        "VLLM_LOGGING_STREAM": "ext://sys.stderr",
        # See `max_model_len` below.
        "VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1",
    }
    if os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1") == "127.0.0.1":
        # torch's own sockets go by an interface, and by default take one that other machines reach.
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        defaults |= {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def check_options(options: Mapping[str, Any], own: list[str]) -> None:
    if fixed := [name for name in options if name in _NOT_OPTIONS]:
        raise InputError(f"The harness decides vLLM's {fixed[0]}. Leave -M {fixed[0]} out.")
    if others := options.keys() - SIZING:
        from vllm import EngineArgs

        known = [*own, *(field.name for field in dataclasses.fields(EngineArgs))]
        refuse_unknown(sorted(others), known, "model option", "vllm")


def check_device(device: str) -> None:
    from vllm.platforms import current_platform

    if device != current_platform.device_type:
        raise InputError(
            f"This build of vLLM computes on {current_platform.device_type}. Leave --device out, "
            "and choose GPUs with CUDA_VISIBLE_DEVICES."
        )


def start(folder: Path, *, window: int, lora_rank: int, options: Mapping[str, Any]) -> Any:
    """vLLM's `LLMEngine` for the weights in a folder."""
    with _stdout_to_stderr():
        from vllm import LLM
        from vllm.platforms import current_platform

        # vLLM wants a place for the token that follows a full context. It never goes through the model.
        defaults: dict[str, Any] = {"max_model_len": window + 1, "use_tqdm_on_load": False}
        # A multimodal model would otherwise load its processor, which needs the tokenizer that we skip.
        defaults["language_model_only"] = True
        if lora_rank:
            defaults |= {"enable_lora": True, "max_lora_rank": lora_rank, "lora_target_modules": LAYERS}
        if current_platform.is_cpu():
            # There it would compile for minutes, and ask for 92% of the machine's memory.
            defaults["enforce_eager"] = True
            if "gpu_memory_utilization" not in options:
                defaults["kv_cache_memory_bytes"] = _CPU_CACHE_BYTES
            # Its own processes would each import it again, and keep a core for scheduling.
            os.environ.setdefault("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
        try:
            return LLM(str(folder), **defaults | dict(options) | _FIXED).llm_engine
        # Its checks and its worker processes raise errors of every kind.
        except Exception as error:
            raise InputError(
                f"vLLM could not start ({one_line(error)}). If it lacks memory, try -M window=4096."
            ) from error


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Worker processes inherit the descriptor, and what they print must not land in `--json`."""
    usual = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(usual, 1)
        os.close(usual)
