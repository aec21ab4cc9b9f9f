"""`harness.evaluate`: plan the jobs, run each model, score each run."""

import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import groupby
from typing import Any

from harness.job_run import JobRun
from harness.models import Checks, HaltError, Loads
from harness.planning import Job, ModelName, Plan, TaskName, plan
from harness.runner import CachedRunner, check_requests, close_model
from harness.store.run import Run

log = logging.getLogger(__name__)


def evaluate(
    task: TaskName | Sequence[TaskName], model: ModelName | Sequence[ModelName], **options: Any
) -> list[Run]:
    """Run each task on each model, doing only what the runs folder doesn't hold already.

    A model is a spec, a function from the prompt's text to the reply's, or a transformers or peft model.
    The options are those of `harness eval`: `data` (a path, dicts, a DataFrame or a Dataset), `limit`,
    `system`, `margin`, `until_verdict`, `runs`, `fresh`, `task_options` for `-T`, `model_options` for `-M`,
    and whatever plugins add, such as `rag` and `site`. Bad input raises `InputError`. A run with failed
    items is not `complete`.
    """
    return run_plan(plan(task, model, **options))


def run_plan(planned: Plan) -> list[Run]:
    runner = planned.runner
    with closing(runner):
        _check_ahead(planned.jobs, runner)
        with runner.refreshing((job.contestant, job.task.name) for job in planned.jobs):
            if planned.until_verdict:
                from harness.early_stopping import run_until_verdict

                runs = run_until_verdict(planned)
            else:
                by_model = groupby(planned.jobs, key=lambda job: id(job.executor))
                runs = [run for _, jobs in by_model for run in _run_model(list(jobs), runner)]
    for note in planned.notes:
        log.info("%s", note)
    for extension in planned.extensions:
        extension.finished(runs, runner.folder)
    return runs


def _check_ahead(jobs: Sequence[Job], runner: CachedRunner) -> None:
    """Refuse now what a scorer or a later model would refuse in its turn."""
    for built in (built for job in jobs for built in job.scorers):
        if built.scorer.check:
            built.scorer.check(runner)
    for job in jobs[1:]:
        if isinstance(job.executor, Checks):
            # Any other fault fails only that model's own runs, in their turn.
            with suppress(HaltError):
                check_requests(job.executor, runner.uncached(job.contestant, job.requests, job.run))


def _run_model(jobs: Sequence[Job], runner: CachedRunner) -> list[Run]:
    """The model and its scorers' models take turns, so that only one of them need fit in memory."""
    if isinstance(jobs[0].executor, Loads):
        runner.close()
    done: list[Run | JobRun] = []
    try:
        for job in jobs:
            running = JobRun(job, runner)
            running.answer(job.inputs)
            waits = any(each.scorer.models for each in running.scorers)
            done.append(running if waits else running.save())
    finally:
        close_model(jobs[0].executor)
    return [each if isinstance(each, Run) else each.save() for each in done]
