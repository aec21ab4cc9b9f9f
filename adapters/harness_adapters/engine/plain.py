"""Plain batches, for models that can't take a tree.

Recurrent models read padding like any other token, so none ever stands before a token that counts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import torch
from transformers import GenerationConfig

from harness_adapters.engine.jobs import Done, Job, Score, Write
from harness_adapters.engine.limits import Limits
from harness_adapters.engine.logits import logits_at, read, tallies
from harness_adapters.engine.writer import Writer

Kind = TypeVar("Kind", Score, Write)
# Prompts this close in length share a batch.
_SPREAD = 8


def run(network: torch.nn.Module, jobs: Mapping[int, Job], limits: Limits) -> Iterator[tuple[int, Done]]:
    scores = {index: job for index, job in jobs.items() if isinstance(job, Score)}
    writes = {index: job for index, job in jobs.items() if isinstance(job, Write)}
    for scoring in _batches(scores, limits):
        yield from _score(network, scoring, limits)
    if len(writes) > 1 and _mixes_rows(network):
        limits = replace(limits, logits=1)
    for writing in _batches(writes, limits):
        yield from _write(network, writing)


def _mixes_rows(network: torch.nn.Module) -> bool:
    """Whether one row's writing depends on another row, as it does in transformers' RWKV."""

    def first_row(neighbour: list[int]) -> torch.Tensor:
        rows = [[11, 12], neighbour]
        return _generate(network, rows, 3, output_logits=True, return_dict_in_generate=True).logits[-1][0]

    return not torch.allclose(first_row([13, 14]), first_row([15, 16]), atol=1e-4)


def _generate(network: torch.nn.Module, rows: list[list[int]], steps: int, **options: Any) -> Any:
    """transformers' own loop, because it knows each architecture's kind of cache."""
    tokens = torch.tensor(rows, device=network.device)
    # A checkpoint's own settings, such as a repetition penalty, would change the logits that we see.
    network.generation_config = GenerationConfig()
    return network.generate(
        tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=steps, use_cache=True, **options
    )


def _batches(jobs: Mapping[int, Kind], limits: Limits) -> Iterator[dict[int, Kind]]:
    """Jobs of about one length, shortest first. Those with equal inputs count once, as choices do."""
    batch: dict[int, Kind] = {}
    rows: set[bytes | int] = set()
    for index, job in sorted(jobs.items(), key=lambda each: (len(each[1].inputs), each[1].inputs.tobytes())):
        row = job.inputs.tobytes() if isinstance(job, Score) else index
        if batch and row not in rows:
            spread = len(job.inputs) - len(next(iter(batch.values())).inputs)
            # Rows being written take one token a step, so it takes more of them to fill a pass.
            room = limits.tokens * (1 if isinstance(job, Score) else 8)
            if spread > _SPREAD or (len(rows) + 1) * job.positions > room or len(rows) >= limits.logits:
                yield batch
                batch, rows = {}, set()
        batch[index] = job
        rows.add(row)
    if batch:
        yield batch


def _score(network: torch.nn.Module, jobs: Mapping[int, Score], limits: Limits) -> list[tuple[int, Done]]:
    inputs = {job.inputs.tobytes(): torch.tensor(job.inputs, dtype=torch.long) for job in jobs.values()}
    tokens = torch.nn.utils.rnn.pad_sequence(list(inputs.values()), batch_first=True).to(network.device)
    offsets = {key: row * tokens.shape[1] for row, key in enumerate(inputs)}
    wanted = [
        (index, offsets[job.inputs.tobytes()] + position, target)
        for index, job in jobs.items()
        for position, target in enumerate(job.tokens[job.start :].tolist(), job.start - 1)
    ]
    indices, rows, targets = map(list, zip(*wanted, strict=True))
    found: list[tuple[float, bool]] = []
    for logits in logits_at(network, tokens, rows, limits.logits):
        found += read(logits, list(range(len(logits))), targets[len(found) : len(found) + len(logits)])
    sums = tallies(jobs)
    return [(i, done) for i, each in zip(indices, found, strict=True) if (done := sums[i].add(*each))]


def _write(network: torch.nn.Module, jobs: Mapping[int, Write]) -> list[tuple[int, Done]]:
    """Start where the shortest prompt ends, and feed the rest of the others in place of chosen tokens."""
    writers = {index: Writer(job) for index, job in jobs.items()}
    finished: dict[int, Done] = {}

    def choose(tokens: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        position = tokens.shape[1]
        forced = torch.full_like(logits, -torch.inf)
        for row, (index, writer) in enumerate(writers.items()):
            if position < len(writer.job.tokens):
                forced[row, int(writer.job.tokens[position])] = 0
            elif index not in finished:
                if done := writer.add(logits[row]):
                    finished[index] = done
                else:
                    forced[row, writer.tokens[-1]] = 0
        return forced

    def stop(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.full((len(tokens),), len(finished) == len(jobs), device=tokens.device)

    shortest = min(len(job.tokens) for job in jobs.values())
    rows = [job.tokens[:shortest].tolist() for job in jobs.values()]
    steps = max(job.positions for job in jobs.values()) + 1 - shortest
    _generate(network, rows, steps, logits_processor=[choose], stopping_criteria=[stop])
    return list(finished.items())
