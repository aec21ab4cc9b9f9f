"""Sends jobs to the scheduler or to padded batches, and retries with smaller ones when out of memory."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import torch

from harness import Failure
from harness_adapters.engine import padded
from harness_adapters.engine.fbgemm import pack_mapped_layers
from harness_adapters.engine.fusions import Undo, fuse_layers
from harness_adapters.engine.limits import BatchLimits
from harness_adapters.engine.onednn import pack_layers
from harness_adapters.engine.probe import max_shared_length, probe_prefix_sharing
from harness_adapters.engine.scheduler import Scheduler
from harness_adapters.jobs import NOT_FINITE, UNKNOWN_TOKEN, Job, JobResult

log = logging.getLogger(__name__)

_LARGEST_COPY = 2 << 30
# Only CUDA has an exception of its own: the CPU's allocator and MPS say it in words.
_OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "bad_alloc", "invalid buffer size")


class Engine:
    """Runs jobs on a transformers causal language model.

    It packs the model's weights and fuses its layers, until `release`. A `borrowed` model keeps its own
    parameters, to which an optimizer may refer, so only a small one is packed, in a copy.
    """

    def __init__(
        self, hf_model: torch.nn.Module, limits: BatchLimits | None = None, *, borrowed: bool = False
    ) -> None:
        self._hf_model = hf_model.eval()
        limits = limits or BatchLimits.of(hf_model)
        self._max_shared_length = max_shared_length(hf_model)
        # This does not depend on the architecture, so it stays if the probe fails.
        self._undos: list[Undo] = [] if borrowed else pack_mapped_layers(hf_model)
        kept = len(self._undos)

        def prepare() -> None:
            if not borrowed:
                self._undos += pack_layers(hf_model) + fuse_layers(hf_model)
            # A trainer's own `forward` may turn on autocast, which packed weights don't follow.
            elif hf_model.get_memory_footprint() <= _LARGEST_COPY and "forward" not in vars(hf_model):
                self._undos += pack_layers(hf_model, keep=True)

        self.limits, self._slot_bytes = probe_prefix_sharing(hf_model, limits, prepare)
        if self.limits != limits:
            log.info("Triton can't run here, so attention is slower. It needs Linux and a C compiler.")
        if not self.shares_prefixes:
            log.info("This model can't share work between prompts, so it runs more slowly.")
            self._undo(kept)

    @property
    def shares_prefixes(self) -> bool:
        return bool(self._slot_bytes)

    def release(self) -> torch.nn.Module:
        """The model, with its layers and weights as they were given."""
        self._undo(kept=0)
        return self._hf_model

    def _undo(self, kept: int) -> None:
        while len(self._undos) > kept:
            self._undos.pop()()

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, JobResult]]:
        """Yield each job's position and result as it finishes."""
        vocabulary = len(self._hf_model.get_input_embeddings().weight)
        together, alone = {}, []
        for index, job in enumerate(jobs):
            if job.tokens.max() >= vocabulary:
                yield index, UNKNOWN_TOKEN
            elif job.positions > self._max_shared_length:
                alone.append(index)
            else:
                together[index] = job
        for index, done in self._run_with_retries(together):
            # A NaN passes through a mask, so it may have come from a neighbour.
            if done == NOT_FINITE:
                alone.append(index)
            else:
                yield index, done
        for index in alone:
            yield from self._run_with_retries({index: jobs[index]})

    def _run_with_retries(self, jobs: Mapping[int, Job]) -> Iterator[tuple[int, JobResult]]:
        """When memory runs out, do what is left in smaller batches. A job too large by itself fails."""
        left, limits = dict(jobs), self.limits
        while left:
            try:
                for index, done in self._dispatch(left.copy(), limits):
                    del left[index]
                    yield index, done
                return
            except (MemoryError, RuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
            if limits.tokens > 1:
                limits = limits.halved()
                continue
            index = max(left, key=lambda index: left[index].positions)
            size = left.pop(index).positions
            yield index, Failure(f"Out of memory on {size} tokens. Try --dtype bfloat16, or fewer shots.")
            limits = self.limits

    def _dispatch(self, jobs: Mapping[int, Job], limits: BatchLimits) -> Iterator[tuple[int, JobResult]]:
        if self._slot_bytes and all(job.positions <= self._max_shared_length for job in jobs.values()):
            return Scheduler(self._hf_model, jobs, limits, limits.kv_cache_bytes // self._slot_bytes).run()
        return padded.run(self._hf_model, jobs, limits)


def _is_out_of_memory(error: Exception) -> bool:
    said = str(error).lower()
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(w in said for w in _OUT_OF_MEMORY)
