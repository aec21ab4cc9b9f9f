"""Walking the tree: fill each pass with tokens, drop sequences as they end, and admit the next."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
import torch

from harness_adapters.engine.attention import TreePass, tree_attention
from harness_adapters.engine.batch import Batch, Running, Turn
from harness_adapters.engine.jobs import Done, Job, Write
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.logits import logits_at, read, tallies
from harness_adapters.engine.shortcuts import last_feed_forward, only_rows
from harness_adapters.engine.store import Store
from harness_adapters.engine.tree import grow
from harness_adapters.engine.writer import Writer


class Scheduler:
    """Sequences run in the tree's order, so a prefix is always computed no later than what follows it."""

    def __init__(self, network: torch.nn.Module, jobs: Mapping[int, Job], limits: Limits, slots: int) -> None:
        self._network = network
        self._last_layer = last_feed_forward(network)
        self._limits = limits
        self._queue = deque(grow(jobs))
        self._running: list[Running] = []
        self._tallies = tallies(jobs)
        needs = [job.positions for job in jobs.values()]
        self.store = Store(max(min(slots, sum(needs)), *needs))
        # The slots that the next branch in the queue starts from.
        self._fork = self.store.take(0)

    def run(self) -> Iterator[tuple[int, Done]]:
        while (batch := self._fill()).tokens:
            yield from self._step(batch)

    def _fill(self) -> Batch:
        batch = Batch(self._limits)
        for sequence in self._sequences():
            batch.add(sequence)
            if not batch.room:
                break
        return batch

    def _sequences(self) -> Iterator[Running]:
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
                self._running.append(Running(branch, slots, branch.fork, waiting, writer))
                yield self._running[-1]
            else:
                self.store.release(slots)

    def _step(self, batch: Batch) -> list[tuple[int, Done]]:
        finished: list[tuple[int, Done]] = []
        settled: set[Running] = set()
        for chunk, logits in enumerate(self._forward(batch)):
            wanted = batch.chunks[chunk]
            finished += _write(wanted.turns, logits, settled)
            if wanted.readings:
                indices, rows, targets = map(list, zip(*wanted.readings, strict=True))
                for index, found in zip(indices, read(logits, rows, targets), strict=True):
                    if done := self._tallies[index].add(*found):
                        finished.append((index, done))
        for sequence in self._running:
            if not sequence.waiting:
                self.store.release(sequence.slots)
        self._running = [sequence for sequence in self._running if sequence.waiting]
        return finished

    def _forward(self, batch: Batch) -> Iterator[torch.Tensor]:
        """The batch's chunks of logits."""
        network = self._network
        tree_pass = TreePass(batch.pieces, self.store, self._limits, network.device)
        tokens = torch.tensor([batch.tokens], device=network.device)
        # A model's head may not take an empty input, so a pass that only reads prompts projects one row.
        rows = list(batch.rows) or [0]
        chunks = logits_at(network, tokens, rows, self._limits.logits, **tree_pass.arguments())
        with tree_attention(network), only_rows(self._last_layer, rows, len(batch.tokens)):
            return chain([next(chunks)], chunks)


def _write(turns: Iterable[Turn], logits: torch.Tensor, settled: set[Running]) -> Iterator[tuple[int, Done]]:
    """Choose tokens for as long as they are those guessed. A wrong guess's slot is written over later."""
    for turn in turns:
        sequence = turn.sequence
        if sequence in settled:
            continue
        if done := turn.writer.add(logits[turn.row]):
            settled.add(sequence)
            yield sequence.branch.index, done
        elif turn.writer.tokens[-1] == turn.guess:
            sequence.position += 1
        else:
            settled.add(sequence)
            sequence.waiting = turn.writer.tokens[-1:]
