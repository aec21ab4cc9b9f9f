"""The hooks through which everything is registered, built in or not.

An entry is the thing itself or, so that nothing is imported before it is used, "module:name".
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

API_VERSION = 1
"""A plugin may state the version that it was written for, as `HARNESS_API = 1`."""

hookspec = pluggy.HookspecMarker("harness")
hookimpl = pluggy.HookimplMarker("harness")

Entries = Mapping[str, object]


@dataclass(frozen=True)
class Command:
    """A function, or a cyclopts app with subcommands. It returns an exit status, or None for 0."""

    target: Callable[..., Any] | str
    help: str


class Hooks:
    @hookspec
    def harness_tasks(self) -> Entries:
        """Functions that take `-T` options and return a `Task`. The docstring describes the task."""
        raise NotImplementedError

    @hookspec
    def harness_adapters(self) -> Entries:
        """By the prefix of their specs: functions that take a name and `-M` options and return a `Model`."""
        raise NotImplementedError

    @hookspec
    def harness_scorers(self) -> Entries:
        """Functions that take `-T` options and return a `Scorer`."""
        raise NotImplementedError

    @hookspec
    def harness_formulas(self) -> Entries:
        """Functions from summed per-item statistics to a metric's value."""
        raise NotImplementedError

    @hookspec
    def harness_trainers(self) -> Entries:
        """Methods of `harness train`."""
        raise NotImplementedError

    @hookspec
    def harness_commands(self) -> Mapping[str, Command]:
        """Commands of `harness`."""
        raise NotImplementedError

    @hookspec
    def harness_functions(self) -> Entries:
        """Functions of the Python API, which appear as `harness.NAME`."""
        raise NotImplementedError

    @hookspec
    def harness_eval_options(self) -> Entries:
        """Subclasses of `EvalOptions`."""
        raise NotImplementedError

    @hookspec
    def harness_resolve_task(self, name: str) -> Entries | None:
        """The task factories, by name, that a file or an unregistered name stands for; else None."""
        raise NotImplementedError
