"""A running vLLM, stepped by us so that each result is stored as it finishes."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from harness import HaltError
from harness_adapters.jobs import UNKNOWN_TOKEN, Job, JobResult
from harness_adapters.vllm.calls import Call, calls
from harness_adapters.vllm.startup import start

# More than vLLM runs at once, so that it never waits, and a bound on memory.
_IN_FLIGHT = 2048

_started: weakref.WeakSet["VllmEngine"] = weakref.WeakSet()


class VllmEngine:
    """vLLM shuts down when the last model that uses it is closed, or when another engine starts."""

    def __init__(self, folder: Path, *, window: int, lora_rank: int, options: Mapping[str, Any]) -> None:
        # vLLM takes nearly all of a GPU, and keeps state in its modules' globals.
        for other in _started:
            other.stop()
        self._vllm = start(folder, window=window, lora_rank=lora_rank, options=options)
        self._shut_down = weakref.finalize(self, self._vllm.engine_core.shutdown)
        self._ids = count(1)
        self.lora_rank = lora_rank
        _started.add(self)

    @property
    def is_running(self) -> bool:
        return self._shut_down.alive

    def stop(self) -> None:
        self._shut_down()

    def add_adapter(self, folder: Path) -> Any:
        """vLLM keys its caches by an adapter's name and number, so neither is ever used twice."""
        from vllm.lora.request import LoRARequest

        number = next(self._ids)
        request = LoRARequest(f"adapter-{number}", number, str(folder.resolve()))
        self._vllm.add_lora(request)
        return request

    def run(self, jobs: Sequence[Job], ends: frozenset[int], adapter: Any) -> Iterator[tuple[int, JobResult]]:
        """Yield each job's position and result as it finishes."""
        rows = self._vllm.model_config.get_vocab_size()
        known = {index: job for index, job in enumerate(jobs) if job.tokens.max() < rows}
        for index in range(len(jobs)):
            if index not in known:
                yield index, UNKNOWN_TOKEN
        waiting = calls(known, ends)
        in_flight: dict[str, Call] = {}
        try:
            while True:
                for call in islice(waiting, _IN_FLIGHT - len(in_flight)):
                    in_flight[self._send(call, adapter)] = call
                if not in_flight:
                    return
                yield from self._step(in_flight)
        except Exception:
            self.stop()
            raise
        finally:
            if in_flight and self.is_running:
                self._vllm.abort_request(list(in_flight))

    def _send(self, call: Call, adapter: Any) -> str:
        from vllm import SamplingParams
        from vllm.inputs import tokens_input

        name = str(next(self._ids))
        parameters = SamplingParams(detokenize=False, ignore_eos=True, **call.parameters())
        self._vllm.add_request(name, tokens_input(call.prompt.tolist()), parameters, lora_request=adapter)
        return name

    def _step(self, in_flight: dict[str, Call]) -> list[tuple[int, JobResult]]:
        results, stopped = [], []
        for output in self._vllm.step():
            if found := in_flight[output.request_id].read(output):
                del in_flight[output.request_id]
                results += found
                stopped += [] if output.finished else [output.request_id]
            elif output.finished:
                raise HaltError(f"vLLM aborted a request ({output.outputs[0].finish_reason}).")
        self._vllm.abort_request(stopped)
        return results
