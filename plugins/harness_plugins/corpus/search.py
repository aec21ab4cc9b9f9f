"""`harness corpus search`. Modules that need numpy are imported on use, so that commands start quickly."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness import InputError
from harness.options import convert
from harness_plugins.corpus.store import opened, searchable_settings

log = logging.getLogger(__name__)

SearchMethod = Literal["hybrid", "dense", "keyword"]
PASSAGES = 4


@dataclass(frozen=True)
class SearchResult:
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
    method: SearchMethod = "hybrid",
    model_options: Mapping[str, Any] = {},
    device: str | None = None,
    base_url: str | None = None,
) -> list[SearchResult]:
    """Return the passages that best answer a query, best first.

    Args:
        passages: How many to return.
        method: By embeddings (dense), by BM25 (keyword), or both (hybrid).
        model_options: key=value for the embedder.
    """
    from harness_plugins.corpus.embedding import check_embedder, open_embedder
    from harness_plugins.corpus.ranking import SearchIndex

    check_passages(passages)
    method = convert("method", method, SearchMethod)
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
                check_embedder(settings, embed, settings.embedder)
                [vector] = embed([query])
        return SearchIndex(store).search(query, vector, passages, method)


def check_passages(passages: int) -> None:
    if passages < 1:
        raise InputError(f"The number of passages is {passages}. Give 1 or more.")
