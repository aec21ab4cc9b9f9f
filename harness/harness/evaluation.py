"""`harness.evaluate`: every pair of task and model becomes a run."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from harness.planning.jobs import ModelName, plan
from harness.planning.task_setup import TaskName
from harness.running.answering import close
from harness.running.runner import run_job
from harness.store.run import Run


def evaluate(
    task: TaskName | Sequence[TaskName], model: ModelName | Sequence[ModelName], **options: Any
) -> list[Run]:
    """Run each task on each model, doing only what the runs folder doesn't hold already.

    The options are those of `harness eval`: `data`, `limit`, `shots`, `dtype`, `device`, `base_url`,
    `runs`, `fresh`, `task_options` for `-T`, `model_options` for `-M`, and whatever plugins add, such
    as `rag` and `site`. Bad input raises `InputError`. A run with failed items is not `complete`.
    """
    planned = plan(task, model, **options)
    runs = []
    try:
        for _, group in groupby(planned.jobs, key=lambda job: id(job.executor)):
            jobs = list(group)
            try:
                runs += [run_job(job, planned.ask) for job in jobs]
            finally:
                close(jobs[0].executor)
    finally:
        planned.ask.close()
    for extension in planned.extensions:
        extension.finished(runs, planned.ask.folder)
    return runs
