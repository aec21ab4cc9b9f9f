"""Choosing the next token, and proposing speculative tokens by prompt lookup."""

import random
from collections.abc import Sequence
from itertools import cycle, islice

import torch

from harness_adapters.jobs import NOT_FINITE, GenerateJob, GenerateResult, JobResult

# (n, count): if the last n tokens occurred before, propose `count` of the tokens that followed them.
_LOOKUPS = ((8, 8), (4, 3), (2, 1))


class Sampler:
    """One job's generated tokens. It has its own random generator, so the batch can't change a sample."""

    def __init__(self, job: GenerateJob) -> None:
        self.job = job
        self.tokens: list[int] = []
        self.random = random.Random(job.seed)
        # A character for each token, so that `str.rfind` can search them.
        self._seen = "".join(map(chr, job.tokens.tolist()))

    def add(self, token: int) -> JobResult | None:
        """Append a token from `next_tokens`. Returns the result if it is the last."""
        if token < 0:
            return NOT_FINITE
        self.tokens.append(token)
        self._seen += chr(token)
        if len(self.tokens) == self.job.max_tokens or self.job.stopped(self.tokens):
            return GenerateResult(tuple(self.tokens))
        return None

    def speculate(self, most: int) -> list[int]:
        """Speculative tokens, where the reply quotes its prompt or itself. They change no output."""
        # Checking a speculative token would use up a random number, so sampling gets none.
        if self.job.temperature or not self.tokens:
            return []
        most = min(most, self.job.max_tokens - len(self.tokens) - 1)
        for length, count in _LOOKUPS:
            if (found := self._seen.rfind(self._seen[-length:], 0, -1)) >= 0:
                return [ord(each) for each in islice(cycle(self._seen[found + length :]), min(count, most))]
        return []


def next_tokens(logits: torch.Tensor, samplers: Sequence[Sampler]) -> list[int]:
    """Each row's next token, for its sampler, or -1 where the row is not finite."""
    # numpy finds the maximum several times faster than torch does on a CPU.
    best = torch.as_tensor(logits.float().numpy().argmax(-1)) if logits.is_cpu else logits.argmax(-1)
    finite = logits.gather(1, best[:, None])[:, 0].isfinite()
    if rows := [row for row, sampler in enumerate(samplers) if sampler.job.temperature]:
        best[rows] = _sample(logits[rows], [samplers[row] for row in rows]).to(best.device)
    return list(best.where(finite, -1).tolist())


def _sample(logits: torch.Tensor, samplers: Sequence[Sampler]) -> torch.Tensor:
    # MPS has no float64.
    scores = (logits.cpu() if logits.is_mps else logits).double()
    settings = [(each.job.temperature, each.job.top_p, each.random.random()) for each in samplers]
    temperature, top_p, drawn = scores.new_tensor(settings).T[..., None]
    weights = (scores / temperature).softmax(-1)
    if (top_p < 1).any():
        ordered, order = weights.sort(descending=True)
        weights.scatter_(1, order[:, 1:], ordered[:, 1:] * (ordered.cumsum(1)[:, :-1] < top_p))
    bounds = weights.cumsum(1)
    return torch.searchsorted(bounds, drawn * bounds[:, -1:], right=True)[:, 0]
