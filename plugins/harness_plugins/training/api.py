"""`harness.train`: plans a training, runs what is left of it, and evaluates its checkpoints."""

import gc
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness import Contestant, InputError, Run, evaluate, planning
from harness.devices import choose_device, choose_dtype
from harness.errors import require_extra
from harness.files import fingerprint
from harness.runner import close_model
from harness.store import DEFAULT_RUNS, Lineage, locked
from harness.terminal import format_value
from harness_plugins.training.output import OutputFolder
from harness_plugins.training.parents import describe_parent, open_parent, refuse_own_ancestor
from harness_plugins.training.plan import TrainingPlan, plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    folder: Path
    lineage: Lineage
    checkpoints: Sequence[Path]
    reused: bool
    """The folder already held this training, so nothing was done."""
    runs: Sequence[Run] = ()


def train(
    method: str,
    model: str | Path,
    data: Any,
    out: str | Path,
    *,
    overwrite: bool = False,
    device: str | None = None,
    model_options: Mapping[str, Any] = {},
    eval: Any = (),
    eval_limit: int | None = None,
    runs: str | Path = DEFAULT_RUNS,
    **options: Any,
) -> Trained:
    """Train `model` on `data` into the folder `out`.

    `options` are the other options of `harness train METHOD`. Bad input raises `InputError`.

    Args:
        model: The model to start from: a folder, a hub name, or an earlier output.
        data: A path, hf:NAME, a `Table`, dicts, a DataFrame, a Dataset, or a list of tables and rows.
        out: The folder to write. The same command resumes the training, or finds it finished.
        overwrite: Replace another training in that folder.
        eval: Tasks to run on the parent model and on each checkpoint.
        eval_limit: Use only so many items of those tasks.
    """
    planned, output = plan(method, data, **options), OutputFolder(Path(out).expanduser())
    if "load_in_4bit" in model_options:
        raise InputError("Give --load-in-4bit in place of -M load_in_4bit, so that the output records it.")
    parent = open_parent(model, model_options, "float32")
    # Only its description is needed here. While it is open, a second copy of the weights is kept for it.
    parent.close()
    refuse_own_ancestor(output.folder, parent.source)
    if model_options.get("base") and parent.source.is_adapter and not planned.settings.full:
        raise InputError(
            f"A LoRA trained with -M base would later be put on the base that {model} itself names. "
            "Put that base where the adapter looks for it and leave -M base out, or train with --full."
        )
    inputs = [method, planned.code, planned.options, [(each.role, each.fingerprint) for each in planned.data]]
    lineage = Lineage(
        method=method,
        parent=describe_parent(parent.source),
        data=planned.data,
        settings=planned.options,
        seed=planned.settings.seed,
        fingerprint=fingerprint([*inputs, parent.identity()]),
        series=output.folder.resolve().name,
        origin=planned.origin,
    )
    evaluator = None
    if eval and is_first_process():
        evaluator = CheckpointEvaluator(
            eval, str(model), model_options, {"limit": eval_limit, "runs": runs, "device": device}
        )
    reused = output.finished(lineage) is not None
    if not reused:
        output.check(lineage, overwrite)
        _fit(planned, lineage, output, overwrite, model, model_options, choose_device(device), evaluator)
    finished = output.finished(lineage)
    assert finished
    checkpoints = output.checkpoints()
    return Trained(
        output.folder, finished, checkpoints, reused, evaluator.extend(checkpoints) if evaluator else ()
    )


def is_first_process() -> bool:
    """Under `accelerate launch` every process runs the command, and only the first one reports."""
    return os.environ.get("RANK", "0") == "0"


def _fit(
    planned: TrainingPlan,
    lineage: Lineage,
    output: OutputFolder,
    overwrite: bool,
    model: str | Path,
    model_options: Mapping[str, Any],
    device: str,
    evaluator: "CheckpointEvaluator | None",
) -> None:
    require_extra("train", "trl", "peft", "datasets")
    given = planned.settings
    dtype = choose_dtype(given.dtype, device)
    if ":" in device:
        raise InputError(
            f"To train on {device}, set CUDA_VISIBLE_DEVICES={device[5:]} and leave --device out."
        )
    if dtype == "float16" and device == "cpu":
        raise InputError("float16 can't be trained on a CPU. Use float32 or bfloat16.")
    # Small updates would be lost in 16-bit weights, so those that are trained keep 32.
    if given.load_in_4bit:
        require_extra("train", "bitsandbytes")
        model_options = {**model_options, "load_in_4bit": True}
    parent = open_parent(model, model_options, "float32" if given.full else dtype)
    if given.max_length and not 2 <= given.max_length <= parent.tokenizer.context_length:
        raise InputError(
            f"Give --max-length from 2 to {parent.tokenizer.context_length}, the model's context length."
        )
    rate = given.learning_rate or planned.recipe.learning_rate / (10 if given.full else 1)
    settings = replace(given, learning_rate=rate, dtype=dtype)

    for line in planned.column_roles if is_first_process() else ():
        log.info("%s", line)

    import torch

    from harness_plugins.training.loop import fit
    from harness_plugins.training.session import TrainingSession

    # Other processes would time out while they waited for an evaluation.
    between = evaluator if os.environ.get("WORLD_SIZE", "1") == "1" else None
    with locked(output.lock, str(output.folder)) if is_first_process() else nullcontext():
        # Another command may have written the folder while this one waited.
        while not output.finished(lineage):
            output.check(lineage, overwrite)
            fit(
                planned.recipe,
                TrainingSession(settings, parent, device, output, lineage),
                pausing=bool(between),
            )
            # A trainer refers to itself, so its weights would otherwise stay beside the next model's.
            gc.collect()
            torch.cuda.empty_cache()
            if not between:
                return
            between.extend(output.checkpoints())


@dataclass(frozen=True)
class CheckpointEvaluator:
    """`--eval`: the tasks' scores on the parent and on each checkpoint."""

    tasks: Any
    parent: str
    model_options: Mapping[str, Any]
    options: Mapping[str, Any]
    """For `evaluate`."""
    _runs: list[Run] = field(default_factory=list)
    _done: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        # Report a misspelt task now, and not after hours of training.
        for job in planning.plan(
            self.tasks, self.parent, model_options=self.model_options, **self.options
        ).jobs:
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
