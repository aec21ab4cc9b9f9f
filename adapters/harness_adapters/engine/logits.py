"""Logits for only the positions that need them, and the log-probabilities that are read from those."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from harness_adapters.jobs import NOT_FINITE, Job, JobResult, LogprobJob, LogprobResult, Tokens

Rows = NDArray[np.int64]
LogitsChunk = tuple[torch.Tensor, Rows]
"""Logits, and the rows of the pass that they belong to."""


def logits_at(hf_model: torch.nn.Module, rows: Rows, chunk: int, **arguments: Any) -> Iterator[LogitsChunk]:
    """Run the model and yield the logits of `rows` of the flattened batch, `chunk` at a time.

    Each chunk goes through the model's own `forward`, so any scaling or capping of logits still applies.
    A hook replaces the head's input with the chunk, and the decoder runs only for the first one.
    """
    body, head = hf_model.get_decoder(), hf_model.get_output_embeddings()
    picked = torch.as_tensor(rows, device=hf_model.device)
    apart = len(rows) > chunk and head not in body.modules()
    waiting: list[torch.Tensor] = []
    given: list[Any] = []

    def swap(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        if not waiting:
            waiting.extend(inputs[0].flatten(0, 1)[picked].split(chunk))
        return waiting.pop(0)[None]

    def forward(**arguments: Any) -> torch.Tensor:
        with torch.inference_mode(), head.register_forward_pre_hook(swap):
            return hf_model(use_cache=False, **arguments).logits[0]

    with body.register_forward_hook(lambda _, __, output: given.append(output)):
        logits = forward(**arguments)
    while waiting:
        yield logits, rows[:chunk]
        rows = rows[chunk:]
        with _reuse_output(body, given) if apart else nullcontext():
            logits = forward(input_ids=arguments["input_ids"][:1, :1])
    yield logits, rows


@contextmanager
def _reuse_output(body: torch.nn.Module, given: Sequence[Any]) -> Iterator[None]:
    # accelerate and trl give some modules a `forward` of their own.
    own = vars(body).get("forward")
    body.forward = lambda *_, **__: given[0]
    try:
        yield
    finally:
        del body.forward
        if own:
            body.forward = own


@dataclass(frozen=True, slots=True)
class TargetSpan:
    """Tokens that job `index` scores: `targets[i]` follows the token at `start + i`."""

    index: int
    start: int
    targets: Tokens


class LogprobReader:
    """The log-probabilities of one pass's target spans, read from its logits a chunk at a time."""

    def __init__(self, spans: Sequence[TargetSpan]) -> None:
        self._spans = spans
        rows = [np.arange(each.start, each.start + len(each.targets)) for each in spans]
        self.rows: Rows = np.concatenate([np.arange(0), *rows])
        self._targets = np.concatenate([np.arange(0), *(each.targets for each in spans)])
        self._found = np.empty((2, len(self.rows)))

    def take(self, logits: torch.Tensor, rows: Rows) -> None:
        """`logits` are those of `rows`, which are sorted. They are overwritten."""
        mine = np.flatnonzero((rows[0] <= self.rows) & (self.rows <= rows[-1]))
        if not len(mine):
            return
        wanted = np.stack((rows.searchsorted(self.rows[mine]), self._targets[mine]))
        at, targets = torch.as_tensor(wanted, device=logits.device)
        with torch.inference_mode():
            greedy = logits[at, targets] == logits.amax(-1)[at]
            reused = {"out": logits} if logits.dtype == torch.float32 else {"dtype": torch.float32}
            logprobs = torch.log_softmax(logits, -1, **reused)[at, targets]
        self._found[:, mine] = torch.stack((logprobs, greedy)).cpu().numpy()

    def add_to(self, logprob_sums: Mapping[int, "LogprobSum"]) -> Iterator[tuple[int, JobResult]]:
        """Add to each job's sum, and yield the jobs that are now complete."""
        logprobs, greedy = self._found.tolist()
        end = 0
        for span in self._spans:
            start, end = end, end + len(span.targets)
            total = logprob_sums[span.index]
            total.left -= end - start
            total.logprob += sum(logprobs[start:end])
            total.greedy &= all(greedy[start:end])
            if not total.left:
                finite = math.isfinite(total.logprob)
                yield span.index, LogprobResult(total.logprob, total.greedy) if finite else NOT_FINITE


@dataclass(slots=True)
class LogprobSum:
    """A job's running sum, and how many of its tokens are left."""

    left: int
    logprob: float = 0.0
    greedy: bool = True


def logprob_sums(jobs: Mapping[int, Job]) -> dict[int, LogprobSum]:
    return {
        index: LogprobSum(len(job.tokens) - job.start)
        for index, job in jobs.items()
        if isinstance(job, LogprobJob)
    }


def last_mlp(hf_model: torch.nn.Module) -> torch.nn.Module | None:
    """The last layer's dense MLP. No key or value depends on it, so it matters only for logits."""
    found = [module for name, module in hf_model.named_modules() if name.endswith(".mlp")]
    return found[-1] if found and not hasattr(found[-1], "experts") else None


@contextmanager
def only_rows(module: torch.nn.Module | None, rows: Rows, tokens: int) -> Iterator[None]:
    """Let a module that treats each token alone compute `rows` of a pass, and give zeros for the rest."""
    if module is None or len(rows) == tokens:
        yield
        return

    kept = torch.as_tensor(rows, device=next(module.parameters()).device)

    def pick(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        return tuple(each[..., kept, :] for each in inputs)

    def spread(_: torch.nn.Module, __: object, picked: torch.Tensor) -> torch.Tensor:
        whole = picked.new_zeros(*picked.shape[:-2], tokens, picked.shape[-1])
        whole[..., kept, :] = picked
        return whole

    with module.register_forward_pre_hook(pick), module.register_forward_hook(spread):
        yield
