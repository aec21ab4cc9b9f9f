"""Search among many chunks. Real ones are repeated, so common words are as common as in a real corpus."""

import statistics
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import harness
from benchmarks.case import Case, public_rows, sermons
from benchmarks.ours import time_operation
from benchmarks.results import Aim, Result
from benchmarks.timing import clocked, time_call
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.corpus.embedding import open_embedder
from harness_plugins.corpus.ranking import SearchIndex
from harness_plugins.corpus.store import Origin, StoredChunk, opened, searchable_settings


def _build(corpus: Path, files: list[Path], size: int, device: str) -> None:
    harness.corpus_add("real", *files, device=device)
    with opened("real") as source, opened(corpus, write=True, create=True) as store:
        real = list(source.searchable())
        parts = source.parts([chunk for chunk, *_ in real])
        store.save_settings(searchable_settings(source))
        store.put(Origin("copies", "copies", "", ""), [CorpusDocument("copies", "Copies")])
        chunks = (
            StoredChunk(1, number, 0, 0, vector, terms, counts, parts[chunk], f"Copy {number}")
            for number, (chunk, vector, terms, counts) in enumerate(islice(cycle(real), size))
        )
        store.add_chunks(chunks, finished=[1])


def _median_once_loaded(corpus: Path, queries: list[str], device: str) -> float:
    with opened(corpus) as store, open_embedder(searchable_settings(store).embedder, device=device) as embed:
        index = SearchIndex(store)

        def search(query: str) -> object:
            return index.search(query, embed([query])[0], 4, "hybrid")

        return statistics.median(clocked(partial(search, query))[0] for query in queries)


def measure(case: Case) -> Iterator[Result]:
    corpus, count = case.folder / "corpus", case.count(10_000)
    queries = [row["question"] for row in case.shuffled(public_rows("sermons/catechism"))[:40]]
    time_call(case.folder, partial(_build, corpus, case.shuffled(sermons())[:3], count, case.device))
    _, seconds = time_call(case.folder, partial(_median_once_loaded, corpus, queries, case.device))
    aims = [Aim("ms for a search once loaded, with its embedding:", 1000 * seconds, "most", 50)]
    for method in ("hybrid", "keyword"):
        ours = time_operation(case, "corpus search", corpus, queries[0], method=method, device=case.device)
        yield Result(f"search: {method}", count, ours, aims=aims if method == "hybrid" else [])
