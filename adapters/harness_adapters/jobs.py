"""The token-level interface of the local engine and of vLLM. Nothing here needs torch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness import Failure

Tokens = NDArray[np.int32]


@dataclass(frozen=True, slots=True)
class LogprobJob:
    """Sum the log-probabilities of `tokens[start:]`, where 0 < start < len(tokens)."""

    tokens: Tokens
    start: int

    @property
    def inputs(self) -> Tokens:
        return self.tokens[:-1]

    @property
    def positions(self) -> int:
        """How many tokens go through the model."""
        return len(self.tokens) - 1


@dataclass(frozen=True, slots=True)
class GenerateJob:
    """Continue `tokens` until `stopped` is true of the new tokens, or there are `max_tokens` of them."""

    tokens: Tokens
    max_tokens: int
    stopped: Callable[[Sequence[int]], bool]
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0

    @property
    def inputs(self) -> Tokens:
        return self.tokens

    @property
    def positions(self) -> int:
        """How many tokens go through the model, at most."""
        return len(self.tokens) + self.max_tokens - 1


@dataclass(frozen=True, slots=True)
class LogprobResult:
    logprob: float
    greedy: bool


@dataclass(frozen=True, slots=True)
class GenerateResult:
    tokens: tuple[int, ...]
    """The new tokens, including the one that stopped it."""


Job = LogprobJob | GenerateJob
JobResult = LogprobResult | GenerateResult | Failure
RunJobs = Callable[[Sequence[Job]], Iterable[tuple[int, JobResult]]]
"""An engine: it yields each job's position and result as it finishes."""

NOT_FINITE = Failure("The model gave a number that is not finite. Check its weights, or try --dtype float32.")
UNKNOWN_TOKEN = Failure("The text has a token that the model lacks. Use the tokenizer it was trained with.")


def common_prefix_length(a: NDArray[np.integer], b: NDArray[np.integer]) -> int:
    """The length of two arrays' common prefix."""
    length = min(len(a), len(b))
    differences = np.flatnonzero(a[:length] != b[:length])
    return int(differences[0]) if len(differences) else length
