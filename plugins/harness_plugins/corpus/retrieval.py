"""Gives a task's items their passages, and the scorers that say how well that went."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from harness import Generate, InputError, Item, Logprobs, Passage, Task
from harness.files import fingerprint
from harness.progress import progress
from harness.runner import CachedRunner
from harness_plugins.corpus.embedding import Vectors, check_same, embedding_from
from harness_plugins.corpus.methods import Method
from harness_plugins.corpus.searching import Index, searchable_settings
from harness_plugins.corpus.sources import meant_by, names_of
from harness_plugins.corpus.store import opened

log = logging.getLogger(__name__)


class Retriever:
    """One corpus during one command. Each query is searched once, however many models are asked it."""

    def __init__(self, corpus: str, base_url: str | None, options: Mapping[str, Any]) -> None:
        self._corpus, self._base_url, self._options = corpus, base_url, options
        self.name = Path(corpus).expanduser().resolve().name
        with opened(corpus) as store:
            if store.pending():
                raise InputError(f"{corpus} is not fully indexed. Finish it: harness corpus add {corpus}")
            self._settings = settings = searchable_settings(store)
            self._documents = store.names()
            texts = sorted((source, digest) for _, source, _, digest in self._documents)
            self.contents = fingerprint(
                [settings.identity, settings.chunk_tokens, store.count("chunks"), texts]
            )
        self._found: dict[tuple[int, Method], dict[str, tuple[Passage, ...]]] = defaultdict(dict)

    def augmented(self, task: Task, passages: int, method: Method, ask: CachedRunner) -> Task:
        queries = [_query(item) for item in task.items]
        if "" in queries:
            raise InputError(
                f"--rag searches for each item's question, and item {task.items[queries.index('')].id} has "
                "none. Evaluate this task without --rag."
            )
        scorers, options = _scoring(task)
        found = self._found[passages, method]
        if new := [query for query in dict.fromkeys(queries) if query not in found]:
            vectors = [None] * len(new) if method == "keyword" else self._vectors(new, ask)
            with opened(self._corpus) as store, progress("Retrieving", len(new)) as advance:
                index = Index(store)
                for query, vector in zip(new, vectors, strict=True):
                    best = index.search(query, vector, passages, method)
                    found[query] = tuple(Passage(each.source, each.text, each.score) for each in best)
                    advance()
        items = [
            replace(item, prompt=replace(item.prompt, passages=found[query]))
            for item, query in zip(task.items, queries, strict=True)
        ]
        if marked := self._with_right_sources(items):
            items, scorers = marked, ["source_found", *scorers]
        return replace(
            task,
            items=items,
            scorers=list(dict.fromkeys([*task.scorers, *scorers])),
            scorer_options={**task.scorer_options, **options},
        )

    def _vectors(self, queries: Sequence[str], ask: CachedRunner) -> Vectors:
        """They are stored in the runs folder, so a repeated command loads no embedder."""
        shared = {**ask.shared, **({"base_url": self._base_url} if self._base_url else {})}
        with closing(replace(ask, shared=shared, options=self._options)) as own:
            embed = embedding_from(partial(own, self._settings.embedder))
            check_same(self._settings, embed, self._settings.embedder)
            return embed(queries)

    def _with_right_sources(self, items: Sequence[Item]) -> list[Item]:
        """Items that know which of their passages are from the source that they name; none if none can."""
        cells = {item.source for item in items if item.source}
        if not cells:
            return []
        shown: dict[int, str] = {}
        known = defaultdict(set)
        for text_id, source, title, _ in self._documents:
            # A text that stands in several documents is shown under the first one's name.
            first = shown.setdefault(text_id, source)
            for name in names_of(source, title):
                known[name].add(first)
        meant = {cell: meant_by(cell, known) for cell in cells}
        any_known = any(meant.values())
        if absent := sorted(cell for cell in cells if not meant[cell]):
            log.warning(
                '%d of the %d sources that rows name are not in %s, such as "%s". %s',
                *(len(absent), len(cells), self.name, absent[0][:80]),
                "Those count as not found." if any_known else "So source_found is not reported.",
            )

        def marked(item: Item) -> Item:
            right = meant[item.source].intersection(each.source for each in item.prompt.passages)
            return replace(item, right_sources=tuple(sorted(right)))

        return [marked(item) if item.source else item for item in items] if any_known else []


def _query(item: Item) -> str:
    return (item.query or f"{item.prompt.question} {item.prompt.answer_start}").strip()


def _scoring(task: Task) -> tuple[list[str], dict[str, Any]]:
    """The scorers that suit what the task asks, with their options."""
    trial = (Passage("", "?"),)
    item = replace(task.items[0], prompt=replace(task.items[0].prompt, passages=trial))
    requests = task.requests(item, task.decoding)
    name, first = next(iter(requests.items()))
    if not isinstance(first, Generate | Logprobs) or first.prompt.passages != trial:
        raise InputError(
            "This task builds prompts that have no place for passages. Evaluate it without --rag."
        )
    in_words = name == "answer" and isinstance(first, Generate) and not first.options
    return ["support"] if in_words else [], {"sent_with": name}
