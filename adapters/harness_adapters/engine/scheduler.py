"""Continuous batching: fill each forward pass with tokens, drop finished sequences, and admit new ones."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import torch

from harness_adapters.engine.attention import SdpaPass, Segment, TreePass, tree_attention
from harness_adapters.engine.cuda_graphs import CudaGraphs
from harness_adapters.engine.kv_cache import KVCache, Slots
from harness_adapters.engine.limits import BatchLimits
from harness_adapters.engine.logits import (
    LogitsChunk,
    LogprobReader,
    Rows,
    TargetSpan,
    last_mlp,
    logits_at,
    logprob_sums,
    only_rows,
)
from harness_adapters.engine.prefix_tree import Branch, build_tree
from harness_adapters.engine.sampler import Sampler, next_tokens
from harness_adapters.jobs import GenerateJob, Job, JobResult


@dataclass(slots=True, eq=False)
class ActiveSequence:
    """A branch of the prefix tree that has its slots in the KV cache."""

    branch: Branch
    slots: Slots
    position: int
    waiting: list[int]
    """Tokens that have not been through the model, from `position` on."""
    sampler: Sampler | None


@dataclass(frozen=True, slots=True)
class DecodeStep:
    """The sampler picks the token after the pass's `row`, and one after each accepted speculative token."""

    row: int
    sequence: ActiveSequence
    sampler: Sampler
    speculated: list[int]


@dataclass(slots=True)
class PassBatch:
    """The tokens of one forward pass, and the results that are wanted from it."""

    room: int
    tokens: list[int] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    spans: list[TargetSpan] = field(default_factory=list)
    decode_steps: list[DecodeStep] = field(default_factory=list)

    def add(self, sequence: ActiveSequence) -> None:
        """Take as many of the sequence's waiting tokens as fit."""
        start, taken = sequence.position, sequence.waiting[: self.room]
        end, offset = start + len(taken), len(self.tokens) - start
        sequence.position, sequence.waiting = end, sequence.waiting[len(taken) :]
        for span in sequence.branch.spans:
            first = max(start, span.start)
            if first < min(end, span.start + len(span.targets)):
                targets = span.targets[first - span.start : end - span.start]
                self.spans.append(TargetSpan(span.index, offset + first, targets))
        if (sampler := sequence.sampler) and not sequence.waiting:
            speculated = sampler.speculate(self.room - len(taken))
            self.decode_steps.append(DecodeStep(offset + end - 1, sequence, sampler, speculated))
            taken += speculated
        self.tokens += taken
        self.room -= len(taken)
        self.segments.append(Segment(sequence.slots[: start + len(taken)], start))


class Scheduler:
    """Sequences run in the tree's order, so a prefix is always computed no later than what follows it."""

    def __init__(
        self, hf_model: torch.nn.Module, jobs: Mapping[int, Job], limits: BatchLimits, slots: int
    ) -> None:
        self._hf_model = hf_model
        self._last_mlp = last_mlp(hf_model)
        self._limits = limits
        self._queue = deque(build_tree(jobs))
        self._running: list[ActiveSequence] = []
        self._sums = logprob_sums(jobs)
        needs = [job.positions for job in jobs.values()]
        # Generation keeps its slots until it ends, and scoring only for the passes that compute it.
        written = sum(job.positions for job in jobs.values() if isinstance(job, GenerateJob))
        useful = min(sum(needs), written + limits.tokens + 2 * max(needs))
        self.kv_cache = KVCache(max(min(slots, useful), *needs))
        replayed = limits.triton and written and hf_model.device.type == "cuda"
        self._graphs = CudaGraphs(hf_model, limits.logits if replayed else 0, max(needs))
        # The slots that the next branch in the queue starts from.
        self._fork = self.kv_cache.allocate(0)

    def run(self) -> Iterator[tuple[int, JobResult]]:
        while (batch := self._fill()).tokens:
            yield from self._step(batch)

    def _fill(self) -> PassBatch:
        batch = PassBatch(self._limits.tokens)
        for sequence in self._sequences():
            batch.add(sequence)
            if not batch.room:
                break
        return batch

    def _sequences(self) -> Iterator[ActiveSequence]:
        """The running sequences, then as many new ones as the KV cache has room for."""
        yield from self._running.copy()
        while self._queue and self._queue[0].job.positions - len(self._fork) <= self.kv_cache.free:
            branch = self._queue.popleft()
            job = branch.job
            slots = np.concatenate((self._fork, self.kv_cache.allocate(job.positions - branch.fork)))
            fork = slots[: self._queue[0].fork if self._queue else 0]
            self.kv_cache.retain(slots)
            self.kv_cache.retain(fork)
            self.kv_cache.release(self._fork)
            self._fork = fork
            if waiting := job.inputs[branch.fork :].tolist():
                sampler = Sampler(job) if isinstance(job, GenerateJob) else None
                self._running.append(ActiveSequence(branch, slots, branch.fork, waiting, sampler))
                yield self._running[-1]
            else:
                self.kv_cache.release(slots)

    def _step(self, batch: PassBatch) -> list[tuple[int, JobResult]]:
        reader = LogprobReader(batch.spans)
        samplers = {
            step.row + n: step.sampler for step in batch.decode_steps for n in range(len(step.speculated) + 1)
        }
        # A model's head may not take an empty input, so a pass that only reads prompts projects one row.
        rows = np.array(sorted({*reader.rows.tolist(), *samplers}) or [0])
        chosen: dict[int, int] = {}
        for logits, chunk in self._forward(batch, rows):
            if due := {row: place for place, row in enumerate(chunk.tolist()) if row in samplers}:
                theirs = logits if len(due) == len(chunk) else logits[list(due.values())]
                chosen.update(zip(due, next_tokens(theirs, [samplers[row] for row in due]), strict=True))
            reader.take(logits, chunk)
        finished = [
            (step.sequence.branch.index, done)
            for step in batch.decode_steps
            if (done := _accept(step, chosen))
        ]
        finished += reader.add_to(self._sums)
        for sequence in self._running:
            if not sequence.waiting:
                self.kv_cache.release(sequence.slots)
        self._running = [sequence for sequence in self._running if sequence.waiting]
        return finished

    def _forward(self, batch: PassBatch, rows: Rows) -> Iterator[LogitsChunk]:
        """The logits of `rows`, in chunks."""
        tree_pass = self._tree_pass(batch)
        if (logits := self._graphs.logits(tree_pass)) is not None:
            return iter([(logits[rows], rows)])
        chunks = logits_at(self._hf_model, rows, self._limits.logits, **tree_pass.arguments())
        with tree_attention(self._hf_model), only_rows(self._last_mlp, rows, len(batch.tokens)):
            return chain([next(chunks)], chunks)

    def _tree_pass(self, batch: PassBatch) -> TreePass:
        if not self._limits.triton:
            return SdpaPass(batch.tokens, batch.segments, self.kv_cache, self._hf_model.device, self._limits)
        from harness_adapters.engine.triton import TritonPass

        return TritonPass(batch.tokens, batch.segments, self.kv_cache, self._hf_model.device)


def _accept(step: DecodeStep, chosen: Mapping[int, int]) -> JobResult | None:
    """Add tokens while they match the speculative ones. A rejected token's slot is overwritten later."""
    for row, speculated in enumerate([*step.speculated, None], step.row):
        if done := step.sampler.add(chosen[row]):
            return done
        if chosen[row] != speculated:
            break
        step.sequence.position += 1
    step.sequence.waiting = step.sampler.tokens[-1:]
    return None
