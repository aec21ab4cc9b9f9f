"""Logits for chosen positions only, and the scores and tokens that come from them."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from harness_adapters.engine.jobs import NOT_FINITE, Done, Scored, Write, Written


def logits_at(
    network: torch.nn.Module, tokens: torch.Tensor, rows: Sequence[int], chunk: int, **arguments: Any
) -> Iterator[torch.Tensor]:
    """Run the model on `tokens` and yield the logits of `rows` of the flattened batch, `chunk` at a time.

    Only the input of the model's head is swapped, so whatever the model does to its logits still happens.
    """
    waiting: list[torch.Tensor] = []

    def swap(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        if not waiting:
            waiting.extend(inputs[0].flatten(0, 1)[rows].split(chunk))
        return waiting.pop(0)[None]

    def forward(tokens: torch.Tensor, **arguments: Any) -> torch.Tensor:
        with network.get_output_embeddings().register_forward_pre_hook(swap):
            return network(input_ids=tokens, use_cache=False, **arguments).logits[0].float()

    yield forward(tokens, **arguments)
    while waiting:
        yield forward(tokens[:1, :1])


def read(logits: torch.Tensor, rows: Sequence[int], targets: Sequence[int]) -> Iterator[tuple[float, bool]]:
    """Each target's log-probability in its row, and whether it is the likeliest. Overwrites `logits`."""
    picked = logits[rows, targets]
    top = logits.amax(-1)
    total = logits.sub_(top[:, None]).exp_().sum(-1).log_()
    margins = picked - top[rows]
    return zip((margins - total[rows]).tolist(), (margins == 0).tolist(), strict=True)


@dataclass(slots=True)
class Tally:
    """A score being summed."""

    left: int
    logprob: float = 0.0
    greedy: bool = True

    def add(self, logprob: float, greedy: bool) -> Done | None:
        """Count one token. The last one gives the result."""
        self.left -= 1
        self.logprob += logprob
        self.greedy &= greedy
        if self.left:
            return None
        return Scored(self.logprob, self.greedy) if math.isfinite(self.logprob) else NOT_FINITE


class Writer:
    """An answer being written. It has its own random numbers, so its neighbours can't change it."""

    def __init__(self, job: Write) -> None:
        self.job = job
        self.tokens: list[int] = []
        self._random = random.Random(job.seed)

    def add(self, logits: torch.Tensor) -> Done | None:
        """Choose the next token. The last one gives the result."""
        # numpy finds the maximum several times faster than torch does on a CPU.
        scores = logits.numpy() if logits.is_cpu else logits
        best = int(scores.argmax())
        if not math.isfinite(scores[best]):
            return NOT_FINITE
        self.tokens.append(self._sample(logits) if self.job.temperature else best)
        if len(self.tokens) == self.job.max_tokens or self.job.stopped(self.tokens):
            return Written(tuple(self.tokens))
        return None

    def _sample(self, logits: torch.Tensor) -> int:
        weights = (logits.cpu().double() / self.job.temperature).softmax(-1)
        if self.job.top_p < 1:
            ordered, order = weights.sort(descending=True)
            weights[order[1:][ordered.cumsum(0)[:-1] >= self.job.top_p]] = 0
        bounds = weights.cumsum(0)
        return int(torch.searchsorted(bounds, self._random.random() * bounds[-1], right=True))
