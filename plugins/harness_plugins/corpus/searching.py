"""Finds the chunks that best answer a query, by meaning and by keywords."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import InputError
from harness.options import convert
from harness_plugins.corpus.embedding import Vectors, check_same, open_embedder
from harness_plugins.corpus.keywords import Keywords
from harness_plugins.corpus.methods import PASSAGES, Method, check_passages
from harness_plugins.corpus.store import Settings, Store, opened

log = logging.getLogger(__name__)

# How many of the best by each way have their parts looked at.
_CANDIDATES = 200
_KEYWORD_WEIGHT = 0.5


@dataclass(frozen=True)
class Found:
    source: str
    text: str
    score: float
    title: str
    date: str
    chunk: int
    """Its number in its document, from 1."""
    start: int
    end: int
    """Its characters in the document's text."""
    place: str
    """The page or moment at which it starts, where the document has those."""


def search(
    corpus: str | Path,
    query: str,
    *,
    passages: int = PASSAGES,
    method: Method = "hybrid",
    model_options: Mapping[str, Any] = {},
    device: str | None = None,
    base_url: str | None = None,
) -> list[Found]:
    """The best passages of a corpus, best first."""
    check_passages(passages)
    method = convert("method", method, Method)
    if not query.strip():
        raise InputError("The query is empty. Say what to search for.")
    with opened(corpus) as store:
        settings, vector = searchable_settings(store), None
        if waiting := len(store.pending()):
            log.warning(
                "%d documents are not indexed yet. Finish with: harness corpus add %s", waiting, corpus
            )
        if method != "keyword":
            with open_embedder(settings.embedder, model_options, device=device, base_url=base_url) as embed:
                check_same(settings, embed, settings.embedder)
                [vector] = embed([query])
        return Index(store).search(query, vector, passages, method)


def searchable_settings(store: Store) -> Settings:
    settings = store.settings()
    if settings is None or not store.count("chunks"):
        raise InputError(f"{store.folder} has nothing to search yet. Fill it with `harness corpus add`.")
    return settings


class Index:
    """A corpus's mean vectors and postings in memory. Parts and texts are read as searches need them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        ids, vectors, self._terms, self._counts = zip(*store.searchable(), strict=True)
        self._ids = np.array(ids)
        self._means = _vectors(vectors, len(vectors[0]) // 2)

    @cached_property
    def _keywords(self) -> Keywords:
        keywords = Keywords(self._terms, self._counts)
        self._terms = self._counts = ()
        return keywords

    def search(self, query: str, vector: Vectors | None, passages: int, method: Method) -> list[Found]:
        """`vector` is the query's, which a keyword search does without."""
        wanted = max(_CANDIDATES, 2 * passages)
        if method == "keyword" or vector is None:
            scores = self._keywords.scores(query)
            rows = _best(scores, wanted)
            rows = rows[scores[rows] > 0]
            return self._found(rows, scores[rows], passages)
        whole = _cosines(self._means, vector)
        rows = _best(whole, wanted)
        if method == "dense":
            return self._found(rows, self._similarity(rows, whole, vector), passages)
        by_keywords = self._keywords.scores(query)
        rows = np.union1d(rows, _best(by_keywords, wanted))
        scores = _KEYWORD_WEIGHT * _scaled(by_keywords[rows], 0) + (1 - _KEYWORD_WEIGHT) * _scaled(
            self._similarity(rows, whole, vector), float(whole.mean())
        )
        return self._found(rows, scores, passages)

    def _similarity(self, rows: NDArray[np.intp], whole: Vectors, vector: Vectors) -> Vectors:
        """The cosine of a chunk's best part or of its mean, which alone would drown one good sentence."""
        ids = self._ids[rows].tolist()
        stored = self._store.parts(ids)
        parts = [stored.get(each, b"") for each in ids]
        owners = np.repeat(np.arange(len(rows)), [len(each) // (2 * len(vector)) for each in parts])
        best = whole[rows]
        np.maximum.at(best, owners, _cosines(_vectors(parts, len(vector)), vector))
        return best

    def _found(self, rows: NDArray[np.intp], scores: Vectors, passages: int) -> list[Found]:
        found: dict[str, Found] = {}
        for at in np.lexsort((rows, -scores)):
            if len(found) == passages:
                break
            if body := self._store.body(int(self._ids[rows[at]])):
                text_id, number, start, end, text = body
                about = self._store.document(text_id, with_text=False)
                place = next((name for offset, name in reversed(about.places) if offset <= start), "")
                score = round(float(scores[at]), 4)
                found.setdefault(
                    text, Found(about.source, text, score, about.title, about.date, number, start, end, place)
                )
        return list(found.values())


def _vectors(stored: Sequence[bytes], size: int) -> Vectors:
    return np.frombuffer(b"".join(stored), "<f2").reshape(-1, size).astype(np.float32)


def _cosines(vectors: Vectors, vector: Vectors) -> Vectors:
    """Not by `@`: the threads of numpy's BLAS and of the embedder wait by spinning, and starve each other."""
    found: Vectors = np.einsum("ij,j->i", vectors, vector)
    return found


def _best(scores: Vectors, count: int) -> NDArray[np.intp]:
    return np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))


def _scaled(scores: Vectors, floor: float) -> Vectors:
    """From 0 for a chunk that has nothing to do with the query, to 1 for the best."""
    scaled: Vectors = np.maximum(scores - floor, 0) / max(float(scores.max()) - floor, 1e-6)
    return scaled
