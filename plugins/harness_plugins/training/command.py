"""`harness train`, with a subcommand for each registered trainer."""

import inspect
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from harness import InputError, describe, flags
from harness.options import option_names
from harness.registry import registry
from harness.reporting import failure_line, print_runs
from harness.store import DEFAULT_RUNS
from harness.terminal import print_json, print_line
from harness_plugins.training.api import Trained, is_first_process, train
from harness_plugins.training.export import export_openai
from harness_plugins.training.plan import data_options
from harness_plugins.training.settings import Settings, Wording

log = logging.getLogger(__name__)

Several = Annotated[list[str] | None, Parameter(consume_multiple=1)]


def _run(
    method: str,
    *,
    data: Annotated[list[str], Parameter(consume_multiple=1)],
    out: Annotated[Path, Parameter(help="The folder to write. The same command resumes, or finds it done.")],
    model: Annotated[str | None, Parameter(help="A folder or hub name, or an earlier output.")] = None,
    overwrite: Annotated[flags.Switch, Parameter(help="Replace another training in --out.")] = False,
    eval: Annotated[Several, Parameter(help="Tasks to run on the parent and on each checkpoint.")] = None,
    eval_limit: Annotated[int | None, Parameter(help="Use only the first N items of those.")] = None,
    runs: flags.Runs = DEFAULT_RUNS,
    export: Annotated[
        Literal["openai"] | None, Parameter(help="Train nothing, and write a file for that tuning service.")
    ] = None,
    device: flags.Device = None,
    model_option: flags.ModelOptions = (),
    task_options: flags.TaskOptions = (),
    json: flags.Json = False,
    **options: Any,
) -> int:
    options["task_options"] = flags.pairs(task_options, "-T") or None
    if export:
        _print_files(export_openai(method, data, out, overwrite=overwrite, **options), json)
        return 0
    if model is None:
        raise InputError("No model is named. Give the one to start from with --model.")
    options |= {"overwrite": overwrite, "device": device, "model_options": flags.pairs(model_option, "-M")}
    trained = train(method, model, data, out, eval=eval, eval_limit=eval_limit, runs=runs, **options)
    if is_first_process():
        _print_trained(trained, json)
    failures = [failure_line(run) for run in trained.runs if not run.complete]
    for line in failures:
        log.warning("%s", line)
    return int(bool(failures))


def _print_files(files: Mapping[Path, int], json: bool) -> None:
    if json:
        print_json({"files": [{"path": path, "rows": rows} for path, rows in files.items()]})
    else:
        print_line("\n".join(f"{path}: {rows:,} rows. Nothing was uploaded." for path, rows in files.items()))


def _print_trained(trained: Trained, json: bool) -> None:
    if json:
        print_json(vars(trained) | {"runs": [run.id for run in trained.runs]})
        return
    lineage = trained.lineage
    if trained.runs:
        print_runs(trained.runs, primary_only=True)
    counts = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in lineage.counts.items())
    print_line(f"{trained.folder}: {'already trained' if trained.reused else 'trained'} ({counts}).")
    print_line(f"Loss {lineage.losses[0]:.4f} at step 1, {lineage.losses[-1]:.4f} at step {lineage.steps}.")
    if (accuracy := lineage.held_out.get(lineage.step, {}).get("rewards/accuracies")) is not None:
        print_line(f"Kept step {lineage.step}, with a reward accuracy of {accuracy:.1%} on held-out pairs.")


def _subcommand(method: str) -> Callable[..., int]:
    """A function whose signature, which the parser reads, has the common options and the trainer's own."""
    factory = registry().load("trainers", method)

    def command(**given: Any) -> int:
        return _run(method, **given)

    shown = dict(list(inspect.signature(_run).parameters.items())[1:-1])
    owners = {factory: 1, Settings: 0, Wording: 0}
    for owner, skip in owners.items():
        parameters = inspect.signature(owner, eval_str=True).parameters
        for name in option_names(owner, skip):
            kind = Several if name in data_options(factory) else _as_typed(parameters[name])
            shown.setdefault(
                name, parameters[name].replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=kind)
            )
    command.__signature__ = inspect.Signature(list(shown.values()))  # type: ignore[attr-defined]
    command.__annotations__ = {name: each.annotation for name, each in shown.items()}
    helps = ((inspect.getdoc(owner) or "").partition("Args:")[2] for owner in owners)
    command.__doc__ = f"{describe(factory)}\n\nArgs:{''.join(helps)}"
    return command


def _as_typed(parameter: inspect.Parameter) -> Any:
    """All but numbers and flags go on as text, to be converted as they are in the Python API."""
    kind = type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    return kind if kind in (bool, int, float, int | None, float | None) else str | None


def _broken(method: str, error: Exception) -> Callable[..., int]:
    def command(*_: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
        raise InputError(f"The trainer {method} can't be used. {error}")

    return command


app = App(help="Train a model. The output is one that `harness eval` and the next trainer accept.")
for _method in registry().entries("trainers"):
    try:
        app.command(_subcommand(_method), name=_method)
    except (InputError, ValueError) as _error:
        app.command(_broken(_method, _error), name=_method)
