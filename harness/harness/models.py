"""What an adapter provides. `Model` is all that is required; the other protocols are optional."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from harness.requests import Request, Result

if TYPE_CHECKING:
    from harness.tasks import Item


class Model(Protocol):
    """Made by an adapter's factory from the name in a spec and `-M` options. Making one is cheap."""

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
    """The spec of the model that it was tuned from."""
    series: str = ""
    """The training output that it is a checkpoint of."""
    step: int | None = None
    prices: Prices | None = None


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
class Recorded(Protocol):
    """A contestant whose answers exist already, and go by the item and not by the prompt."""

    def for_items(self, items: Sequence["Item"], total: int) -> Model:
        """The model that answers these items, which are the first of `total`."""
