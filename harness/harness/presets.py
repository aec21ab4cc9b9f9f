"""A benchmark is a general task with other defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    base: Any
    """A task's name or factory."""
    description: str
    options: Mapping[str, Any]
    with_own_data: Mapping[str, Any] = field(default_factory=dict)
    """Options that hold only while the user gives no other data."""


def preset(base: Any, description: str, **options: Any) -> Preset:
    """A task to register: `base` with these `-T` options as defaults.

    Its `shots_data` and `columns` go with its `data`, so they are left out when a user gives other data.
    """
    tied: dict[str, Any] = {name: options.pop(name) for name in ("shots_data", "columns") if name in options}
    return Preset(base, description, options, tied)


def describe(target: Any) -> str:
    """The description of a preset, or the first paragraph of a factory's docstring."""
    text = target.description if isinstance(target, Preset) else target.__doc__ or ""
    return " ".join(text.strip().split("\n\n")[0].split())
