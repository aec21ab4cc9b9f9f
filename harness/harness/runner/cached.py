"""The cached runner: asks a model only for what is not stored, and stores each output as it arrives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any

from harness.errors import InputError
from harness.models import Contestant, Model, Served
from harness.progress import progress
from harness.requests import Failure, Request, Result
from harness.runner.backends import close_model, open_contestant
from harness.runner.inference import infer
from harness.store.outputs import OutputCache, OutputIndex, mark_for_rerun, request_key
from harness.store.records import StoredOutput
from harness.store.run import Run


@dataclass
class Results:
    """Outputs and errors by the keys of their requests, with what it took to get them."""

    outputs: dict[str, StoredOutput] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    reused: int = 0
    load_seconds: float = 0.0
    model_seconds: float = 0.0
    served_model: str = ""


@dataclass
class CachedRunner:
    """Gives every model call resumption, progress and `--fresh`.

    `run` serves a model under test, whose outputs are kept in its run. Calling the runner serves a
    grader, embedder, judge or writer, whose outputs are kept under `.cache`.
    """

    folder: Path
    shared: Mapping[str, Any] = field(default_factory=dict)
    """Options for the models that take them."""
    fresh: bool = False
    """Stop reusing what each model gave before this runner first asked it."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Options that every model opened here must take."""
    refreshed: set[str] = field(default_factory=set)
    """The fingerprints of the models that `fresh` has been applied to. `dataclasses.replace` shares it."""
    _opened: dict[tuple[str, str], tuple[Contestant, Model]] = field(default_factory=dict, init=False)

    def __call__(self, spec: str, requests: Sequence[Request], /) -> list[Result]:
        """The results of requests of one kind, in order."""
        if not requests:
            return []
        keys = [request_key(request) for request in requests]
        results = Results()
        self.run(*self.open(spec, requests[0].kind), dict(zip(keys, requests, strict=True)), results)
        return [
            results.outputs[key].output if key in results.outputs else Failure(results.errors[key])
            for key in keys
        ]

    def run(
        self,
        contestant: Contestant,
        model: Model,
        requests: Mapping[str, Request],
        results: Results,
        into: Run | None = None,
        label: str = "",
    ) -> None:
        """Add an output or an error to `results` for each request that has neither."""
        wanted = dict.fromkeys(k for k in requests if k not in results.outputs and k not in results.errors)
        if not wanted:
            return
        with self.refreshing([(contestant, "")]):
            cache = OutputCache(self._index, contestant.fingerprint, into)
            own, borrowed = cache.read(wanted)
            _check_served_weights(contestant, model, (own | borrowed).values())
            for key, stored in (own | borrowed).items():
                _check_served_model(contestant, results, stored.output.served_model)
                results.outputs[key] = stored
            results.reused += len(own) + len(borrowed)
            keys = [key for key in wanted if key not in results.outputs]
            label = label or contestant.name
            with cache.storing() as store, progress(label, len(wanted), len(wanted) - len(keys)) as advance:
                for stored in borrowed.values():
                    store(stored)
                for key, result, seconds in _timed(model, {k: requests[k] for k in keys}, label, results):
                    if isinstance(result, Failure):
                        results.errors[key] = result.error
                    else:
                        _check_served_model(contestant, results, result.served_model)
                        results.outputs[key] = StoredOutput(key, result, round(seconds, 6), cache.epoch)
                        store(results.outputs[key])
                    advance()

    def uncached(self, contestant: Contestant, requests: Mapping[str, Request], into: Run) -> list[Request]:
        """The requests that `run` would send to the model."""
        if self.fresh and contestant.fingerprint not in self.refreshed:
            return list(requests.values())
        own, borrowed = OutputCache(self._index, contestant.fingerprint, into).read(requests)
        return [each for key, each in requests.items() if key not in own and key not in borrowed]

    @contextmanager
    def refreshing(self, models: Iterable[tuple[Contestant, str]]) -> Iterator[None]:
        """Apply `fresh` to these models, each with its task's name, before any of them is asked.

        It then holds if the command is stopped early. Bad input undoes it for those that gave nothing.
        """
        tasks: dict[str, list[str]] = {}
        for contestant, task in models:
            if self.fresh and contestant.fingerprint not in self.refreshed:
                tasks.setdefault(contestant.fingerprint, []).append(task)
        marks = [mark_for_rerun(self.folder, model, each) for model, each in tasks.items()]
        self.refreshed.update(tasks)
        try:
            yield
        except InputError:
            for mark in marks:
                mark.unlink(missing_ok=True)
            self.refreshed.difference_update(tasks)
            raise

    def open(self, spec: str, kind: str) -> tuple[Contestant, Model]:
        """A model for requests of one kind, opened once. This checks the spec, and loads nothing."""
        if (spec, kind) not in self._opened:
            contestant, model = open_contestant(Contestant(spec, self.options), self.shared, kind)
            if kind not in model.supports:
                raise InputError(f"{spec} answers no {kind} requests. Choose a model that does.")
            self._opened[spec, kind] = contestant, model
        return self._opened[spec, kind]

    def fingerprint(self, spec: str, kind: str) -> str:
        return self.open(spec, kind)[0].fingerprint

    def model(self, spec: str, kind: str) -> Model:
        return self.open(spec, kind)[1]

    def close(self) -> None:
        """Free the models that were opened here. They load again when they are next asked."""
        for _, model in self._opened.values():
            close_model(model)

    @cached_property
    def _index(self) -> OutputIndex:
        return OutputIndex(self.folder)


def _check_served_model(contestant: Contestant, results: Results, now: str) -> None:
    if (before := results.served_model) and now and before != now:
        raise InputError(
            f'{contestant.name} was answered by "{before}" and by "{now}", and a run never mixes two. '
            "Serve the first again, or add --fresh."
        )
    results.served_model = before or now


def _check_served_weights(contestant: Contestant, model: Model, stored: Iterable[StoredOutput]) -> None:
    outputs = (each.output for each in stored if each.output.served_weights)
    if isinstance(model, Served) and any(map(model.is_outdated, outputs)):
        raise InputError(
            f"The server has other weights for {contestant.name} than when its outputs were stored. "
            "Serve them under a new name to keep both runs, or add --fresh to replace the old one."
        )


def _timed(
    model: Model, requests: Mapping[str, Request], label: str, results: Results
) -> Iterator[tuple[str, Result, float]]:
    """Each result with the seconds since the one before. Loading is timed apart."""
    keys, last = list(requests), perf_counter()

    def lap() -> float:
        nonlocal last
        before, last = last, perf_counter()
        return last - before

    def loaded() -> None:
        results.load_seconds += lap()

    for position, result in infer(model, list(requests.values()), label, loaded) if keys else ():
        results.model_seconds += (seconds := lap())
        yield keys[position], result, seconds
