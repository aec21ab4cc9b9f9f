"""Finding out whether a model gives correct results when jobs share prefixes."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import median

import numpy as np
import torch

from harness_adapters.engine import padded
from harness_adapters.engine.limits import BatchLimits
from harness_adapters.engine.scheduler import Scheduler
from harness_adapters.jobs import JobResult, LogprobJob, LogprobResult

log = logging.getLogger(__name__)

_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_PREFIX = [0, 1, 2]
_SUFFIXES = [list(range(start, start + 4)) for start in range(3, 39, 4)]


def probe_prefix_sharing(
    hf_model: torch.nn.Module, limits: BatchLimits, prepare: Callable[[], None]
) -> tuple[BatchLimits, int]:
    """Check that, after `prepare`, a small prefix tree gets the scores that padded batches got before.

    Returns the limits that work and the KV cache's bytes per token, or 0 bytes if none do. Trying is surer
    than a list of architectures: it finds a layer that mixes neighbouring tokens outside attention, or one
    that ignores position ids.
    """
    layers = getattr(hf_model.config.get_text_config(), "layer_types", None) or ()
    if not hf_model.is_backend_compatible() or set(layers) - _ATTENTION_LAYERS:
        return limits, 0
    # A vocabulary's first tokens are often untrained, and rounding moves their scores far more than others'.
    first = (vocabulary := len(hf_model.get_input_embeddings().weight)) // 32
    suffixes = _SUFFIXES[:3] if hf_model.dtype == torch.float32 else _SUFFIXES
    jobs = {
        i: LogprobJob((first + np.array(_PREFIX + suffix, dtype=np.int32)) % vocabulary, len(_PREFIX))
        for i, suffix in enumerate(suffixes)
    }
    expected = dict(padded.run(hf_model, jobs, limits))
    prepare()
    # Triton may be absent, or lack the C compiler that it needs.
    for tried in dict.fromkeys((limits, replace(limits, triton=False))):
        scheduler = Scheduler(hf_model, jobs, tried, slots=len(_PREFIX) + sum(map(len, suffixes)))
        try:
            found = dict(scheduler.run())
        # Model code that expects something other than our attention can fail in any way.
        except Exception:
            log.debug("The model can't share prefixes", exc_info=True)
            continue
        if _agree(found, expected, hf_model.dtype):
            return tried, scheduler.kv_cache.slot_bytes
    return limits, 0


def _agree(found: Mapping[int, JobResult], expected: Mapping[int, JobResult], dtype: torch.dtype) -> bool:
    gaps = [
        abs(a.logprob - b.logprob)
        for i, a in found.items()
        if isinstance(a, LogprobResult) and isinstance(b := expected[i], LogprobResult)
    ]
    if len(gaps) < len(expected):
        return False
    if dtype == torch.float32:
        return max(gaps) <= 1e-3
    # In bfloat16, rounding alone moves a typical score by 0.25 and a rare one by 2. A fault moves nearly all.
    return median(gaps) <= 96 * float(torch.finfo(dtype).eps)


def max_shared_length(hf_model: torch.nn.Module) -> float:
    """The length past which a model encodes positions by the size of the whole pass, so jobs can't mix."""
    config = hf_model.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return float(rope["original_max_position_embeddings"])
    if getattr(config, "attn_temperature_tuning", False):
        return float(config.floor_scale - 1)
    return float("inf")
