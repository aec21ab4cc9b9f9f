"""The model that filters questions or rephrases facts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import InputError, Recorded, Request, Result

if TYPE_CHECKING:
    from harness.runner import CachedRunner


@dataclass(frozen=True)
class Assistant:
    spec: str
    asker: "CachedRunner"

    @property
    def gives_logprobs(self) -> bool:
        return "logprobs" in self.asker.model(self.spec, "generate").supports

    def ask(self, requests: Sequence[Request]) -> list[Result]:
        return self.asker(self.spec, requests)


@contextmanager
def open_assistant(
    spec: str | Path | None,
    flag: str,
    runs: str | Path,
    fresh: bool,
    options: Mapping[str, Any],
    **shared: Any,
) -> Iterator[Assistant | None]:
    """The model that `flag` names, checked but not yet loaded. Its replies are stored in the runs folder."""
    if spec is None:
        if options or any(shared.values()):
            raise InputError(f"-M, --dtype, --device and --base-url are for a model. Name one with {flag}.")
        yield None
        return
    from harness.runner import CachedRunner

    with closing(CachedRunner(Path(runs), shared, fresh, options)) as asker:
        if isinstance(asker.model(str(spec), "generate"), Recorded):
            raise InputError(f"{spec} holds saved answers and can't be asked. Give {flag} a model.")
        yield Assistant(str(spec), asker)
