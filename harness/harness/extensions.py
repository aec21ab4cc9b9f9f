"""How a plugin adds options to `harness eval`, and acts on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.models import Model
from harness.tasks import Task

if TYPE_CHECKING:
    from harness.running.asking import Asker
    from harness.store.run import Run


@dataclass(frozen=True)
class Contestant:
    """A model as it takes part: its spec, its own options, and whatever is added to it."""

    spec: str
    options: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    """What results call it; by default its spec."""
    additions: Mapping[str, Any] = field(default_factory=dict)
    """What an extension gives it, such as retrieval, as JSON. Shown with its settings."""


class EvalOptions:
    """Subclass as a frozen dataclass. Its fields become options of `eval`, with their docstrings as help.

    It takes part when one of its options is given, or names one of a contestant's additions. It overrides
    only the steps that it needs. Every `eval` imports it, so it leaves slow imports to its methods.
    """

    def contestants(self, contestants: Sequence[Contestant]) -> Sequence[Contestant]:
        """Add to the contestants, or change them."""
        return contestants

    def prepare(self, task: Task, contestant: Contestant, ask: "Asker") -> Task:
        """Change what a contestant is asked. The limit and the shots are applied already."""
        return task

    def executor(self, model: Model, contestant: Contestant) -> Model:
        """The model that does the computing, with the same identity. The contestant has all its options."""
        return model

    def finished(self, runs: Sequence["Run"], folder: Path) -> None:
        """Act on the command's runs, which lie in `folder`."""
