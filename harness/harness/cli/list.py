"""`harness list`."""

from typing import Literal

from harness import flags
from harness.registry import available, registry
from harness.terminal import print_json, print_table

_HEADINGS = {
    "tasks": "Tasks, for --task NAME. `harness eval --task NAME --help` lists a task's options.",
    "adapters": "Adapters are model backends (not LoRA adapters), for --model BACKEND:NAME.",
    "scorers": "Scorers, for -T scorers=NAME.",
    "trainers": "Trainers, for `harness train NAME`.",
}


def command(
    kind: Literal["tasks", "adapters", "scorers", "trainers"] | None = None, /, *, json: flags.Json = False
) -> None:
    """List the tasks, model backends, scorers and trainers, with the package that each comes from.

    Args:
        kind: List only these. `adapters` are the model backends.
    """
    found = {name: listings for name, listings in available().items() if kind in (None, name)}
    if json:
        print_json({**found, "problems": registry().problems})
        return
    for name, listings in found.items():
        rows = [(each.name, each.origin, each.error or each.description) for each in listings]
        print_table([name.capitalize(), "From", "Description"], rows, _HEADINGS.get(name, ""))
