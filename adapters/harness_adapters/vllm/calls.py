"""Jobs as calls to vLLM, and what it sends back as their results."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from harness_adapters.jobs import (
    NOT_FINITE,
    GenerateJob,
    GenerateResult,
    Job,
    JobResult,
    LogprobJob,
    LogprobResult,
    Tokens,
)

# The most `logprob_token_ids` that vLLM takes. `max_logprobs`, which is 20, does not bound them.
_MAX_LOGPROB_TOKEN_IDS = 128

Results = list[tuple[int, JobResult]]


@dataclass
class LogprobCall:
    """Jobs that differ only in their last token, such as the letters of one question."""

    prompt: Tokens
    jobs: dict[int, LogprobJob] = field(default_factory=dict)

    def parameters(self) -> dict[str, Any]:
        # Asking for the prompt's log-probabilities turns the prefix cache off. A single token needs none.
        in_prompt = any(job.start < len(self.prompt) for job in self.jobs.values())
        return {
            "max_tokens": 1,
            "temperature": 0,
            "logprob_token_ids": sorted({int(job.tokens[-1]) for job in self.jobs.values()}),
            "prompt_logprobs": 0 if in_prompt else None,
        }

    def read(self, output: Any) -> Results:
        if not output.finished:
            return []
        return [(index, self._scored(job, output)) for index, job in self.jobs.items()]

    @staticmethod
    def _scored(job: LogprobJob, output: Any) -> JobResult:
        *inner, last = job.tokens[job.start :].tolist()
        found = [output.prompt_logprobs[place][token] for place, token in enumerate(inner, job.start)]
        (ending,) = output.outputs[0].logprobs
        logprob = math.fsum(each.logprob for each in found) + ending[last].logprob
        greedy = all(each.rank == 1 for each in found) and output.outputs[0].token_ids[0] == last
        return LogprobResult(logprob, greedy) if math.isfinite(logprob) else NOT_FINITE


@dataclass
class GenerateCall:
    index: int
    job: GenerateJob
    ends: frozenset[int]
    generated: list[int] = field(default_factory=list)

    @property
    def prompt(self) -> Tokens:
        return self.job.tokens

    def parameters(self) -> dict[str, Any]:
        job = self.job
        sampling = {"top_p": job.top_p, "seed": job.seed} if job.temperature else {}
        return {
            "max_tokens": job.max_tokens,
            "temperature": job.temperature,
            "stop_token_ids": sorted(self.ends),
            # Only to see a NaN, from which vLLM would go on generating token 0.
            "logprobs": 0,
            **sampling,
        }

    def read(self, output: Any) -> Results:
        """vLLM runs ahead of us, so tokens that it generated past the stop are dropped."""
        (completion,) = output.outputs
        for place in range(len(self.generated), len(completion.token_ids)):
            token = completion.token_ids[place]
            if not math.isfinite(completion.logprobs[place][token].logprob):
                return [(self.index, NOT_FINITE)]
            self.generated.append(token)
            if len(self.generated) == self.job.max_tokens or self.job.stopped(self.generated):
                return [(self.index, GenerateResult(tuple(self.generated)))]
        return []


Call = LogprobCall | GenerateCall


def calls(jobs: Mapping[int, Job], ends: frozenset[int]) -> Iterator[Call]:
    """Each job in one call. Calls keep the order of their first jobs, so that items finish as they go."""
    by_prompt: dict[bytes | int, list[Any]] = {}
    for index, job in jobs.items():
        if isinstance(job, GenerateJob):
            by_prompt[index] = [GenerateCall(index, job, ends)]
            continue
        group = by_prompt.setdefault(job.inputs.tobytes(), [])
        if not group or len(group[-1].jobs) == _MAX_LOGPROB_TOKEN_IDS:
            group.append(LogprobCall(job.inputs))
        group[-1].jobs[index] = job
    return chain.from_iterable(by_prompt.values())
