"""`harness.EvalCallback`: evaluates the live model inside a transformers or trl `Trainer`."""

import inspect
import logging
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from transformers import Trainer, TrainerCallback

import harness
from harness import Contestant, InputError, Run
from harness.files import fingerprint

log = logging.getLogger(__name__)


class EvalCallback(TrainerCallback):
    """Runs tasks on the model in training, and logs each metric through the Trainer as `eval_TASK_METRIC`.

    It runs before the first step and whenever the Trainer evaluates. In a Trainer that never evaluates,
    it runs whenever a checkpoint is saved, and after the last step.

    Args:
        task: A task or several, as `harness.evaluate` takes them.
        every: Also run after every so many steps.
        name: What the leaderboard calls this training. By default, the name of the Trainer's `output_dir`.
        prefix: Goes before TASK in the metrics' names, to tell two callbacks with one task apart.
        options: The other options of `harness.evaluate`, such as `data`, `limit` and `runs`.
    """

    def __init__(
        self, task: Any, *, every: int | None = None, name: str = "", prefix: str = "", **options: Any
    ) -> None:
        if every is not None and not (isinstance(every, int) and every > 0):
            raise InputError(f"The option every is {every!r}. Give a number of steps above 0.")
        self.task, self.every, self.name, self.prefix, self.options = task, every, name, prefix, options
        self.runs: list[Run] = []
        """The runs so far, in order."""
        self._logged_step: int | None = None
        self._metrics: Mapping[str, float] = {}
        self._restored_step: int | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        trainer = _calling_trainer()
        # After the callback that sets the schedule, and before early stopping reads the metrics.
        first, *others = (each for each in trainer.callback_handler.callbacks if each is not self)
        trainer.callback_handler.callbacks = [first, self, *others]
        self._logged_step = self._restored_step = None
        if state.global_step == 0:
            self._evaluate(trainer, before_training=True)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._evaluate_if_due(control, bool(self.every and state.global_step % self.every == 0))

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._evaluate_if_due(control, False)

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **_: Any) -> None:
        # The Trainer looks `metric_for_best_model` up in this very dict.
        metrics.update(self._evaluate(_calling_trainer()))

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.load_best_model_at_end and state.best_model_checkpoint:
            self._restored_step = state.best_global_step

    def _evaluate_if_due(self, control: Any, on_schedule: bool) -> None:
        trainer = _calling_trainer()
        on_our_own = trainer.args.eval_strategy == "no"
        due = on_schedule or (on_our_own and (control.should_save or control.should_training_stop))
        if due and not control.should_evaluate:
            metrics = self._evaluate(trainer)
            best_by = (trainer.args.metric_for_best_model or "").removeprefix("eval_")
            if on_our_own and control.should_save and f"eval_{best_by}" in metrics:
                trainer._determine_best_metric(metrics, trial=None)

    def _evaluate(self, trainer: Any, *, before_training: bool = False) -> Mapping[str, float]:
        """The metrics at this step, which are computed and logged once."""
        if trainer.is_in_train and self._logged_step == trainer.state.global_step:
            return self._metrics
        if (
            trainer.is_fsdp_enabled
            or getattr(trainer.accelerator.state.deepspeed_plugin, "zero_stage", 0) == 3
        ):
            raise InputError(
                "EvalCallback needs the whole model in one process, and FSDP and ZeRO-3 shard it. "
                "Evaluate the saved checkpoints with harness eval --checkpoints."
            )
        found: list[Mapping[str, float]] = [{}]
        if trainer.is_world_process_zero():
            with _random_state_kept():
                found[0] = self._metrics_of(self._run(trainer), trainer.state, before_training)
        [self._metrics] = broadcast_object_list(found)
        self._logged_step = trainer.state.global_step
        # Logging clears `should_log`, and trl's own `log` would flush its running means of this step too.
        should_log = trainer.control.should_log
        Trainer.log(trainer, dict(self._metrics))
        trainer.control.should_log = should_log
        return self._metrics

    def _run(self, trainer: Any) -> list[Run]:
        folder = Path(trainer.args.output_dir).resolve()
        series = self.name or folder.name
        step = self._restored_step or trainer.state.global_step
        own: dict[str, Any] = {"series": series, "step": step, "training": fingerprint([str(folder), series])}
        if (processor := trainer.processing_class) is not None:
            own["tokenizer"] = getattr(processor, "tokenizer", processor)
        options = dict(self.options)
        own |= options.pop("model_options", {})
        runs = harness.evaluate(
            self.task, Contestant(trainer.model, own, name=f"{series}/checkpoint-{step}"), **options
        )
        self.runs += runs
        return runs

    def _metrics_of(self, runs: list[Run], state: Any, before_training: bool) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for run in runs:
            if run.complete:
                start = "_".join(filter(None, ("eval", self.prefix, run.task)))
                own = {f"{start}_{name}": each.value for name, each in run.metrics.items()}
                if before_training and own.keys() & set(metrics).union(*state.log_history):
                    raise InputError(
                        f"Two evaluations would both log as {start}. Give each an EvalCallback of its "
                        'own, with a prefix such as prefix="general".'
                    )
                metrics |= own
                continue
            problem = f"Some items of {run.task} failed, so it has no score. See: harness show {run.id}"
            if before_training:
                raise InputError(problem)
            log.warning("%s", problem)  # Raising would lose the training so far.
        return metrics


def _calling_trainer() -> Any:
    """transformers passes a callback no Trainer, and only a Trainer can log to its integrations."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Trainer):
        frame = frame.f_back
    if frame is None:
        raise InputError("EvalCallback works only in a transformers Trainer. Pass it in callbacks=[...].")
    return frame.f_locals["self"]


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """Dropout and shuffling go on as if nothing had run."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([torch.cuda.current_device()] if torch.cuda.is_initialized() else []):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
