"""`--until-verdict`: evaluates the models in rounds, and drops each once its verdict is settled."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

import psutil

from harness.comparison import Scored, is_settled
from harness.errors import InputError
from harness.job_run import JobRun
from harness.metrics import Metric
from harness.models import Loads, Model
from harness.planning import Job, Plan
from harness.planning.jobs import comparison_groups
from harness.runner import CachedRunner, close_model
from harness.statistics import is_sequential, plan_rounds
from harness.store.records import ScoredItem
from harness.store.run import Run

log = logging.getLogger(__name__)

# Beside a loaded model, the next may need as much again, and both need room to compute.
_HEADROOM = 1.5
_SECONDS_BETWEEN_REPORTS = 30


def run_until_verdict(plan: Plan) -> list[Run]:
    """The run of each job, in the plan's order."""
    tests = [_SequentialTest(jobs, plan.runner) for jobs in comparison_groups(plan.jobs)]
    executors = list({id(job.executor): job.executor for job in plan.jobs}.values())
    swapping, reported = False, monotonic()
    try:
        while unsettled := [test for test in tests if test.sides]:
            for test in unsettled:
                test.start_round(doubling=swapping)
            for executor in executors:
                before = _free_memory()
                for test in unsettled:
                    test.answer(executor)
                swapping = swapping or _fills_memory(executor, before)
                if swapping:
                    _close(executors)
            for test in unsettled:
                test.end_round()
            if swapping:
                plan.runner.close()
            left = [test.status for test in tests if test.sides]
            if left and monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                reported = monotonic()
                log.info("No verdict yet on %s.", ", ".join(left))
    finally:
        _close(executors)
    runs = {run.folder: run for test in tests for run in test.save()}
    return [runs[job.run.folder] for job in plan.jobs]


@dataclass
class _Side:
    job_run: JobRun
    used_before: int | None
    """The items that its stored run used if that stopped early; 0 with no run, and None with a full one."""
    items: list[ScoredItem] = field(default_factory=list)


class _SequentialTest:
    """One task's models against its baseline."""

    def __init__(self, jobs: Sequence[Job], runner: CachedRunner) -> None:
        self._all = [
            _Side(JobRun(job, runner, in_rounds=True), 0 if runner.fresh else _used_before(job.run))
            for job in jobs
        ]
        self.sides = list(self._all)
        """The baseline, then the models whose verdicts are open. Empty at the end."""
        self._rounds, self._stopping = plan_rounds([each.item for each in jobs[0].inputs], len(jobs) - 1)
        self._order = [name for ids in self._rounds for name in ids]
        if not is_sequential(jobs[0].primary):
            self._rounds, self._stopping = [self._order], None
        self._inputs = {job.run: {each.item.id: each for each in job.inputs} for job in jobs}
        self._used = 0
        self._round: list[str] = []

    @property
    def status(self) -> str:
        return f"{self._all[0].job_run.job.task.name} ({self._used:,} of {len(self._order):,} items)"

    def start_round(self, doubling: bool) -> None:
        """Where models must be loaded again for each round, a round doubles the items so far."""
        self._round = self._rounds.pop(0)
        while doubling and self._rounds and len(self._round) < self._used:
            self._round += self._rounds.pop(0)
        self._used += len(self._round)

    def answer(self, executor: Model) -> None:
        for side in self.sides:
            if side.job_run.job.executor is executor:
                self._answer(side, self._round)

    def end_round(self) -> None:
        """Drop the models whose verdicts are settled."""
        if not self._rounds:
            self.sides = []
            return
        base, *others = self.sides
        job = base.job_run.job
        for side in self.sides:
            items = side.job_run.scored_items(self._round)
            _check_bounds(job.primary, items)
            side.items += items
        baseline = self._scored(base)
        others = [
            each for each in others if not is_settled(job.primary, baseline, self._scored(each), job.margin)
        ]
        self.sides = [base, *others] if others else []

    def save(self) -> Iterator[Run]:
        """A stored run never shrinks, and a full one stays full."""
        for side in self._all:
            if missing := self._order[side.job_run.answered : side.used_before]:
                self._answer(side, missing)
                close_model(side.job_run.job.executor)
            yield side.job_run.save(None if side.used_before is None else self._stopping)

    def _answer(self, side: _Side, ids: Sequence[str]) -> None:
        inputs = self._inputs[side.job_run.job.run]
        side.job_run.answer([inputs[name] for name in ids])

    def _scored(self, side: _Side) -> Scored:
        return Scored(
            list(side.items), self._stopping, not side.job_run.job.task.max_tokens_chosen, side.job_run.is_raw
        )


def _check_bounds(metric: Metric, items: Sequence[ScoredItem]) -> None:
    low, high = metric.bounds
    scores = [item.scores[metric.source] for item in items if metric.source in item.scores]
    if low is not None and high is not None and not all(low <= score <= high for score in scores):
        raise InputError(
            f"--until-verdict needs bounded scores, and {metric.name} left the range "
            f"from {low:g} to {high:g}. Scale it, or leave the flag out."
        )


def _used_before(run: Run) -> int | None:
    with suppress(InputError, OSError):
        if (stored := Run(run.folder)).finished:
            return stored.summary.n if stored.summary.stopping else None
    return 0


def _close(executors: Sequence[Model]) -> None:
    for executor in executors:
        close_model(executor)


def _fills_memory(executor: Model, before: Sequence[int]) -> bool:
    """Whether another model like this one may not fit beside it."""
    if not isinstance(executor, Loads):
        return False
    if getattr(executor, "exclusive", False):
        return True
    after = _free_memory()
    # A GPU that this model was the first to use had all its memory free.
    before = [*before, *(total for _, total in _gpu_memory())][: len(after)]
    return any(free < _HEADROOM * (was - free) for was, free in zip(before, after, strict=True))


def _free_memory() -> list[int]:
    return [psutil.virtual_memory().available, *(free for free, _ in _gpu_memory())]


def _gpu_memory() -> list[tuple[int, int]]:
    torch = sys.modules.get("torch")
    return [torch.cuda.mem_get_info()] if torch and torch.cuda.is_initialized() else []
