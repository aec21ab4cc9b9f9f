"""Loads a base model once for all the LoRA adapters of a command that use it."""

import copy
from collections.abc import Hashable
from itertools import chain
from typing import Any, Generic, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_waiting: WeakSet["BaseClaim[Any]"] = WeakSet()


class BaseClaim(Generic[T]):
    """A model's claim on a base that it has yet to load. Claims with equal keys can share one.

    A command opens all its models before it runs any, so the claims say whether a base will be needed
    again. Only they hold it, so it is given back with the last of them.
    """

    def __init__(self, key: Hashable, rank: int = 0) -> None:
        self._key = key
        self.rank = rank
        """The LoRA rank that vLLM must make room for."""
        self._held: tuple[object, T] | None = None
        _waiting.add(self)

    def take(self, contents: object) -> T | None:
        """The base, if it was left for this claim and still has these contents. Any other is given back."""
        holders = [self, *self.others()]
        found = next((each._held[1] for each in holders if each._held and each._held[0] == contents), None)
        for each in (self, *_waiting):
            each._held = None
        self.withdraw()
        return found

    def leave(self, contents: object, base: T) -> None:
        """Keep a base for the models that still wait for it."""
        for each in self.others():
            each._held = (contents, base)

    def withdraw(self) -> None:
        _waiting.discard(self)
        self._held = None

    def others(self) -> list["BaseClaim[T]"]:
        """The claims that still wait for the same base."""
        return [each for each in _waiting if each is not self and each._key == self._key]


def copy_to(hf_model: Any, device: str) -> Any:
    """A model's copy on a device. Adapters go into copies: subtracting one again would leave roundoff."""
    import torch

    from harness_adapters.engine.upcast import UpcastWeight

    moved = {}
    for tensor in chain(hf_model.parameters(), hf_model.buffers()):
        # These are read-only, so all copies share them.
        data = tensor.detach() if isinstance(tensor, UpcastWeight) else tensor.detach().to(device, copy=True)
        is_weight = isinstance(tensor, torch.nn.Parameter)
        moved[id(tensor)] = torch.nn.Parameter(data, tensor.requires_grad) if is_weight else data
    return copy.deepcopy(hf_model, moved)
