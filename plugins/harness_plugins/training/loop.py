"""Runs a recipe's trainer: progress, snapshots, checkpoints, and the choice of the output's weights."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import datasets
import huggingface_hub
from accelerate.utils import patch_environment
from transformers import TrainerCallback

from harness import InputError
from harness.progress import Advance, progress
from harness.store import Lineage, read_lineage
from harness_plugins.training.plan import Recipe
from harness_plugins.training.session import TrainingSession

log = logging.getLogger(__name__)

_STEPS_BETWEEN_SNAPSHOTS = 50
_TIMINGS = ("runtime", "per_second", "preparation_time")


def fit(recipe: Recipe, session: TrainingSession, *, pausing: bool) -> None:
    """Resume from the last snapshot to the end, or with `pausing` only to the next checkpoint."""
    # The precision is --dtype's, whatever `accelerate config` was told.
    with _quietly(), patch_environment(accelerate_mixed_precision="no"):
        trainer = recipe.build(session)
        used = {
            "learning_rate": trainer.args.learning_rate,
            "dtype": session.settings.dtype,
            "batch_size": trainer.get_total_train_batch_size(trainer.args),
            "processes": trainer.args.world_size,
        }
        plan = replace(session.lineage, used=used, counts=dict(+session.counts))
        snapshot = session.output.snapshot()
        if snapshot and (earlier := read_lineage(snapshot)):
            if earlier.used != used:
                raise InputError(
                    "This training began with {processes} processes in {dtype}. ".format_map(earlier.used)
                    + f"Resume it in the same way, or delete {session.output.folder} to start again."
                )
            log.info("Resuming from step %d of %d.", earlier.step, earlier.steps)
        callback = _CheckpointCallback(
            session, plan, evaluates=trainer.eval_dataset is not None, pausing=pausing
        )
        trainer.add_callback(callback)
        with callback.progress_bar:
            # With no step left, the trainer would take one more.
            if not (snapshot and earlier and earlier.step == earlier.steps):
                trainer.train(resume_from_checkpoint=snapshot and str(snapshot))
    if session.processes.is_main_process and not callback.paused:
        last = read_lineage(session.output.checkpoints()[-1])
        assert last
        session.output.finish(replace(last, step=_best_step(last, recipe.best_by)))
    session.processes.wait_for_everyone()


def _best_step(lineage: Lineage, measure: str | None) -> int:
    """Few held-out rows often tie, and then the lower loss decides."""
    if measure is None:
        return lineage.step
    scores = lineage.held_out
    return max(scores, key=lambda step: (scores[step][measure], -scores[step]["loss"]))


class _CheckpointCallback(TrainerCallback):
    def __init__(self, session: TrainingSession, plan: Lineage, *, evaluates: bool, pausing: bool) -> None:
        self.session, self.plan, self.evaluates = session, plan, evaluates
        self.pausing, self.paused = pausing, False
        self.progress_bar = ExitStack()
        self.advance: Advance | None = None
        self.kept: set[int] = set()

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        count = min(self.session.settings.checkpoints, state.max_steps)
        self.kept = {math.ceil(state.max_steps * number / count) for number in range(1, count + 1)}
        if state.is_world_process_zero:
            self.advance = self.progress_bar.enter_context(
                progress(self.plan.method, state.max_steps, state.global_step)
            )

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        kept = state.global_step in self.kept
        control.should_save = kept or state.global_step % _STEPS_BETWEEN_SNAPSHOTS == 0
        control.should_evaluate = kept and self.evaluates
        self.paused = kept and self.pausing and state.global_step < state.max_steps
        control.should_training_stop |= self.paused

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" not in logs:
            return
        # In float16 a gradient that overflows is routine, and its step is skipped.
        if not math.isfinite(logs["loss"] + (0 if args.fp16 else logs.get("grad_norm", 0))):
            raise InputError(
                f"The loss or its gradient is not finite at step {state.global_step}. "
                "Lower --learning-rate, or use --dtype float32."
            )
        if self.advance:
            self.advance(note=f"loss {logs['loss']:.4f}")

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.session.processes.wait_for_everyone()
        if state.is_world_process_zero:
            history = state.log_history
            lineage = replace(
                self.plan,
                step=state.global_step,
                steps=state.max_steps,
                losses=[entry["loss"] for entry in history if "loss" in entry],
                held_out={entry["step"]: _measures(entry) for entry in history if "eval_loss" in entry},
            )
            self.session.output.saved(lineage, keep=state.global_step in self.kept)


def _measures(entry: dict[str, float]) -> dict[str, float]:
    return {
        name.removeprefix("eval_"): value
        for name, value in entry.items()
        if name.startswith("eval_") and not name.endswith(_TIMINGS) and math.isfinite(value)
    }


@contextmanager
def _quietly() -> Iterator[None]:
    """No telemetry, which trl sends unasked, and no progress bars but ours."""
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    datasets.disable_progress_bars()
    with patch_environment(tqdm_disable=1), warnings.catch_warnings():
        # The user can fix neither, and older releases of transformers know only this name.
        warnings.filterwarnings("ignore", "fan_in_fan_out|`gradient_checkpointing` is deprecated")
        yield
