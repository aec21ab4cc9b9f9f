"""A model whose computing is done by Ray actors. Ray assigns, restarts and retries."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rapidfuzz.distance import Prefix

from harness import Checks, Contestant, Generate, HaltError, InputError, Logprobs, Model, Request, Result
from harness.errors import one_line
from harness.registry import registry
from harness.runner import model_option_names
from harness_plugins.ray.worker import Worker, WorkerConfig

if TYPE_CHECKING:
    from harness_plugins.ray.options import RayOptions

_RESTARTS = 3
_POLL_SECONDS = 2.0


class RayExecutor:
    exclusive = True
    """Its workers take the whole cluster, so no other model can be loaded beside it."""

    def __init__(self, model: Model, contestant: Contestant, options: "RayOptions") -> None:
        self._model, self._contestant, self._options = model, contestant, options
        self._workers: list[Any] = []

    @property
    def supports(self) -> Collection[str]:
        return self._model.supports

    def identity(self) -> Mapping[str, Any]:
        return self._model.identity()

    def check(self, requests: Sequence[Request]) -> None:
        if isinstance(self._model, Checks):
            self._model.check(requests)

    def load(self) -> None:
        if self._workers:
            return
        import ray

        from harness_plugins.ray.cluster import Size, connect

        connect(next(iter(self._options.ray or ()), None))
        self._size = size = Size.choose(self._options.ray_cpus, self._options.ray_gpus)
        if not (count := min(size.room(), self._options.ray_workers or size.room())):
            raise InputError(
                f"No node of the Ray cluster has {size.cpus} cores and {size.gpus} GPUs. "
                "Lower --ray-cpus or --ray-gpus."
            )
        needs = {"num_cpus": size.cpus, "num_gpus": size.gpus}
        # Restarts bound the retries. A count of retries would run out before Ray sees that a node is dead.
        actor = ray.remote(**needs, max_restarts=_RESTARTS, max_task_retries=-1)(Worker)
        config = self._worker_config()
        self._workers = [actor.remote(config) for _ in range(count)]
        for _ in self._collect(lambda worker, _: worker.load.remote(), self._workers):
            pass

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Result]]:
        def ask(worker: Any, shard: list[int]) -> Any:
            return worker.answer.remote(shard, [requests[position] for position in shard])

        for results in self._collect(ask, shards(requests, len(self._workers))):
            yield from results

    def close(self) -> None:
        for worker in list(self._workers):
            self._kill(worker)

    def _collect(self, call: Callable[[Any, Any], Any], values: Iterable[Any]) -> Iterator[Any]:
        """The result of one call for each value, as workers finish them."""
        from ray.util import ActorPool

        pool = ActorPool(self._workers)
        for value in values:
            pool.submit(call, value)
        with _translate_ray_errors():
            while pool.has_next():
                try:
                    yield pool.get_next_unordered(timeout=_POLL_SECONDS)
                except TimeoutError:
                    # A lost node's worker can restart, and redo its shard, only where another makes room.
                    if not (room := self._size.room()):
                        raise HaltError("The Ray cluster has no node left that can hold a worker.") from None
                    if len(self._workers) > room and (idle := pool.pop_idle()):
                        self._kill(idle)

    def _kill(self, worker: Any) -> None:
        import ray

        ray.kill(worker)
        self._workers.remove(worker)

    def _worker_config(self) -> WorkerConfig:
        contestant = self._contestant
        # The default precision depends on the device, and a run has only one.
        if "dtype" in model_option_names(contestant.spec, ()) and (dtype := self.identity().get("dtype")):
            contestant = replace(contestant, options={"dtype": dtype, **contestant.options})
        return WorkerConfig(contestant, self._contestant.fingerprint, Path.cwd(), registry().files)


@contextmanager
def _translate_ray_errors() -> Iterator[None]:
    from ray.exceptions import RayError, RayTaskError

    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, InputError | HaltError):
            raise error.cause from None
        raise HaltError(one_line(error.cause)) from error
    except RayError as error:
        raise HaltError(f"Ray lost its workers ({one_line(error)}).") from error


# Large shards fill batches best, but a worker that dies loses its whole shard.
_SMALLEST, _LARGEST = 8, 512
_LAST_ROUND = 0.25
_SLACK = 8


def shards(requests: Sequence[Request], workers: int) -> Iterator[list[int]]:
    """The positions of the requests, in groups that keep shared prefixes together."""
    texts = [each.prompt.as_text() if isinstance(each, Generate | Logprobs) else "" for each in requests]
    order = sorted(range(len(texts)), key=texts.__getitem__)

    def shared(cut: int) -> int:
        return Prefix.similarity(texts[order[cut - 1]], texts[order[cut]])

    start = 0
    for end, slack in _ends(len(order), workers):
        cut = min(range(end, end - slack - 1, -1), key=shared) if end < len(order) else end
        yield order[start:cut]
        start = cut


def _ends(count: int, workers: int) -> Iterator[tuple[int, int]]:
    """Where each shard would end, and how much sooner it may. Rounds have a shard for every worker."""
    # The last round is smaller, so that the workers finish together.
    last = 0 if workers == 1 else round(min(count, workers * _LARGEST) * _LAST_ROUND)
    start = 0
    for size in (count,) if last < workers * _SMALLEST else (count - last, last):
        parts = min(workers * math.ceil(size / workers / _LARGEST), math.ceil(size / _SMALLEST))
        for part in range(1, parts + 1):
            yield start + size * part // parts, size // parts // _SLACK
        start += size
