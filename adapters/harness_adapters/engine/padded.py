"""Ordinary padded batches, for models that can't share prefixes.

Recurrent models read padding like any other token, so padding only ever goes on the right.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from transformers import GenerationConfig

from harness_adapters.engine.limits import BatchLimits
from harness_adapters.engine.logits import LogprobReader, TargetSpan, logits_at, logprob_sums
from harness_adapters.engine.sampler import Sampler, next_tokens
from harness_adapters.jobs import GenerateJob, Job, JobResult, LogprobJob

Kind = TypeVar("Kind", LogprobJob, GenerateJob)
# Prompts this close in length share a batch.
_MAX_LENGTH_SPREAD = 8


def run(
    hf_model: torch.nn.Module, jobs: Mapping[int, Job], limits: BatchLimits
) -> Iterator[tuple[int, JobResult]]:
    scores = {index: job for index, job in jobs.items() if isinstance(job, LogprobJob)}
    generations = {index: job for index, job in jobs.items() if isinstance(job, GenerateJob)}
    for scoring in _batches(scores, limits):
        yield from _score_batch(hf_model, scoring, limits)
    if len(generations) > 1 and _mixes_rows(hf_model):
        limits = replace(limits, logits=1)
    for generating in _batches(generations, limits):
        yield from _generate_batch(hf_model, generating)


def _mixes_rows(hf_model: torch.nn.Module) -> bool:
    """Whether one row's generation depends on another row, as it does in transformers' RWKV."""

    def first_row(neighbour: list[int]) -> torch.Tensor:
        rows = [[11, 12], neighbour]
        return _generate(hf_model, rows, 3, output_logits=True, return_dict_in_generate=True).logits[-1][0]

    return not torch.allclose(first_row([13, 14]), first_row([15, 16]), atol=1e-4)


def _generate(hf_model: torch.nn.Module, rows: list[list[int]], steps: int, **options: Any) -> Any:
    """transformers' own loop, because it knows each architecture's kind of cache."""
    tokens = torch.tensor(rows, device=hf_model.device)
    # A checkpoint's own settings, such as a repetition penalty, would change the logits that we see.
    hf_model.generation_config = GenerationConfig()
    with torch.inference_mode():
        return hf_model.generate(
            tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=steps, use_cache=True, **options
        )


def _batches(jobs: Mapping[int, Kind], limits: BatchLimits) -> Iterator[dict[int, Kind]]:
    """Jobs of about one length, shortest first. Those with equal inputs count once, as choices do."""
    batch: dict[int, Kind] = {}
    rows: set[bytes | int] = set()
    for index, job in sorted(jobs.items(), key=lambda each: (len(each[1].inputs), each[1].inputs.tobytes())):
        row = job.inputs.tobytes() if isinstance(job, LogprobJob) else index
        if batch and row not in rows:
            spread = len(job.inputs) - len(next(iter(batch.values())).inputs)
            # Generating rows take one token a step, so it takes more of them to fill a pass.
            room = limits.tokens * (1 if isinstance(job, LogprobJob) else 8)
            if (
                spread > _MAX_LENGTH_SPREAD
                or (len(rows) + 1) * job.positions > room
                or len(rows) >= limits.logits
            ):
                yield batch
                batch, rows = {}, set()
        batch[index] = job
        rows.add(row)
    if batch:
        yield batch


def _score_batch(
    hf_model: torch.nn.Module, jobs: Mapping[int, LogprobJob], limits: BatchLimits
) -> list[tuple[int, JobResult]]:
    inputs = {job.inputs.tobytes(): torch.tensor(job.inputs, dtype=torch.long) for job in jobs.values()}
    tokens = torch.nn.utils.rnn.pad_sequence(list(inputs.values()), batch_first=True).to(hf_model.device)
    offsets = {key: row * tokens.shape[1] for row, key in enumerate(inputs)}
    reader = LogprobReader(
        [
            TargetSpan(index, offsets[job.inputs.tobytes()] + job.start - 1, job.tokens[job.start :])
            for index, job in jobs.items()
        ]
    )
    for logits, rows in logits_at(hf_model, np.unique(reader.rows), limits.logits, input_ids=tokens):
        reader.take(logits, rows)
    return list(reader.add_to(logprob_sums(jobs)))


def _generate_batch(
    hf_model: torch.nn.Module, jobs: Mapping[int, GenerateJob]
) -> list[tuple[int, JobResult]]:
    """Start where the shortest prompt ends, and feed the rest of the others in place of chosen tokens."""
    samplers = {index: Sampler(job) for index, job in jobs.items()}
    finished: dict[int, JobResult] = {}

    def force(tokens: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        position = tokens.shape[1]
        forced = [int(job.tokens[position]) if position < len(job.tokens) else 0 for job in jobs.values()]
        due = [
            (row, index)
            for row, (index, job) in enumerate(jobs.items())
            if position >= len(job.tokens) and index not in finished
        ]
        chosen = next_tokens(logits[[row for row, _ in due]], [samplers[index] for _, index in due])
        for (row, index), token in zip(due, chosen, strict=True):
            if done := samplers[index].add(token):
                finished[index] = done
            else:
                forced[row] = token
        return torch.full_like(logits, -torch.inf).scatter_(1, tokens.new_tensor(forced)[:, None], 0)

    def stop(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.full((len(tokens),), len(finished) == len(jobs), device=tokens.device)

    shortest = min(len(job.tokens) for job in jobs.values())
    rows = [job.tokens[:shortest].tolist() for job in jobs.values()]
    steps = max(job.positions for job in jobs.values()) + 1 - shortest
    _generate(hf_model, rows, steps, logits_processor=[force], stopping_criteria=[stop])
    return list(finished.items())
