"""Chunks and embeds a corpus's pending texts, a batch at a time."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from harness.files import fingerprint
from harness.progress import progress
from harness_plugins.corpus import embedding
from harness_plugins.corpus.bm25 import term_codes
from harness_plugins.corpus.chunking import Span, chunk_spans, token_counter
from harness_plugins.corpus.document import CorpusDocument, is_english
from harness_plugins.corpus.embedding import CorpusEmbedder, Vectors
from harness_plugins.corpus.store import CorpusStore, IndexSettings, StoredChunk

log = logging.getLogger(__name__)

# Enough parts for the embedder to batch them by length, and few enough that an interruption costs seconds.
_PARTS_AT_ONCE = 256
_SAMPLE = 2000


@dataclass(frozen=True)
class _PendingChunk:
    text_id: int
    document: CorpusDocument
    number: int
    parts: list[Span]
    is_last: bool


class Indexer:
    """Chooses and opens the embedder, and checks it against the corpus's or records it as that."""

    def __init__(
        self, store: CorpusStore, wanted: IndexSettings, open_embedder: Callable[[str], CorpusEmbedder]
    ) -> None:
        self._store = store
        spec = wanted.embedder or (embedding.ENGLISH if self._is_english() else embedding.MULTILINGUAL)
        self._count = token_counter(wanted.tokenizer)
        self.embedder = open_embedder(spec)
        if stored := store.settings():
            embedding.check_embedder(stored, self.embedder, spec)
        else:
            [probe] = self.embedder([embedding.PROBE]).tolist()
            wanted = replace(wanted, identity=fingerprint(self.embedder.model.identity()), probe=probe)
        self._settings = replace(wanted, embedder=spec)
        store.save_settings(self._settings)

    def index_pending(self) -> None:
        if self._settings.embedder == embedding.ENGLISH and not self._is_english():
            log.warning(
                "This corpus has an English embedder, so text in other languages is found mainly by its "
                "keywords. A corpus of its own would get a multilingual one."
            )
        with progress("Indexing characters", self._store.pending_characters()) as advance:
            for batch in self._batches():
                texts = [cut.document.text[start:end] for cut in batch for start, end in cut.parts]
                ends = np.cumsum([len(cut.parts) for cut in batch[:-1]], dtype=int)
                finished = [cut.text_id for cut in batch if cut.is_last]
                self._store.add_chunks(map(_chunk, batch, np.split(self.embedder(texts), ends)), finished)
                advance(sum(map(len, texts)))

    def _is_english(self) -> bool:
        """Whether the pending texts are."""
        pending = self._store.pending()
        spread = pending[:: len(pending) // 50 + 1]
        return is_english(" ".join(self._store.document(each).text[:_SAMPLE] for each in spread))

    def _batches(self) -> Iterator[list[_PendingChunk]]:
        batch: list[_PendingChunk] = []
        size = 0
        for text_id in self._store.pending():
            document = self._store.document(text_id)
            chunks = list(chunk_spans(document.text, self._count, self._settings.chunk_tokens))
            stored = self._store.chunks_of(text_id)
            # An interrupted text may have been split by another release's sentence splitter.
            if stored != [(parts[0][0], parts[-1][1]) for parts in chunks[: len(stored)]]:
                self._store.remove_chunks(text_id)
                stored = []
            for at in range(len(stored), len(chunks)):
                batch.append(_PendingChunk(text_id, document, at + 1, chunks[at], at + 1 == len(chunks)))
                size += len(chunks[at])
                if size >= _PARTS_AT_ONCE:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch


def _chunk(cut: _PendingChunk, vectors: Vectors) -> StoredChunk:
    start, end = cut.parts[0][0], cut.parts[-1][1]
    text = cut.document.text[start:end]
    mean = embedding.unit(np.average(vectors, axis=0, weights=[last - first for first, last in cut.parts]))
    codes = term_codes(f"{cut.document.title}\n{text}")
    return StoredChunk(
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
