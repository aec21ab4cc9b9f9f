"""Sums up choices between two answers: wins, ties and losses, biases, and agreement."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.metrics import Estimate, Metric
from harness.statistics.intervals import estimates, rate
from harness.statistics.paired import Verdict, change_of, p_values, verdict_of
from harness.statistics.sample import sample_of
from harness.store.pairs import AnswerPair, Winner
from harness.store.records import ScoredItem

_RATES = [*map(Metric, ("b", "tie", "a", "longer_won")), Metric("first_won", formula="ratio")]


@dataclass(frozen=True, slots=True)
class Choice:
    """One judge's or rater's verdict on one item."""

    item: str
    winner: Winner
    first_won: Sequence[bool] = ()
    """For each showing that ended in no tie, whether the answer shown first won."""


@dataclass(frozen=True)
class Opinion:
    """One judge's or rater's results for b against a. A rate with nothing to count is None."""

    name: str
    n: int
    wins: int
    ties: int
    losses: int
    win_rate: Estimate | None
    tie_rate: Estimate | None
    loss_rate: Estimate | None
    p: float
    """Of wins against losses."""
    verdict: Verdict
    first_won: Estimate | None
    """Position bias: the share of decisive showings won by the answer shown first. 0.5 is none."""
    longer_won: Estimate | None
    """Among decided pairs whose answers differ in their number of characters."""
    winners: Mapping[str, Winner]
    """By item."""
    stale: int = 0
    """Verdicts on answers that have changed since. Like the next two, they are not part of `n`."""
    unreadable: int = 0
    failed: int = 0
    changed_mind: int = 0
    """The ties that are so because the two orders gave different verdicts."""
    method: str = ""
    judgement: str = ""
    """The id of a judge's stored judgement."""


@dataclass(frozen=True)
class Agreement:
    """Over the items that both gave a verdict on."""

    one: str
    other: str
    n: int
    agreed: int
    rate: Estimate
    kappa: float | None
    """Cohen's. None where both always gave the same one verdict, as chance alone would have it."""


def opinion(name: str, choices: Sequence[Choice], pairs: Mapping[str, AnswerPair]) -> Opinion:
    """Items in one cluster count together, as in every other interval and test."""
    items = [_scored(choice, pairs.get(choice.item)) for choice in choices]
    rates = estimates(_RATES, items)
    counts = Counter(choice.winner for choice in choices)
    samples = [sample for side in "ab" if (sample := sample_of(Metric(side), items))]
    p = float(p_values(samples, np.array([0]), np.array([1]))[0]) if samples else 1.0
    return Opinion(
        name=name,
        n=len(choices),
        wins=counts["b"],
        ties=counts["tie"],
        losses=counts["a"],
        win_rate=rates.get("b"),
        tie_rate=rates.get("tie"),
        loss_rate=rates.get("a"),
        p=p,
        verdict=verdict_of(Metric("b"), change_of(counts["b"] - counts["a"], p)),
        first_won=rates.get("first_won"),
        longer_won=rates.get("longer_won"),
        winners={choice.item: choice.winner for choice in choices},
    )


def majority(opinions: Sequence[Opinion]) -> list[Choice]:
    """Each item's commonest verdict, or a tie where no one verdict leads."""
    votes: dict[str, Counter[Winner]] = defaultdict(Counter)
    for each in opinions:
        for item, winner in each.winners.items():
            votes[item][winner] += 1
    choices = []
    for item, counts in votes.items():
        (winner, most), *others = counts.most_common()
        choices.append(Choice(item, "tie" if others and others[0][1] == most else winner))
    return choices


def agreement(one: Opinion, other: Opinion) -> Agreement | None:
    """None if they share no item."""
    both = [(winner, other.winners[item]) for item, winner in one.winners.items() if item in other.winners]
    if not both:
        return None
    n, agreed = len(both), sum(mine == theirs for mine, theirs in both)
    return Agreement(one.name, other.name, n, agreed, rate(agreed, n), cohens_kappa(both))


def cohens_kappa(verdicts: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Of two raters' verdicts on each item. None where both always gave the same single verdict."""
    n, agreed = len(verdicts), sum(mine == theirs for mine, theirs in verdicts)
    mine, theirs = map(Counter, zip(*verdicts, strict=True))
    by_chance = sum(count * theirs[verdict] for verdict, count in mine.items())
    return (n * agreed - by_chance) / (n * n - by_chance) if by_chance < n * n else None


def _scored(choice: Choice, pair: AnswerPair | None) -> ScoredItem:
    scores = {each: float(choice.winner == each) for each in ("a", "b", "tie")}
    if pair and choice.winner != "tie" and len(pair.a) != len(pair.b):
        scores["longer_won"] = float((len(pair.a) > len(pair.b)) == (choice.winner == "a"))
    stats = {"first_won": (sum(choice.first_won), len(choice.first_won))} if choice.first_won else {}
    item = ScoredItem(choice.item, "", None, (), scores, stats=stats)
    if pair is None:
        return item
    return replace(
        item,
        question=pair.question,
        answer_start=pair.answer_start,
        expected=pair.expected,
        cluster=pair.cluster,
    )
