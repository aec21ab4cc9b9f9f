"""The engine: it sends each job down the tree or to a plain batch, and outlasts a lack of memory."""

import gc
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from harness.requests import Failure
from harness_adapters.engine import attention, kernel, plain
from harness_adapters.engine.jobs import NOT_FINITE, Done, Job, Score, Scored
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.scheduler import Scheduler

_log = logging.getLogger(__name__)


class Engine:
    """Runs jobs on a transformers causal language model, which is the engine's until `release`."""

    def __init__(self, network: torch.nn.Module, limits: Limits | None = None) -> None:
        self._network = network.eval()
        self._limits = limits or Limits.of(network)
        self._undo: list[kernel.Undo] = []
        self._slot_bytes = 0
        self._fixed_positions = _fixed_positions(network)
        self.takes_tree = network.is_backend_compatible() and self._try_tree()
        if not self.takes_tree:
            self.release()

    def release(self) -> torch.nn.Module:
        """The model exactly as it was given, so that a LoRA can change it and a new engine take it."""
        while self._undo:
            self._undo.pop()()
        return self._network

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Done]]:
        """Yield each job's position and result as it finishes."""
        together = {i: job for i, job in enumerate(jobs) if job.positions <= self._fixed_positions}
        alone = [index for index in range(len(jobs)) if index not in together]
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
        left, limits = dict(jobs), self._limits
        while left:
            try:
                for index, done in self._dispatch(left, limits):
                    del left[index]
                    yield index, done
            except (MemoryError, RuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
            else:
                return
            gc.collect()
            if limits.tokens > 1:
                limits = limits.halved()
                continue
            index = max(left, key=lambda index: left[index].positions)
            size = left.pop(index).positions
            yield (
                index,
                Failure(f"Out of memory with {size} tokens alone. Try --dtype bfloat16, or fewer shots."),
            )
            limits = self._limits

    def _dispatch(self, jobs: Mapping[int, Job], limits: Limits) -> Iterator[tuple[int, Done]]:
        if self.takes_tree and all(job.positions <= self._fixed_positions for job in jobs.values()):
            with self._tree_attention():
                yield from Scheduler(
                    self._network, jobs, limits, limits.store_bytes // self._slot_bytes
                ).run()
        else:
            yield from plain.run(self._network, jobs, limits)

    @contextmanager
    def _tree_attention(self) -> Iterator[None]:
        config = self._network.config.get_text_config()
        usual, config._attn_implementation = config._attn_implementation, attention.NAME
        try:
            yield
        finally:
            config._attn_implementation = usual

    def _try_tree(self) -> bool:
        """Whether a small tree gets the scores of plain batches.

        Trying is surer than a list of architectures: it finds any layer that mixes neighbouring tokens
        outside attention, or that ignores position ids.
        """
        trunk = [11, 12, 13]
        twigs = ([14, 15, 16, 17], [18, 19, 20, 21], [22, 23, 24, 25])
        jobs = {i: Score(np.array(trunk + twig, dtype=np.int32), len(trunk)) for i, twig in enumerate(twigs)}
        expected = dict(plain.run(self._network, jobs, self._limits))
        self._undo = kernel.pack_layers(self._network)
        scheduler = Scheduler(self._network, jobs, self._limits, slots=len(trunk) + sum(map(len, twigs)))
        try:
            with self._tree_attention():
                found = dict(scheduler.run())
        except Exception as error:
            _log.debug("The model can't take a tree", exc_info=error)
            return False
        self._slot_bytes = scheduler.store.slot_bytes
        tolerance = (
            1e-3 if self._network.dtype == torch.float32 else 64 * torch.finfo(self._network.dtype).eps
        )
        return self._slot_bytes > 0 and all(_close(found[i], expected[i], tolerance) for i in jobs)


def _close(a: Done, b: Done, tolerance: float) -> bool:
    return isinstance(a, Scored) and isinstance(b, Scored) and abs(a.logprob - b.logprob) <= tolerance


def _fixed_positions(network: torch.nn.Module) -> float:
    """The length past which a model encodes positions by the size of the whole pass, so jobs can't mix."""
    config = network.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return float(rope["original_max_position_embeddings"])
    if getattr(config, "attn_temperature_tuning", False):
        return float(config.floor_scale - 1)
    return float("inf")


def _is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception of its own: the CPU's allocator and MPS say it in words.
    words = ("out of memory", "allocate memory", "not enough memory", "bad_alloc", "invalid buffer size")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        w in str(error).lower() for w in words
    )
