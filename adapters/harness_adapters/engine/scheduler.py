"""Walking the tree: fill each pass with tokens, drop sequences as they end, and admit the next."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch

from harness_adapters.engine.attention import TreePass
from harness_adapters.engine.blocks import Piece
from harness_adapters.engine.jobs import Done, Job, Score, Write
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.logits import Tally, Writer, logits_at, read
from harness_adapters.engine.shortcuts import last_feed_forward, only_rows
from harness_adapters.engine.store import Slots, Store
from harness_adapters.engine.tree import Branch, grow


@dataclass(slots=True, eq=False)
class _Sequence:
    """A branch that holds its slots."""

    branch: Branch
    slots: Slots
    position: int
    waiting: list[int]
    """Tokens that have not been through the model, from `position` on."""
    writer: Writer | None


@dataclass(slots=True)
class _Batch:
    """The tokens of one pass, and what is wanted from it."""

    tokens: list[int] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    rows: dict[int, int] = field(default_factory=dict)
    """For each token that needs logits, its row in them."""
    readings: list[tuple[int, int, int]] = field(default_factory=list)
    """Job, row and target."""
    writers: list[tuple[_Sequence, Writer, int]] = field(default_factory=list)

    def add(self, sequence: _Sequence, limits: Limits) -> None:
        """Take as many of the sequence's waiting tokens as fit."""
        start = sequence.position
        end = start + min(len(sequence.waiting), limits.tokens - len(self.tokens))
        # Readings begin somewhere in a branch and run on, so every token from the first may need logits.
        first_read = min((reading.start for reading in sequence.branch.readings), default=end)
        end = min(end, max(start, first_read) + limits.logits - len(self.rows))
        offset = len(self.tokens) - start
        self.tokens += sequence.waiting[: end - start]
        self.pieces.append(Piece(sequence.slots[:end], start))
        sequence.position, sequence.waiting = end, sequence.waiting[end - start :]
        for reading in sequence.branch.readings:
            for position in range(max(start, reading.start), min(end, reading.start + len(reading.targets))):
                target = int(reading.targets[position - reading.start])
                self.readings.append((reading.index, self._row(offset + position), target))
        if sequence.writer and not sequence.waiting:
            self.writers.append((sequence, sequence.writer, self._row(offset + end - 1)))

    def is_full(self, limits: Limits) -> bool:
        return len(self.tokens) >= limits.tokens or len(self.rows) >= limits.logits

    def _row(self, token: int) -> int:
        return self.rows.setdefault(token, len(self.rows))


class Scheduler:
    """Sequences run in the tree's order, so a prefix is always computed no later than what follows it."""

    def __init__(self, network: torch.nn.Module, jobs: Mapping[int, Job], limits: Limits, slots: int) -> None:
        self._network = network
        self._last_layer = last_feed_forward(network)
        self._limits = limits
        self._queue = deque(grow(jobs))
        self._running: list[_Sequence] = []
        self._tallies = {
            i: Tally(len(job.tokens) - job.start) for i, job in jobs.items() if isinstance(job, Score)
        }
        needs = [job.positions for job in jobs.values()]
        self.store = Store(max(min(slots, sum(needs)), *needs))
        self._fork = self.store.take(0)
        """The slots that the next branch in the queue starts from."""

    def run(self) -> Iterator[tuple[int, Done]]:
        while (batch := self._fill()).tokens:
            yield from self._step(batch)

    def _fill(self) -> _Batch:
        batch = _Batch()
        for sequence in self._sequences():
            batch.add(sequence, self._limits)
            if sequence.waiting or batch.is_full(self._limits):
                break
        return batch

    def _sequences(self) -> Iterator[_Sequence]:
        """Those running, then as many new ones as the store has room for."""
        yield from self._running.copy()
        while self._queue and self._queue[0].job.positions - len(self._fork) <= self.store.free:
            branch = self._queue.popleft()
            job = branch.job
            slots = np.concatenate((self._fork, self.store.take(job.positions - branch.fork)))
            fork = slots[: self._queue[0].fork if self._queue else 0]
            self.store.hold(slots)
            self.store.hold(fork)
            self.store.release(self._fork)
            self._fork = fork
            if waiting := job.inputs[branch.fork :].tolist():
                writer = Writer(job) if isinstance(job, Write) else None
                self._running.append(_Sequence(branch, slots, branch.fork, waiting, writer))
                yield self._running[-1]
            else:
                self.store.release(slots)

    @torch.inference_mode()
    def _step(self, batch: _Batch) -> list[tuple[int, Done]]:
        device = self._network.device
        tree_pass = TreePass(batch.pieces, self.store, self._limits, device)
        tokens = torch.tensor([batch.tokens], device=device)
        # A model's head may not take an empty input, so a pass that only reads prompts projects one row.
        rows = list(batch.rows) or [0]
        with only_rows(self._last_layer, rows, len(batch.tokens)):
            (logits,) = logits_at(self._network, tokens, rows, len(rows), **tree_pass.arguments())

        finished = []
        for sequence, writer, row in batch.writers:
            if done := writer.add(logits[row]):
                finished.append((sequence.branch.index, done))
            else:
                sequence.waiting = writer.tokens[-1:]
        if batch.readings:
            indices, rows, targets = map(list, zip(*batch.readings, strict=True))
            for index, found in zip(indices, read(logits, rows, targets), strict=True):
                if done := self._tallies[index].add(*found):
                    finished.append((index, done))
        for sequence in self._running:
            if not sequence.waiting:
                self.store.release(sequence.slots)
        self._running = [sequence for sequence in self._running if sequence.waiting]
        return finished
