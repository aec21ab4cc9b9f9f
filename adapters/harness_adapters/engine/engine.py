"""The engine: it sends each job down the tree or to a plain batch, and outlasts a lack of memory."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import torch

from harness import Failure
from harness_adapters.engine import plain
from harness_adapters.engine.fusions import Undo, fuse_layers
from harness_adapters.engine.jobs import NOT_FINITE, UNKNOWN_TOKEN, Done, Job
from harness_adapters.engine.kernel import pack_layers
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.scheduler import Scheduler
from harness_adapters.engine.suitability import longest_shared, try_tree

log = logging.getLogger(__name__)

# Only CUDA has an exception of its own: the CPU's allocator and MPS say it in words.
_OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "bad_alloc", "invalid buffer size")


class Engine:
    """Runs jobs on a transformers causal language model, which is the engine's until `release`."""

    def __init__(self, network: torch.nn.Module, limits: Limits | None = None) -> None:
        self._network = network.eval()
        limits = limits or Limits.of(network)
        self._longest_shared = longest_shared(network)
        self._undos: list[Undo] = []
        self.limits, self._slot_bytes = try_tree(
            network, limits, lambda: self._undos.extend(pack_layers(network) + fuse_layers(network))
        )
        if self.limits != limits:
            log.info("Triton can't run here, so attention is slower. It needs Linux and a C compiler.")
        if not self.takes_tree:
            log.info("This model can't share work between prompts, so it runs in plain batches, more slowly.")
            self.release()

    @property
    def takes_tree(self) -> bool:
        return bool(self._slot_bytes)

    def release(self) -> torch.nn.Module:
        """The model with its weights as given, so that a LoRA can change it and a new engine take it."""
        while self._undos:
            self._undos.pop()()
        return self._network

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Done]]:
        """Yield each job's position and result as it finishes."""
        vocabulary = len(self._network.get_input_embeddings().weight)
        together, alone = {}, []
        for index, job in enumerate(jobs):
            if job.tokens.max() >= vocabulary:
                yield index, UNKNOWN_TOKEN
            elif job.positions > self._longest_shared:
                alone.append(index)
            else:
                together[index] = job
        for index, done in self._within_memory(together):
            # A NaN passes through a mask, so it may have come from a neighbour.
            if done == NOT_FINITE:
                alone.append(index)
            else:
                yield index, done
        for index in alone:
            yield from self._within_memory({index: jobs[index]})

    def _within_memory(self, jobs: Mapping[int, Job]) -> Iterator[tuple[int, Done]]:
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

    def _dispatch(self, jobs: Mapping[int, Job], limits: Limits) -> Iterator[tuple[int, Done]]:
        if self._slot_bytes and all(job.positions <= self._longest_shared for job in jobs.values()):
            return Scheduler(self._network, jobs, limits, limits.store_bytes // self._slot_bytes).run()
        return plain.run(self._network, jobs, limits)


def _is_out_of_memory(error: Exception) -> bool:
    said = str(error).lower()
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(w in said for w in _OUT_OF_MEMORY)
