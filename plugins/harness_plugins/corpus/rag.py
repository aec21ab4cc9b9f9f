"""`harness eval --rag`: its options, retrieval of each item's passages, and the retrieval metrics."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import (
    Answer,
    Contestant,
    EvalOptions,
    Generate,
    InputError,
    Item,
    Logprobs,
    Metric,
    Passage,
    Score,
    Scorer,
    Task,
)
from harness.files import fingerprint
from harness.flags import pairs
from harness.options import convert, refuse_unknown
from harness.progress import progress
from harness.runner import CachedRunner
from harness_plugins.corpus.search import PASSAGES, SearchMethod, check_passages
from harness_plugins.corpus.sources import meant_by, names_of
from harness_plugins.corpus.store import opened, searchable_settings

if TYPE_CHECKING:
    from harness_plugins.corpus.embedding import Vectors

log = logging.getLogger(__name__)

_SHOWN_WORDS = 20


@dataclass(frozen=True)
class RagOptions(EvalOptions):
    rag: str | None = None
    """Put passages from this corpus before each question."""
    rag_passages: int | None = None
    """How many passages. 4 by default."""
    rag_search: SearchMethod | None = None
    """How to find them. hybrid by default."""
    rag_compare: bool = False
    """Run each model both without and with the passages."""
    rag_base_url: str | None = None
    """The server of the corpus's openai: embedder, if that is not --base-url."""
    rag_option: tuple[str, ...] = ()
    """key=value for the corpus's embedder, as -M is for the model."""

    def contestants(self, contestants: Sequence[Contestant]) -> Sequence[Contestant]:
        """A contestant's own `additions["rag"]` goes first: a corpus, settings, or None for no retrieval."""
        if self.rag is None and not any("rag" in each.additions for each in contestants):
            raise InputError("The --rag-... options need a corpus. Add --rag CORPUS.")
        found = []
        for each in contestants:
            plain = replace(
                each, additions={key: value for key, value in each.additions.items() if key != "rag"}
            )
            own = each.additions.get("rag", self.rag is not None)
            if own is None or own is False:
                found.append(plain)
            elif "rag" in each.additions:
                found.append(self._with_retrieval(plain, own, each.name or f"{each.spec} + rag"))
            else:
                found += [plain] if self.rag_compare else []
                found.append(self._with_retrieval(plain, own, f"{each.name or each.spec} + rag"))
        return found

    def prepare(self, task: Task, contestant: Contestant, ask: CachedRunner) -> Task:
        if not (stored := contestant.additions.get("rag")):
            return task
        return self._retrievers[stored["contents"]].augmented(task, stored["passages"], stored["search"], ask)

    @cached_property
    def _retrievers(self) -> dict[str, "Retriever"]:
        """By their corpora's contents, since a contestant's stored settings hold no path."""
        return {}

    def _with_retrieval(self, contestant: Contestant, own: Any, name: str) -> Contestant:
        passages = PASSAGES if self.rag_passages is None else self.rag_passages
        settings = {"corpus": self.rag, "passages": passages, "search": self.rag_search or "hybrid"}
        changes = own if isinstance(own, Mapping) else {} if own is True else {"corpus": own}
        refuse_unknown(changes, settings, "retrieval setting", name)
        settings |= changes
        if not settings["corpus"]:
            raise InputError(f"{name} names no corpus. Give it one, or add --rag CORPUS.")
        passages = convert("passages", settings["passages"], int)
        check_passages(passages)
        search = convert("search", settings["search"], SearchMethod)
        retriever = Retriever(
            str(settings["corpus"]), self.rag_base_url, pairs(self.rag_option, "--rag-option")
        )
        self._retrievers.setdefault(retriever.contents, retriever)
        stored = {
            "corpus": retriever.name,
            "contents": retriever.contents,
            "search": search,
            "passages": passages,
        }
        return replace(contestant, name=name, additions={**contestant.additions, "rag": stored})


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
        self._found: dict[tuple[int, SearchMethod], dict[str, tuple[Passage, ...]]] = defaultdict(dict)

    def augmented(self, task: Task, passages: int, method: SearchMethod, ask: CachedRunner) -> Task:
        from harness_plugins.corpus.ranking import SearchIndex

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
                index = SearchIndex(store)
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

    def _vectors(self, queries: Sequence[str], ask: CachedRunner) -> "Vectors":
        """They are cached in the runs folder, so a repeated command loads no embedder."""
        from harness_plugins.corpus.embedding import check_embedder, embedding_from

        shared = {**ask.shared, **({"base_url": self._base_url} if self._base_url else {})}
        with closing(replace(ask, shared=shared, options=self._options)) as own:
            embed = embedding_from(partial(own, self._settings.embedder))
            check_embedder(self._settings, embed, self._settings.embedder)
            return embed(queries)

    def _with_right_sources(self, items: Sequence[Item]) -> list[Item]:
        """The items with `right_sources` set. Empty if no item names a source that is in the corpus."""
        cells = {item.source for item in items if item.source}
        if not cells:
            return []
        shown: dict[int, str] = {}
        known = defaultdict(set)
        for text_id, source, title, _ in self._documents:
            # A text that is in several documents is shown under the first one's name.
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


def source_found(sent_with: str = "answer") -> Scorer:
    """With --rag: whether a passage that was sent is from the source that the row names."""

    def score(answer: Answer) -> Score:
        right = answer.item.right_sources
        if right is None:
            return Score({})
        return Score(
            {"source_found": any(passage.source in right for passage in answer.item.prompt.passages)}
        )

    return Scorer.each(score, "source_found", reads=sent_with)


def support() -> Scorer:
    """The share of an answer's content words that occur in its passages."""
    from harness_plugins.corpus.bm25 import content_words

    def score(answer: Answer) -> Score:
        prompt = answer.item.prompt
        given = content_words(f"{prompt.question}\n{prompt.answer_start}")
        said = {term: word for term, word in content_words(answer.text).items() if term not in given}
        sources = [*(passage.text for passage in prompt.passages), prompt.context]
        # Where retrieved passages were all dropped to fit the context length, the answer has no support.
        if not said or not (any(sources) or answer.output.passages_dropped):
            return Score({})
        read = content_words("\n".join(sources))
        unsupported = [word for term, word in said.items() if term not in read]
        return Score(
            {"support": 1 - len(unsupported) / len(said)}, details={"unsupported": unsupported[:_SHOWN_WORDS]}
        )

    return Scorer.each(score, Metric("support"), needs_passages=True)
