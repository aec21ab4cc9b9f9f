"""Chunks and embeds the texts that wait in a corpus, a batch at a time."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.files import fingerprint
from harness.progress import progress
from harness_plugins.corpus import embedding
from harness_plugins.corpus.chunking import Count, chunk_spans, token_counter
from harness_plugins.corpus.document import Document
from harness_plugins.corpus.embedding import Embedding, Vectors
from harness_plugins.corpus.sentences import Span
from harness_plugins.corpus.store import Chunk, Settings, Store
from harness_plugins.corpus.terms import term_codes

log = logging.getLogger(__name__)

# Enough parts for the embedder to batch those of like length, and few enough that a kill costs seconds.
_PARTS_AT_ONCE = 256
_SAMPLE = 2000


@dataclass(frozen=True)
class _Cut:
    text_id: int
    document: Document
    number: int
    parts: list[Span]
    is_last: bool


class Indexer:
    """Opens the embedder when the first text needs it, and keeps it until `resources` closes."""

    def __init__(self, store: Store, wanted: Settings, shared: Mapping[str, Any], resources: ExitStack):
        self._store, self._settings, self._shared, self._resources = store, wanted, shared, resources
        self._tools: tuple[Count, Embedding] | None = None

    def index_pending(self) -> None:
        pending = self._store.pending()
        if not pending:
            return
        count, embed = self.tools()
        if self._settings.embedder == embedding.ENGLISH and not self._mostly_english(pending):
            log.warning(
                "This corpus has an English embedder, so text in other scripts is found mainly by its "
                "keywords. A corpus of its own would get a multilingual one."
            )
        with progress("Indexing characters", self._store.pending_characters()) as advance:
            for batch in self._batches(pending, count):
                texts = [cut.document.text[start:end] for cut in batch for start, end in cut.parts]
                vectors = np.split(embed(texts), np.cumsum([len(cut.parts) for cut in batch[:-1]], dtype=int))
                finished = [cut.text_id for cut in batch if cut.is_last]
                self._store.add_chunks(map(_chunk, batch, vectors), finished)
                advance(sum(map(len, texts)))

    def tools(self) -> tuple[Count, Embedding]:
        """The tokenizer and the embedder, checked against the corpus's or recorded as its own."""
        if self._tools is None:
            settings = self._settings
            spec = settings.embedder or (
                embedding.ENGLISH if self._mostly_english(self._store.pending()) else embedding.MULTILINGUAL
            )
            count = token_counter(settings.tokenizer)
            model = self._resources.enter_context(embedding.open_embedder(spec, self._shared))
            embed = embedding.embedding_by(model)
            if stored := self._store.settings():
                embedding.check_same(stored, embed, spec)
            else:
                [probe] = embed([embedding.PROBE]).tolist()
                settings = replace(settings, identity=fingerprint(model.identity()), probe=probe)
            self._settings = replace(settings, embedder=spec)
            self._store.save_settings(self._settings)
            self._tools = count, embed
        return self._tools

    def _mostly_english(self, text_ids: list[int]) -> bool:
        spread = text_ids[:: len(text_ids) // 50 + 1]
        return embedding.is_english_script(
            "".join(self._store.document(each).text[:_SAMPLE] for each in spread)
        )

    def _batches(self, pending: list[int], count: Count) -> Iterator[list[_Cut]]:
        batch: list[_Cut] = []
        size = 0
        for text_id in pending:
            document = self._store.document(text_id)
            chunks = list(chunk_spans(document.text, count, self._settings.chunk_tokens))
            for at in range(len(self._store.chunks_of(text_id)), len(chunks)):
                batch.append(_Cut(text_id, document, at + 1, chunks[at], at + 1 == len(chunks)))
                size += len(chunks[at])
                if size >= _PARTS_AT_ONCE:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch


def _chunk(cut: _Cut, vectors: Vectors) -> Chunk:
    start, end = cut.parts[0][0], cut.parts[-1][1]
    text = cut.document.text[start:end]
    mean = embedding.unit(np.average(vectors, axis=0, weights=[last - first for first, last in cut.parts]))
    codes = term_codes(f"{cut.document.title}\n{text}")
    return Chunk(
        cut.text_id,
        cut.number,
        start,
        end,
        vector=mean.astype("<f2").tobytes(),
        terms=np.array(list(codes), "<u4").tobytes(),
        counts=bytes(min(count, 255) for count in codes.values()),
        parts=vectors.astype("<f2").tobytes(),
        text=text,
    )
