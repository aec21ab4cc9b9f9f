"""`--eval`: the tasks' scores on the parent and on each checkpoint."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import Contestant, Run, evaluate
from harness.planning import plan
from harness.runner import close_model
from harness.terminal import format_value

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Curves:
    tasks: Any
    parent: str
    model_options: Mapping[str, Any]
    options: Mapping[str, Any]
    """For `evaluate`."""
    _runs: list[Run] = field(default_factory=list)
    _done: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        # A misspelt task is better told now than after hours of training.
        for job in plan(self.tasks, self.parent, model_options=self.model_options, **self.options).jobs:
            close_model(job.model)

    def extend(self, checkpoints: Sequence[Path]) -> list[Run]:
        """Evaluate the models that are new, and give the runs of all so far."""
        shared = {
            name: value for name, value in self.model_options.items() if name not in ("revision", "base")
        }
        models = {self.parent: self.model_options, **{str(each): {} for each in checkpoints}}
        if new := [Contestant(spec, own) for spec, own in models.items() if spec not in self._done]:
            runs = evaluate(self.tasks, new, model_options=shared, **self.options)
            self._runs.extend(runs)
            self._done.update(models)
            for run in runs:
                if run.complete:
                    metric = run.summary.definitions[0]
                    value = format_value(run.metrics[metric.name].value, metric)
                    log.info("%s on %s: %s %s", run.model, run.task, metric.name, value)
        return self._runs
