"""A model's description, and what a model backend provides. Only `Model` is required of a backend."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from harness.errors import InputError
from harness.requests import Output, Request, Result

if TYPE_CHECKING:
    from harness.tables import Table
    from harness.tasks import Item


class Model(Protocol):
    """Made by a backend's factory from the name in a spec and `-M` options. Making one is cheap."""

    @property
    def supports(self) -> Collection[str]:
        """The kinds of request it answers: "generate", "logprobs", "embed", "classify"."""

    def identity(self) -> Mapping[str, Any]:
        """Everything besides the request that can change an output, as JSON: no paths, no keys."""

    def answer(self, requests: Sequence[Request]) -> Iterable[tuple[int, Result]]:
        """Yield each request's position and result as it finishes, in any order."""


class HaltError(Exception):
    """A model can't go on, as when its server is dead. What is left fails, and what is done is kept."""


@dataclass(frozen=True)
class Prices:
    """The cost of a million tokens."""

    input: float
    output: float

    def cost(self, tokens_in: int, tokens_out: int) -> float:
        return (tokens_in * self.input + tokens_out * self.output) / 1e6


@dataclass(frozen=True)
class Profile:
    """What is shown about a model. None of it changes an output."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    base: str = ""
    """The spec of the model that it was fine-tuned from."""
    series: str = ""
    """The training output that it is a checkpoint of."""
    step: int | None = None
    prices: Prices | None = None
    weights: str = ""
    """A hash of its weights alone, whatever their path, precision in use and backend."""
    base_weights: str = ""
    """The same for `base`."""
    training: str = ""
    """Equal for a training's output and its checkpoints."""
    revision: str = ""
    """Its commit on the hub."""


@dataclass(frozen=True)
class Contestant:
    """The one description of a model, which the runner, the store and the site share.

    A user gives the first four fields. Opening the model fills in the rest.
    """

    spec: Any
    """A spec or a path. A function or a model in memory moves into the options of its backend."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its `-M` options. They are never stored, since they may hold keys."""
    name: str = ""
    """What results call it; by default its spec."""
    additions: Mapping[str, Any] = field(default_factory=dict)
    """What is added to it, such as RAG or a system prompt, as JSON. Shown with its settings."""
    adapter: str = ""
    """The name of its backend."""
    fingerprint: str = ""
    """Equal for two models when one's outputs can stand for the other's."""
    profile: Profile = field(default_factory=Profile)
    origin: str = ""
    """The distribution and version that its backend comes from."""

    def __post_init__(self) -> None:
        model = self.spec
        if isinstance(model, str | os.PathLike):
            object.__setattr__(self, "spec", str(model))
            return
        if hasattr(model, "parameters") and hasattr(model, "config"):
            backend, option = "memory", "model"
            name = getattr(model.config, "name_or_path", "") or type(model).__name__
            name += "+lora" if hasattr(model, "peft_config") else ""
        elif callable(model):
            backend, option = "python", "function"
            name = getattr(getattr(model, "func", model), "__name__", type(model).__name__)
        else:
            raise InputError(
                f"A model can't be of type {type(model).__name__}. "
                "Give a spec, a path, a function, or a transformers or peft model."
            )
        object.__setattr__(self, "spec", f"{backend}:{name}")
        object.__setattr__(self, "options", {**self.options, option: model})
        object.__setattr__(self, "name", self.name or (name if backend == "python" else ""))


@runtime_checkable
class Described(Protocol):
    def profile(self) -> Profile: ...


@runtime_checkable
class Checks(Protocol):
    def check(self, requests: Sequence[Request]) -> None:
        """Raise `InputError` for what could never be answered. Called before `load`."""


@runtime_checkable
class Loads(Protocol):
    def load(self) -> None:
        """Get ready to answer. Called before each `answer`, and timed apart from it."""


@runtime_checkable
class Closes(Protocol):
    def close(self) -> None:
        """Give back memory and connections. A later `load` takes them again."""


@runtime_checkable
class Previews(Protocol):
    def preview(self, requests: Sequence[Request]) -> Iterable[Result]:
        """Each request's `prompt` and `tokens_in` as it would be sent, in order, computing nothing."""


@runtime_checkable
class Served(Protocol):
    def is_outdated(self, output: Output) -> bool:
        """Whether the server now has other weights under the name that gave this stored output."""


@runtime_checkable
class Recorded(Protocol):
    """A contestant whose answers exist already, and go by the item and not by the prompt."""

    def for_items(self, items: Sequence["Item"], all_items: Sequence["Item"]) -> Model:
        """The model that answers these items. `all_items` are the task's before any limit, in order."""

    def reserve_outputs(self, data: "Table") -> "Table":
        """The task's table, with any of its columns that hold these answers kept from other roles."""
