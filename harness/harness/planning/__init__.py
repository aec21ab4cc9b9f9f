"""Builds and checks tasks, scorers, models and requests, before any model loads."""

from harness.planning.contestants import ModelName
from harness.planning.jobs import Job
from harness.planning.plans import Plan, plan
from harness.planning.scorers import scorer_factory
from harness.planning.task_files import MAX_BYTES, MAX_CHARACTERS, MAX_VALUES, nodes_of, read_yaml
from harness.planning.tasks import (
    BuiltTask,
    CommonOptions,
    TaskName,
    build_task,
    find_tasks,
    items_fingerprint,
    unfold_preset,
)

__all__ = [
    "MAX_BYTES",
    "MAX_CHARACTERS",
    "MAX_VALUES",
    "BuiltTask",
    "CommonOptions",
    "Job",
    "ModelName",
    "Plan",
    "TaskName",
    "build_task",
    "find_tasks",
    "items_fingerprint",
    "nodes_of",
    "plan",
    "read_yaml",
    "scorer_factory",
    "unfold_preset",
]
