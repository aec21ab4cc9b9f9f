"""`harness.preview`, behind `--dry-run`: what would be sent, and what it could cost."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.models import Previews
from harness.planning import Job, ModelName, plan
from harness.planning.tasks import TaskName
from harness.requests import Failure, Generate, Logprobs, Output, Request, Result, total_tokens

log = logging.getLogger(__name__)

SHOWN = 3


@dataclass(frozen=True)
class PromptPreview:
    id: str
    prompt: str
    tokens: int | None
    continuations: Sequence[str]
    error: str | None


@dataclass(frozen=True)
class Preview:
    task: str
    model: str
    n: int
    prompts: Sequence[PromptPreview]
    """The first few."""
    would_fail: int
    tokens_in: int | None
    max_tokens_out: int
    max_cost: float | None
    """If every answer took all the tokens allowed, and nothing were stored; None with no prices."""


def preview(
    task: TaskName | Sequence[TaskName], model: ModelName | Sequence[ModelName], **options: Any
) -> list[Preview]:
    """Check everything that `evaluate` would, with the same options, and compute nothing."""
    planned = plan(task, model, **options)
    previews = [_preview(job) for job in planned.jobs]
    for note in planned.notes:
        log.info("%s", note)
    return previews


def _preview(job: Job) -> Preview:
    requests = [
        replace(job.requests[key], item=each.item.id) for each in job.inputs for key in each.keys.values()
    ]
    model = job.model
    results = list(model.preview(requests)) if isinstance(model, Previews) else list(map(_as_text, requests))
    first: dict[str, PromptPreview] = {}
    for request, result in zip(requests, results, strict=True):
        if len(first) == SHOWN:
            break
        first.setdefault(request.item, _shown(request, result))
    tokens_in = total_tokens(result.tokens_in for result in results if isinstance(result, Output))
    tokens_out = sum(request.decoding.max_tokens for request in requests if isinstance(request, Generate))
    prices = job.contestant.profile.prices
    return Preview(
        task=job.task.name,
        model=job.contestant.name,
        n=job.task.n,
        prompts=list(first.values()),
        would_fail=len(
            {q.item for q, result in zip(requests, results, strict=True) if isinstance(result, Failure)}
        ),
        tokens_in=tokens_in,
        max_tokens_out=tokens_out,
        max_cost=prices.cost(tokens_in, tokens_out) if prices and tokens_in is not None else None,
    )


def _as_text(request: Request) -> Output:
    return Output(
        prompt=request.prompt.as_text() if isinstance(request, Generate | Logprobs) else request.text
    )


def _shown(request: Request, result: Result) -> PromptPreview:
    continuations = request.continuations if isinstance(request, Logprobs) else ()
    if isinstance(result, Failure):
        return PromptPreview(request.item, _as_text(request).prompt, None, continuations, result.error)
    return PromptPreview(request.item, result.prompt, result.tokens_in, continuations, None)
