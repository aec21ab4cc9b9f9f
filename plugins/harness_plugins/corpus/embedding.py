"""The corpus's embedder: its default, the check that it is still the same model, and its vectors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import (
    Contestant,
    Embed,
    Failure,
    InputError,
    Model,
    Output,
    Request,
    Result,
    total_tokens,
)
from harness.runner import close_model, infer, open_contestant
from harness_plugins.corpus.store import IndexSettings

Vectors = NDArray[np.float32]
Embedding = Callable[[Sequence[str]], Vectors]

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PROBE = "The ferry left the harbour at dawn in 1912. 渡轮在黎明离开港口。"
# Servers and devices differ in the last digits; two models differ in the first.
_SAME_MODEL = 0.999


@dataclass
class CorpusEmbedder:
    """An `Embedding` that counts its tokens. It skips the output cache: the corpus stores the vectors."""

    contestant: Contestant
    model: Model
    tokens: int | None = 0

    def __call__(self, texts: Sequence[str]) -> Vectors:
        return embedding_from(self._infer)(texts)

    @property
    def cost(self) -> float | None:
        prices = self.contestant.profile.prices
        return None if prices is None or self.tokens is None else prices.cost(self.tokens, 0)

    def _infer(self, requests: Sequence[Request]) -> list[Result]:
        results = dict(infer(self.model, requests, self.contestant.name))
        counts = (each.tokens_in for each in results.values() if isinstance(each, Output))
        self.tokens = total_tokens([self.tokens, *counts])
        return [results[at] for at in range(len(requests))]


@contextmanager
def open_embedder(spec: str, options: Mapping[str, Any] = {}, **shared: Any) -> Iterator[CorpusEmbedder]:
    """The model must take all `options`, and is given those `shared` ones that it names."""
    contestant, model = open_contestant(Contestant(spec, options), shared, "embed")
    if "embed" not in model.supports:
        raise InputError(f"{spec} gives no embeddings. Choose an --embedder such as {ENGLISH}.")
    try:
        yield CorpusEmbedder(contestant, model)
    finally:
        close_model(model)


def embedding_from(answer: Callable[[Sequence[Request]], list[Result]]) -> Embedding:
    def embed(texts: Sequence[str]) -> Vectors:
        results = answer([Embed(str(number), text) for number, text in enumerate(texts)])
        if failure := next((each for each in results if isinstance(each, Failure)), None):
            raise InputError(f"The embedder failed: {failure.error} Run the same command again.")
        return unit(np.array([each.vector for each in results if isinstance(each, Output)], np.float32))

    return embed


def check_embedder(settings: IndexSettings, embed: Embedding, spec: str) -> None:
    """Vectors of two models can't be compared, and nothing in a search would show it."""
    [found] = embed([PROBE])
    if len(found) != len(settings.probe) or found @ np.array(settings.probe) < _SAME_MODEL:
        raise InputError(
            f"{spec} does not give the vectors that this corpus was built with by {settings.embedder}. "
            "Restore that model, or build a new corpus."
        )


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
