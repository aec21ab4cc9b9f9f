"""The hooks through which everything is registered, built in or not.

An entry is the thing itself or, so that nothing is imported before it is used, "module:name".
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from harness.models import Contestant, Model
    from harness.runner import CachedRunner
    from harness.store import Run
    from harness.tasks import Task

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


class EvalOptions:
    """Subclass as a frozen dataclass. Its fields become options of `eval`, with their docstrings as help.

    It takes part when one of its options is given, or names one of a contestant's additions. It overrides
    only the steps that it needs. Every `eval` imports it, so it leaves slow imports to its methods.
    """

    def contestants(self, contestants: "Sequence[Contestant]") -> "Sequence[Contestant]":
        """Add to the contestants, or change them."""
        return contestants

    def prepare(self, task: "Task", contestant: "Contestant", ask: "CachedRunner") -> "Task":
        """Change what a contestant is asked. The limit and the shots are applied already."""
        return task

    def executor(self, model: "Model", contestant: "Contestant") -> "Model":
        """The model that does the computing, with the same identity. The contestant has all its options."""
        return model

    def finished(self, runs: Sequence["Run"], folder: Path) -> None:
        """Act on the command's runs, which lie in `folder`."""


@dataclass(frozen=True)
class Decorator:
    """`@harness.task`, `@harness.scorer` or `@harness.adapter`, bare or with `name=`."""

    kind: str

    def __call__(self, target: Any = None, /, *, name: str = "") -> Any:
        if target is None or isinstance(target, str):
            return lambda found: self(found, name=name or target or "")
        default = target.__name__.lower() if isinstance(target, type) else target.__name__
        # Running a notebook's cell again replaces what it registered.
        decorated[self.kind, name or default, target.__module__] = target
        return target


decorated: dict[tuple[str, str, str], Any] = {}
"""What the decorators have marked, by kind, name and module."""
task, scorer, adapter = Decorator("tasks"), Decorator("scorers"), Decorator("adapters")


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

    @hookspec(firstresult=True)
    def harness_resolve_task(self, name: str) -> Entries | None:
        """The task factories, by name, that a file or an unregistered name stands for; else None."""
        raise NotImplementedError
