"""CUDA graphs. Python takes longer to launch a small pass than a GPU takes to run it, so it is replayed."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import torch

from harness_adapters.engine.attention import TreePass, tree_attention

log = logging.getLogger(__name__)

# Passes are padded to a multiple of this. With fewer tokens, a pass only waits for the weights to be read.
_PAD_TO = 128


class CudaGraphs:
    """The graphs of one KV cache's passes, whose sequences have at most `longest` tokens."""

    def __init__(self, hf_model: torch.nn.Module, max_tokens: int, longest: int) -> None:
        self._hf_model = hf_model
        self._max_tokens = max_tokens
        self._longest = longest
        self._graphs: dict[int, _Graph] = {}

    def logits(self, tree_pass: TreePass) -> torch.Tensor | None:
        """The logits of all the pass's tokens, or None if the pass is too large for a graph."""
        size = -(-len(tree_pass.inputs["tokens"]) // _PAD_TO) * _PAD_TO
        if size > self._max_tokens:
            return None
        with tree_attention(self._hf_model), torch.inference_mode(), torch.cuda.device(self._hf_model.device):
            if size in self._graphs:
                return self._graphs[size].replay(tree_pass.inputs)
            try:
                with _forbid_synchronization():
                    logits = _forward(self._hf_model, tree_pass)
            except RuntimeError as error:
                if "synchronizing" not in str(error):
                    raise
                log.debug("The model's code reads results as it goes, so it can't be replayed")
                self._max_tokens = 0
                return None
            self._graphs[size] = _Graph(self._hf_model, tree_pass, size, self._longest)
            return logits


class _Graph:
    """A pass whose inputs stay in place. It is recorded when its size comes a second time."""

    def __init__(self, hf_model: torch.nn.Module, tree_pass: TreePass, size: int, longest: int) -> None:
        self._hf_model = hf_model
        self._pass = tree_pass
        self._graph = torch.cuda.CUDAGraph()
        self._logits: torch.Tensor | None = None
        tree_pass.inputs = {
            name: tensor.new_zeros(size * longest if name == "slots" else size, *tensor.shape[1:])
            for name, tensor in tree_pass.inputs.items()
        }

    def replay(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        for name, tensor in inputs.items():
            self._pass.inputs[name].zero_()[: len(tensor)] = tensor
        if self._logits is None:
            # `torch.cuda.graph` would first give back all cached memory, which takes longer than recording.
            with torch.cuda.stream(_recording_stream(self._hf_model.device)):
                self._graph.capture_begin(capture_error_mode="thread_local")
                try:
                    self._logits = _forward(self._hf_model, self._pass)
                finally:
                    self._graph.capture_end()
        self._graph.replay()
        return self._logits


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """Always the same one, because cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream(device)


def _forward(hf_model: torch.nn.Module, tree_pass: TreePass) -> torch.Tensor:
    return hf_model(**tree_pass.arguments(), use_cache=False).logits[0]


@contextmanager
def _forbid_synchronization() -> Iterator[None]:
    """Waiting for the GPU raises. In a recording it would too, but would leave torch unusable."""
    usual = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(usual)
