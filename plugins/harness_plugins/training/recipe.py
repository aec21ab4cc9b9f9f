"""What a trainer returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness_plugins.training.session import Session


@dataclass(frozen=True)
class Recipe:
    """Rows, and how to learn from them. Making one imports nothing slow."""

    rows: Mapping[str, Sequence[Any]]
    """JSON-like values or dataclasses, under "data" or the name of the option that they come from."""
    build: Callable[["Session"], Any]
    """Makes the trl trainer, with `Session.trainer`."""
    learning_rate: float = 3e-4
    """The default for a LoRA. Full weights get a tenth of it."""
    best_by: str | None = None
    """The measure on held-out rows, as trl names it, whose highest value picks the output's checkpoint."""
