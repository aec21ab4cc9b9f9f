"""`harness list`."""

from typing import Literal

from harness import flags
from harness.registry import available, registry
from harness.terminal import print_json, print_table


def command(
    kind: Literal["tasks", "adapters", "scorers", "trainers"] | None = None, /, *, json: flags.Json = False
) -> None:
    """List what can be used, and where each comes from.

    Args:
        kind: List only these.
    """
    found = {name: listings for name, listings in available().items() if kind in (None, name)}
    if json:
        print_json({**found, "problems": registry().problems})
        return
    for name, listings in found.items():
        rows = [(each.name, each.origin, each.error or each.description) for each in listings]
        print_table([name.capitalize(), "From", "Description"], rows)
