"""`harness.train`."""

import gc
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import InputError, Run
from harness.devices import choose_device, choose_dtype
from harness.errors import require_extra
from harness.files import fingerprint
from harness.store import DEFAULT_RUNS, Lineage, locked
from harness_plugins.training.curves import Curves
from harness_plugins.training.output import Output
from harness_plugins.training.parents import describe_parent, open_parent, refuse_own_ancestor
from harness_plugins.training.plan import Plan, plan


@dataclass(frozen=True)
class Trained:
    folder: Path
    lineage: Lineage
    checkpoints: Sequence[Path]
    reused: bool
    """The folder held this very training, so nothing was done."""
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
    """Train `model` on `data` into the folder `out`, or go on with that, or find it done.

    The options are those of `harness train METHOD`. `data` is a path, hf:NAME, a `Table`, or a list of those
    and of rows. `overwrite` allows replacing what `out` holds, if that is not this very training. The tasks
    in `eval` are run on the parent and on each checkpoint as it is made. Bad input raises `InputError`.
    """
    planned, output = plan(method, data, **options), Output(Path(out).expanduser())
    parent = open_parent(model, model_options, "float32")
    # It is only looked at. Left open, it would have a second copy of the weights kept for it.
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
    curves = None
    if eval and is_first_process():
        curves = Curves(
            eval, str(model), model_options, {"limit": eval_limit, "runs": runs, "device": device}
        )
    reused = output.finished(lineage) is not None
    if not reused:
        output.check(lineage, overwrite)
        _fit(planned, lineage, output, overwrite, model, model_options, choose_device(device), curves)
    finished = output.finished(lineage)
    assert finished
    checkpoints = output.checkpoints()
    return Trained(output.folder, finished, checkpoints, reused, curves.extend(checkpoints) if curves else ())


def is_first_process() -> bool:
    """Under `accelerate launch` every process runs the command, and the first one speaks for them."""
    return os.environ.get("RANK", "0") == "0"


def _fit(
    planned: Plan,
    lineage: Lineage,
    output: Output,
    overwrite: bool,
    model: str | Path,
    model_options: Mapping[str, Any],
    device: str,
    curves: Curves | None,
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
    parent = open_parent(model, model_options, "float32" if given.full else dtype)
    if given.max_length and not 2 <= given.max_length <= parent.codec.window:
        raise InputError(f"Give --max-length from 2 to {parent.codec.window}, which is the model's window.")
    rate = given.learning_rate or planned.recipe.learning_rate / (10 if given.full else 1)
    settings = replace(given, learning_rate=rate, dtype=dtype)

    import torch

    from harness_plugins.training.fitting import fit
    from harness_plugins.training.session import Session

    # Other processes would time out while they waited for an evaluation.
    between = curves if os.environ.get("WORLD_SIZE", "1") == "1" else None
    with locked(output.lock, str(output.folder)) if is_first_process() else nullcontext():
        # Another command may have written the folder while this one waited.
        while not output.finished(lineage):
            output.check(lineage, overwrite)
            fit(planned.recipe, Session(settings, parent, device, output, lineage), pausing=bool(between))
            # A trainer refers to itself, so its weights would otherwise stay beside the next model's.
            gc.collect()
            torch.cuda.empty_cache()
            if not between:
                return
            between.extend(output.checkpoints())
