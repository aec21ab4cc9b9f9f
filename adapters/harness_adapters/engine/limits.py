"""The sizes of forward passes and of the KV cache. None of them changes a result."""

from dataclasses import dataclass, replace

import torch

from harness_adapters.engine.upcast import UpcastWeight

_MIB = 1 << 20


@dataclass(frozen=True)
class BatchLimits:
    tokens: int
    """Tokens in one forward pass."""
    logits: int
    """Positions projected to the vocabulary at once."""
    kv_cache_bytes: int
    """The size of the KV cache, unless a single job needs more."""
    block_queries: int
    """Queries of one sequence that attend together."""
    call_cost: int
    """What a call of attention costs, in products of a query and a key."""
    triton: bool = False
    """Whether attention runs in our Triton kernel, which needs no blocks."""

    @classmethod
    def of(cls, hf_model: torch.nn.Module) -> "BatchLimits":
        """Limits that suit a model and its device."""
        vocabulary = hf_model.config.get_text_config().vocab_size
        if hf_model.device.type == "cuda":
            torch.cuda.empty_cache()
            free, _ = torch.cuda.mem_get_info(hf_model.device)
            return cls(8192, 128 * _MIB // vocabulary, free // 2, 1024, 1_000_000, triton=True)
        # Memory is shared with the rest of the machine, so take it in proportion to the model.
        # Weights are left in 16 bits to save memory, so their cache is small too.
        upcast = any(isinstance(weight, UpcastWeight) for weight in hf_model.parameters())
        kv_cache_bytes = max(512 * _MIB, hf_model.get_memory_footprint() // (20 if upcast else 2))
        if hf_model.device.type == "mps":
            return cls(1024, 32 * _MIB // vocabulary, kv_cache_bytes, 512, 100_000)
        # The C allocator reuses blocks under 32 MiB, and takes larger ones from the system page by page.
        return cls(1024, max(64, 7 * _MIB // vocabulary), kv_cache_bytes, 128, 3_000)

    def halved(self) -> "BatchLimits":
        return replace(
            self,
            tokens=max(1, self.tokens // 2),
            logits=max(1, self.logits // 2),
            kv_cache_bytes=self.kv_cache_bytes // 2,
        )
