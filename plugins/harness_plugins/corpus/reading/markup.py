"""HTML and XML as a stream of events. No tree is built, so memory does not grow with the markup."""

from collections.abc import Mapping

from harness import InputError
from harness_plugins.corpus.reading.limits import MAX_ELEMENTS


class Walk:
    """A target for lxml's parsers, which gathers text. Elements named in `unseen` give none."""

    unseen: frozenset[str] = frozenset()

    def __init__(self, name: str, max_depth: int) -> None:
        self.open: list[str] = []
        """The names of the elements that the walk is in, without their namespaces."""
        self._name, self._max_depth = name, max_depth
        self._elements = self._hidden = 0

    def enter(self, tag: str, attributes: Mapping[str, str]) -> None: ...

    def leave(self, tag: str) -> None: ...

    def text(self, text: str) -> None: ...

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            raise InputError(f"{self._name} has more than the limit of {MAX_ELEMENTS:,} elements. Split it.")
        if len(self.open) == self._max_depth:
            raise InputError(
                f"{self._name} is nested past the limit of {self._max_depth:,} levels. Save it as text."
            )
        self.open.append(tag := tag.rpartition("}")[2])
        if self._hidden or tag in self.unseen:
            self._hidden += 1
        else:
            self.enter(tag, attributes)

    def end(self, _: str) -> None:
        tag = self.open.pop()
        if self._hidden:
            self._hidden -= 1
        else:
            self.leave(tag)

    def data(self, text: str) -> None:
        if self.open and not self._hidden:
            self.text(text)

    def close(self) -> None: ...
