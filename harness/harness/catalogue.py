"""`harness.available`, behind `harness list`: what is registered, and where it comes from."""

from dataclasses import dataclass

from harness.errors import InputError
from harness.presets import describe
from harness.registry import registry

LISTED = ("tasks", "adapters", "scorers", "trainers")


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    origin: str
    error: str | None = None
    """Why it can't be used."""


def available() -> dict[str, list[Listing]]:
    """The tasks, adapters, scorers and trainers."""
    return {kind: [_listing(kind, name) for name in sorted(registry().entries(kind))] for kind in LISTED}


def _listing(kind: str, name: str) -> Listing:
    origin = ", ".join(entry.origin for entry in registry().entries(kind)[name])
    try:
        return Listing(name, describe(registry().load(kind, name)), origin)
    except InputError as error:
        return Listing(name, "", origin, str(error))
