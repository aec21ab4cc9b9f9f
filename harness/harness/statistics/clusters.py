"""Which items count as one piece of evidence: those that a task groups, and repeats of one question."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.store.records import ScoredItem
from harness.tasks import Item

Indices = NDArray[np.intp]


def scored_clusters(items: Sequence[ScoredItem]) -> Indices:
    """Each scored item's cluster, numbered from 0 in order of appearance."""
    # A text that is scored by its log-probabilities has no question, and is its own `expected`.
    questions = [
        (item.question, item.answer_start, *item.expected)
        if item.question or item.answer_start or item.logprobs
        else ()
        for item in items
    ]
    return _clusters([item.cluster for item in items], questions, lambda at: items[at].prompt)


def task_clusters(items: Sequence[Item]) -> Indices:
    """The same, for items that no model has answered yet."""
    questions = [(item.prompt.question, item.prompt.answer_start, *item.expected) for item in items]
    return _clusters([item.cluster for item in items], questions, lambda at: items[at].prompt.as_text())


def merge_clusters(one: Indices, other: Indices) -> Indices:
    """The finest clustering that keeps together whatever either does."""
    if np.array_equal(one, other):
        return one
    parents = list(range(int(one.max()) + 1))

    def root(cluster: int) -> int:
        while parents[cluster] != cluster:
            parents[cluster] = parents[parents[cluster]]
            cluster = parents[cluster]
        return cluster

    met: dict[int, int] = {}
    for mine, theirs in zip(one.tolist(), other.tolist(), strict=True):
        parents[root(mine)] = root(met.setdefault(theirs, mine))
    return numbered(map(root, one.tolist()))


def numbered(keys: Iterable[Hashable]) -> Indices:
    """Equal keys get equal numbers, from 0 in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def _clusters(
    named: Sequence[str], questions: Sequence[tuple[str, ...]], prompt: Callable[[int], str]
) -> Indices:
    clusters = numbered(name or at for at, name in enumerate(named))
    keys = [_plain("\0".join(parts)) for parts in questions]
    counts = Counter(keys)
    if len(counts) == len(keys):
        return clusters
    # One question about another passage, or after other turns, is no repeat, so the prompts must match too.
    repeats = numbered(
        (key, _plain(prompt(at))) if key and counts[key] > 1 else at for at, key in enumerate(keys)
    )
    return merge_clusters(clusters, repeats)


def _plain(text: str) -> str:
    return "".join(text.casefold().split())
