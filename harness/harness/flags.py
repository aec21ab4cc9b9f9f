"""Command-line options, derived from the signatures of the Python API's functions."""

import inspect
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from harness.errors import InputError
from harness.options import option_help

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Runs = Annotated[Path, Parameter(help="The folder where runs are stored.")]
Json = Annotated[Switch, Parameter(help="Print one JSON object and nothing else.")]
Device = Annotated[str | None, Parameter(help="cpu, cuda, cuda:N or mps. By default a GPU, if any.")]
Dtype = Annotated[str | None, Parameter(help="float32, bfloat16 or float16. By default it suits the device.")]
BaseUrl = Annotated[str | None, Parameter(help="The URL of an OpenAI-compatible server.")]
Encoding = Annotated[
    str | None, Parameter(help="The encoding of text files that are not Unicode, such as cp1252 or gb18030.")
]
Fresh = Annotated[Switch, Parameter(help="Ask the models again, and stop reusing their stored outputs.")]


def _check_summary(_: object, path: Path | None) -> None:
    """The file is replaced, so a slip such as naming the data file must not get that far."""
    if path and (path.is_dir() or (path.suffix.lower() not in ("", ".md", ".markdown") and path.exists())):
        raise InputError(f"--summary would replace {path}. Name a Markdown file, such as summary.md.")


Summary = Annotated[
    Path | None,
    Parameter(
        validator=_check_summary, help="Write the verdicts to this Markdown file, as for a pull request."
    ),
]
TaskOptions = Annotated[
    Sequence[str],
    Parameter(
        name=("-T", "--task-option"),
        show_default=False,
        help="key=value for the task. `harness eval --task NAME --help` lists them.",
    ),
]
ModelOptions = Annotated[
    Sequence[str],
    Parameter(name=("-M", "--model-option"), show_default=False, help="key=value for the model backend."),
]


_USUAL = {
    "runs": Runs,
    "device": Device,
    "dtype": Dtype,
    "base_url": BaseUrl,
    "encoding": Encoding,
    "fresh": Fresh,
}
_PAIRS = {"task_options": (TaskOptions, "-T"), "model_options": (ModelOptions, "-M")}
_KEYWORD = inspect.Parameter.KEYWORD_ONLY
AnyFunction = Callable[..., Any]


def command_for(
    *functions: AnyFunction, without: Collection[str] = ()
) -> Callable[[AnyFunction], AnyFunction]:
    """Give a command the parameters of API functions as its options. It receives them in its `**options`.

    The command declares its positional arguments, its own flags, and any parameter whose type differs
    on the command line. Help comes from the `Args:` of both docstrings. `runs`, `device`, `dtype`,
    `base_url`, `encoding`, `fresh`, `task_options` (-T) and `model_options` (-M) get their usual forms.
    """

    def decorate(command: AnyFunction) -> AnyFunction:
        own = inspect.signature(command, eval_str=True).parameters.values()
        parameters = {each.name: each for each in own if each.kind is not each.VAR_KEYWORD}
        typed_pairs = []
        for function in functions:
            for name, each in inspect.signature(function, eval_str=True).parameters.items():
                if name in (*parameters, *without) or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                    continue
                if name in _PAIRS:
                    typed_pairs.append(name)
                    parameters[name] = each.replace(kind=_KEYWORD, annotation=_PAIRS[name][0], default=())
                else:
                    kind = _USUAL.get(name, Switch if each.default is False else each.annotation)
                    parameters[name] = each.replace(kind=_KEYWORD, annotation=kind)

        @wraps(command)
        def run(*arguments: Any, **options: Any) -> Any:
            options |= {name: pairs(options.get(name, ()), _PAIRS[name][1]) for name in typed_pairs}
            return command(*arguments, **options)

        signature = inspect.Signature(list(parameters.values()))
        run.__signature__ = signature  # type: ignore[attr-defined]
        run.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        helps = {name: text for each in (*functions, command) for name, text in option_help(each).items()}
        summary = (inspect.getdoc(command) or "").partition("\n\nArgs:")[0]
        run.__doc__ = "\n".join(
            [summary, "\nArgs:", *(f"    {n}: {helps[n]}" for n in parameters if n in helps)]
        )
        return run

    return decorate


def pairs(typed: Sequence[str], flag: str) -> dict[str, Any]:
    """Options typed as key=value. With `columns.question=Q`, a dot sets one entry of a mapping."""
    options: dict[str, Any] = {}
    for pair in typed:
        key, equals, value = pair.partition("=")
        if not equals or not key:
            raise InputError(f'{flag} takes key=value, not "{pair}".')
        name, dot, entry = key.strip().partition(".")
        name = name.lower().replace("-", "_")
        if name in options and not (dot and isinstance(options[name], dict)):
            raise InputError(
                f"{flag} {name} is given twice. Give it once, with commas between several values."
            )
        options[name] = {**options.get(name, {}), entry: value} if dot else value
    return options
