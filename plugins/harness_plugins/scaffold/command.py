"""`harness new-plugin`."""

from harness.terminal import print_line
from harness_plugins.scaffold.writing import Kind, new_plugin


def command(name: str, /, *, kind: Kind = "task") -> None:
    """Write a package in ./NAME with a working plugin, a test and a README.

    Args:
        name: The name of the package and of what it registers.
        kind: What it starts with.
    """
    folder = new_plugin(name, kind)
    print_line(f"Wrote the {kind} {name} in {folder}. Install it with: pip install -e ./{folder}")
