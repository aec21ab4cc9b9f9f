"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from harness.errors import InputError

Switch = Annotated[bool, Parameter(negative=())]
Runs = Annotated[Path, Parameter(help="The folder of runs.")]
Json = Annotated[bool, Parameter(negative=(), help="Print one JSON object and nothing else.")]
Device = Annotated[str | None, Parameter(help="cpu, cuda, cuda:N or mps. By default the best there is.")]
Dtype = Annotated[str | None, Parameter(help="float32, bfloat16 or float16. On a CPU, float32 by default.")]
BaseUrl = Annotated[str | None, Parameter(help="The address of an OpenAI-compatible server.")]
TaskOptions = Annotated[
    Sequence[str], Parameter(name=("-T", "--task-option"), show_default=False, help="key=value for the task.")
]
ModelOptions = Annotated[
    Sequence[str],
    Parameter(name=("-M", "--model-option"), show_default=False, help="key=value for the model."),
]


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
