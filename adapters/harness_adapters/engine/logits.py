"""Logits for chosen positions only, and the scores that come from them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from harness_adapters.engine.jobs import NOT_FINITE, Done, Job, Score, Scored


def logits_at(
    network: torch.nn.Module, tokens: torch.Tensor, rows: Sequence[int], chunk: int, **arguments: Any
) -> Iterator[torch.Tensor]:
    """Run the model on `tokens` and yield the logits of `rows` of the flattened batch, `chunk` at a time.

    The model's own code makes every chunk, so whatever it does to its logits still happens: its head's
    input is swapped for the chunk, and after the first its body only repeats what it gave.
    """
    body, head = network.get_decoder(), network.get_output_embeddings()
    waiting: list[torch.Tensor] = []
    given: list[Any] = []

    def swap(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        if not waiting:
            waiting.extend(inputs[0].flatten(0, 1)[rows].split(chunk))
        return waiting.pop(0)[None]

    def forward(tokens: torch.Tensor, **arguments: Any) -> torch.Tensor:
        with torch.inference_mode(), head.register_forward_pre_hook(swap):
            return network(input_ids=tokens, use_cache=False, **arguments).logits[0].float()

    with body.register_forward_hook(lambda _, __, output: given.append(output)):
        logits = forward(tokens, **arguments)
    while waiting:
        yield logits
        with _repeating(body, given) if head not in body.modules() else nullcontext():
            logits = forward(tokens[:1, :1])
    yield logits


@contextmanager
def _repeating(body: torch.nn.Module, given: Sequence[Any]) -> Iterator[None]:
    body.forward = lambda *_, **__: given[0]
    try:
        yield
    finally:
        del body.forward


def read(logits: torch.Tensor, rows: Sequence[int], targets: Sequence[int]) -> Iterator[tuple[float, bool]]:
    """Each target's log-probability in its row, and whether it is the likeliest. Overwrites `logits`."""
    picked, top = logits[rows, targets], logits.amax(-1)
    with torch.inference_mode():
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


def tallies(jobs: Mapping[int, Job]) -> dict[int, Tally]:
    return {
        index: Tally(len(job.tokens) - job.start) for index, job in jobs.items() if isinstance(job, Score)
    }
