"""`harness new-plugin`: writes a plugin package from the templates."""

import importlib.util
import re
from pathlib import Path
from string import Template
from typing import Literal, get_args

from harness import InputError
from harness.errors import unknown
from harness.registry import registry
from harness.terminal import print_line

Kind = Literal["task", "adapter", "scorer", "trainer"]

_TEMPLATES = Path(__file__).with_name("templates")


def new_plugin(name: str, kind: Kind = "task", parent: str | Path = ".") -> Path:
    """Write an installable package in `parent/name` that registers a `kind` called `name`."""
    if kind not in get_args(Kind):
        raise unknown("kind", kind, get_args(Kind))
    if not re.fullmatch(r"[A-Za-z](?:[\w-]{0,62}[A-Za-z0-9])?", name, re.ASCII):
        raise InputError(f'"{name}" can\'t name a package. Use letters, digits, - and _, as in my_{kind}.')
    if name in registry().entries(f"{kind}s"):
        raise InputError(f'There is a {kind} called "{name}" already. Choose another name.')
    folder = Path(parent) / name
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Choose another name, or move it away.")
    # Without the prefix, a plugin called "json" or "class" would replace a library or not import.
    module = f"harness_{name.lower().replace('-', '_')}"
    if importlib.util.find_spec(module):
        raise InputError(f"The module {module} is installed already. Choose another name.")

    words = {"name": name, "module": module, "kind": kind, "distribution": module.replace("_", "-")}
    places = {"plugin.py": f"src/{module}/__init__.py", "test.py": f"tests/test_{kind}.py"}
    for template in [*_TEMPLATES.glob("*.in"), *(_TEMPLATES / kind).glob("*.in")]:
        default = f"src/{module}/{template.stem}" if template.stem.endswith(".csv") else template.stem
        path = folder / places.get(template.stem, default)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(template.read_text("utf-8")).substitute(words), "utf-8")
    return folder


def command(name: str, /, *, kind: Kind = "task") -> None:
    """Write a package in ./NAME with a working plugin, a test and a README.

    Args:
        name: The name of the package and of what it registers.
        kind: What it starts with.
    """
    folder = new_plugin(name, kind)
    print_line(f"Wrote the {kind} {name} in {folder}. Install it with: pip install -e ./{folder}")
