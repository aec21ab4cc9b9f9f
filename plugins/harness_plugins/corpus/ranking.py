"""Ranks a corpus's chunks for a query: dense, BM25 and hybrid search."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harness_plugins.corpus.bm25 import Bm25Index
from harness_plugins.corpus.embedding import Vectors
from harness_plugins.corpus.search import SearchMethod, SearchResult
from harness_plugins.corpus.store import CorpusStore

# How many of each method's best chunks are reranked by their parts.
_CANDIDATES = 200
_KEYWORD_WEIGHT = 0.5


class SearchIndex:
    """A corpus's mean vectors and postings in memory. Parts and texts are read as searches need them."""

    def __init__(self, store: CorpusStore) -> None:
        self._store = store
        ids, vectors, self._terms, self._counts = zip(*store.searchable(), strict=True)
        self._ids = np.array(ids)
        self._means = _vectors(vectors, len(vectors[0]) // 2)

    @cached_property
    def _keywords(self) -> Bm25Index:
        keywords = Bm25Index(self._terms, self._counts)
        self._terms = self._counts = ()
        return keywords

    def search(
        self, query: str, vector: Vectors | None, passages: int, method: SearchMethod
    ) -> list[SearchResult]:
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
        """The cosine of a chunk's best part or of its mean, whichever is higher."""
        ids = self._ids[rows].tolist()
        stored = self._store.parts(ids)
        parts = [stored.get(each, b"") for each in ids]
        owners = np.repeat(np.arange(len(rows)), [len(each) // (2 * len(vector)) for each in parts])
        best = whole[rows]
        np.maximum.at(best, owners, _cosines(_vectors(parts, len(vector)), vector))
        return best

    def _found(self, rows: NDArray[np.intp], scores: Vectors, passages: int) -> list[SearchResult]:
        found: dict[str, SearchResult] = {}
        for at in np.lexsort((rows, -scores)):
            if len(found) == passages:
                break
            if body := self._store.body(int(self._ids[rows[at]])):
                text_id, number, start, end, text = body
                about = self._store.document(text_id, with_text=False)
                place = next((name for offset, name in reversed(about.places) if offset <= start), "")
                score = round(float(scores[at]), 4)
                found.setdefault(
                    text,
                    SearchResult(
                        about.source, text, score, about.title, about.date, number, start, end, place
                    ),
                )
        return list(found.values())


def _vectors(stored: Sequence[bytes], size: int) -> Vectors:
    return np.frombuffer(b"".join(stored), "<f2").reshape(-1, size).astype(np.float32)


def _cosines(vectors: Vectors, vector: Vectors) -> Vectors:
    """Avoids `@`: the threads of numpy's BLAS and of the embedder busy-wait, and starve each other."""
    found: Vectors = np.einsum("ij,j->i", vectors, vector)
    return found


def _best(scores: Vectors, count: int) -> NDArray[np.intp]:
    return np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))


def _scaled(scores: Vectors, floor: float) -> Vectors:
    """From 0 for a chunk that has nothing to do with the query, to 1 for the best."""
    scaled: Vectors = np.maximum(scores - floor, 0) / max(float(scores.max()) - floor, 1e-6)
    return scaled
