"""The prefix tree of a set of jobs.

Sorted by their tokens, jobs are in the tree's depth-first order, and each shares with the one before it
all that it shares with any earlier one. So the tree is a list: a branch for each job, and where it forks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness_adapters.engine.logits import TargetSpan
from harness_adapters.jobs import GenerateJob, Job, LogprobJob, common_prefix_length


@dataclass(frozen=True, slots=True)
class Branch:
    """A job's inputs from `fork` on. Earlier branches compute those before it."""

    index: int
    job: Job
    fork: int
    spans: list[TargetSpan] = field(default_factory=list)


def build_tree(jobs: Mapping[int, Job]) -> list[Branch]:
    """The branches in depth-first order. Each scored position is read from the branch that computes it."""
    branches: list[Branch] = []
    path: list[Branch] = []
    for index, job in sorted(jobs.items(), key=lambda each: _order(each[1])):
        fork = common_prefix_length(path[-1].job.inputs, job.inputs) if path else 0
        if isinstance(job, GenerateJob):
            # Generation starts from the last prompt token's logits, so that token is its own.
            fork = min(fork, len(job.inputs) - 1)
        while path and path[-1].fork >= fork:
            path.pop()
        path.append(Branch(index, job, fork))
        branches.append(path[-1])
        if isinstance(job, LogprobJob):
            _place_spans(index, job, path)
    return branches


def _order(job: Job) -> tuple[bytes, bool]:
    # On equal inputs the generating job goes first, and the scoring one reads its logits at no cost.
    return job.inputs.tobytes(), isinstance(job, LogprobJob)


def _place_spans(index: int, job: LogprobJob, path: list[Branch]) -> None:
    end = len(job.inputs)
    for branch in reversed(path):
        start = max(branch.fork, job.start - 1)
        if start < end:
            branch.spans.append(TargetSpan(index, start, job.tokens[start + 1 : end + 1]))
        if branch.fork < job.start:
            return
        end = branch.fork
