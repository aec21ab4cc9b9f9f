"""Choosing an answer's tokens, and guessing the next ones so that a pass can check several at once."""

import math
import random
from itertools import cycle, islice

import torch

from harness_adapters.engine.jobs import NOT_FINITE, Done, Write, Written

# If the last so many tokens have stood before, guess so many of those that followed them.
_GUESSES = ((8, 8), (4, 3), (2, 1))


class Writer:
    """An answer being written. It has its own random numbers, so its neighbours can't change it."""

    def __init__(self, job: Write) -> None:
        self.job = job
        self.tokens: list[int] = []
        self._random = random.Random(job.seed)
        # A character for each token, so that `str.rfind` can search them.
        self._seen = "".join(map(chr, job.tokens.tolist()))

    def add(self, logits: torch.Tensor) -> Done | None:
        """Choose the next token. The last one gives the result."""
        # numpy finds the maximum several times faster than torch does on a CPU.
        scores = logits.numpy() if logits.is_cpu else logits
        best = int(scores.argmax())
        if not math.isfinite(scores[best]):
            return NOT_FINITE
        self.tokens.append(self._sample(logits) if self.job.temperature else best)
        self._seen += chr(self.tokens[-1])
        if len(self.tokens) == self.job.max_tokens or self.job.stopped(self.tokens):
            return Written(tuple(self.tokens))
        return None

    def guess(self, most: int) -> list[int]:
        """Likely next tokens, where the answer is quoting its prompt or itself. They change no output."""
        most = min(most, self.job.max_tokens - len(self.tokens) - 1)
        for length, count in _GUESSES:
            if (found := self._seen.rfind(self._seen[-length:], 0, -1)) >= 0:
                return [ord(each) for each in islice(cycle(self._seen[found + length :]), min(count, most))]
        return []

    def _sample(self, logits: torch.Tensor) -> int:
        weights = (logits.cpu().double() / self.job.temperature).softmax(-1)
        if self.job.top_p < 1:
            ordered, order = weights.sort(descending=True)
            weights[order[1:][ordered.cumsum(0)[:-1] >= self.job.top_p]] = 0
        bounds = weights.cumsum(0)
        return int(torch.searchsorted(bounds, self._random.random() * bounds[-1], right=True))
