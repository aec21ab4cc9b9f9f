"""`harness train`, with a subcommand for each registered trainer."""

import inspect
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from cyclopts import App, Parameter

from harness import InputError, describe, flags
from harness.options import option_names
from harness.registry import registry
from harness.reporting import failure_line, print_runs
from harness.terminal import print_json, print_line
from harness_plugins.training.api import Trained, is_first_process, train
from harness_plugins.training.data import Data, PromptOptions
from harness_plugins.training.export import export_openai
from harness_plugins.training.plan import TrainingSettings

log = logging.getLogger(__name__)

Several = Annotated[list[str] | None, Parameter(consume_multiple=1)]


def _subcommand(method: str) -> Callable[..., int]:
    """The command of one trainer, with the options of `harness.train` and the trainer's own."""
    factory = registry().load("trainers", method)

    def command(
        *,
        data: Annotated[list[str], Parameter(consume_multiple=1)],
        model: str | None = None,
        eval: Several = None,
        export: Annotated[
            Literal["openai"] | None, Parameter(help="Train nothing, and write the rows in OpenAI's format.")
        ] = None,
        json: flags.Json = False,
        **options: Any,
    ) -> int:
        if export:
            for name in option_names(train):
                if name not in option_names(export_openai):
                    options.pop(name, None)
            _print_files(export_openai(method, data, **options), json)
            return 0
        if model is None:
            raise InputError("No model is named. Give the one to start from with --model.")
        trained = train(method, model, data, eval=eval, **options)
        if is_first_process():
            _print_trained(trained, json)
        failures = [failure_line(run) for run in trained.runs if not run.complete]
        for line in failures:
            log.warning("%s", line)
        return int(bool(failures))

    command.__doc__ = describe(factory)
    sources = map(_with_text_options, (train, factory, TrainingSettings, PromptOptions))
    return flags.command_for(*sources, without=["method", *option_names(factory)[:1]])(command)


def _with_text_options(function: Callable[..., Any]) -> Callable[..., None]:
    """A function's signature with all but numbers and flags as text, which the Python API then converts."""

    def typed(parameter: inspect.Parameter) -> inspect.Parameter:
        kind = type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
        if Data in (kind, *get_args(kind)):
            return parameter.replace(annotation=Several)
        as_it_is = kind in (bool, int, float, int | None, float | None)
        return parameter.replace(annotation=kind if as_it_is else str | None)

    def described() -> None: ...

    parameters = inspect.signature(function, eval_str=True).parameters.values()
    described.__signature__ = inspect.Signature(list(map(typed, parameters)))  # type: ignore[attr-defined]
    described.__doc__ = function.__doc__
    return described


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
