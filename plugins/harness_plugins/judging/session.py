"""Hands raters their next answers and records their choices. Nothing handed out names a model or a grade."""

import hmac
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness import InputError, Run
from harness.files import fingerprint
from harness.store.pairs import OPPOSITE, ShownTurn, Side, Winner, answer_of, questions_of, turns_of
from harness.store.ratings import (
    HumanLabel,
    Rating,
    add_ratings,
    answer_fingerprint,
    labels_path,
    ratings_path,
    read_labels,
    read_ratings,
)
from harness_leaderboard.markdown import render_markdown
from harness_plugins.judging.run_pair import RunPair, random_sample

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Vote:
    """A choice as the page showed it. None takes one back."""

    item: str
    rater: str
    tab: str
    choice: str | None


@dataclass(frozen=True)
class ShownAnswer:
    turns: Sequence[ShownTurn]
    text: str
    html: str


@dataclass(frozen=True)
class Card:
    """An item as a rater sees it."""

    ticket: str
    """Names the item in a vote or an undo."""
    before: Sequence[ShownTurn]
    question: str
    after: Sequence[ShownTurn]
    answer_start: str
    expected: Sequence[str]
    answers: Sequence[ShownAnswer]


@dataclass(frozen=True)
class LastVote:
    ticket: str
    choice: str | None
    question: str


@dataclass(frozen=True)
class View:
    """All that the browser is ever told."""

    title: str
    choices: Sequence[str]
    rater: str
    rubric: str
    done: int
    total: int
    card: Card | None
    last: LastVote | None
    """The tab's latest vote that stands."""
    notice: str
    refusal: str


class RatingMode(Protocol):
    """What is rated, and where its votes are stored. `swap` puts the second run's answer first."""

    title: str
    choices: Sequence[str]
    questions: Mapping[str, str]
    """By item id, in the order in which the items are rated."""

    def card(self, item: str, ticket: str, swap: bool) -> Card: ...

    def votes(self) -> Iterator[Vote]:
        """The stored ones that are about these items' present answers, oldest first."""

    def save(self, vote: Vote, swap: bool) -> None: ...


class Preference:
    """Two runs' answers side by side."""

    title = "Which answer is better?"
    choices: Sequence[str] = ("first", "tie", "second")

    def __init__(self, runs: RunPair, limit: int | None) -> None:
        self._sides = runs.a.id, runs.b.id
        self._path = ratings_path(runs.folder, *self._sides)
        # One shuffle for everybody, so that raters who stop early have still rated the same pairs.
        self._pairs = {pair.id: pair for pair in runs.pairs(limit)}
        order = random_sample(self._pairs, None)
        self.questions: Mapping[str, str] = {name: self._pairs[name].question for name in order}

    def card(self, item: str, ticket: str, swap: bool) -> Card:
        pair = self._pairs[item]
        first: Side = "b" if swap else "a"
        answers = list(map(_shown, pair.own_turns(first), pair.answers(first)))
        return Card(ticket, pair.before, pair.question, pair.after, pair.answer_start, pair.expected, answers)

    def votes(self) -> Iterator[Vote]:
        for each in read_ratings(self._path):
            if each.item in self._pairs and each.shown == self._pairs[each.item].shown:
                choice = "tie" if each.winner == "tie" else "first" if each.winner == each.first else "second"
                yield Vote(each.item, each.rater, each.tab, choice)

    def save(self, vote: Vote, swap: bool) -> None:
        first: Side = "b" if swap else "a"
        winners: dict[str | None, Winner] = {"first": first, "second": OPPOSITE[first], "tie": "tie"}
        shown = self._pairs[vote.item].shown
        rating = Rating(*self._sides, vote.item, vote.rater, winners.get(vote.choice), shown, first, vote.tab)
        add_ratings(self._path, [rating])


class RightOrWrong:
    """A random sample of one run's answers."""

    title = "Is this answer right?"
    choices: Sequence[str] = ("right", "wrong")

    def __init__(self, run: Run, limit: int) -> None:
        self._run = run
        answered = {item.id: item for item in run.items() if item.output is not None}
        sample = [answered[name] for name in random_sample(answered, limit)]
        if not sample:
            raise InputError(f"Run {run.id} holds no answers. Name one made by `harness eval`.")
        self._items = {item.id: item for item in sample}
        asked = questions_of(run)
        self.questions: Mapping[str, str] = {item.id: asked.get(item.id, item.question) for item in sample}

    def card(self, item: str, ticket: str, swap: bool) -> Card:
        found = self._items[item]
        before, after = turns_of(found.history, found.system), turns_of(found.tool_turns)
        answers = [_shown((), answer_of(found))]
        return Card(ticket, before, self.questions[item], after, found.answer_start, found.expected, answers)

    def votes(self) -> Iterator[Vote]:
        for each in read_labels(self._run):
            if each.item in self._items and each.shown == answer_fingerprint(self._items[each.item]):
                yield Vote(each.item, each.rater, each.tab, "right" if each.correct else "wrong")

    def save(self, vote: Vote, swap: bool) -> None:
        correct = None if vote.choice is None else vote.choice == "right"
        shown = answer_fingerprint(self._items[vote.item])
        add_ratings(labels_path(self._run), [HumanLabel(vote.item, vote.rater, correct, shown, vote.tab)])


class RatingSession:
    """For one thread at a time. A vote or an undo names its item, so repeating it changes nothing."""

    def __init__(self, mode: RatingMode, rubric: str) -> None:
        self._mode, self._rubric = mode, rubric
        # Never sent and never stored, so a browser can't work out which answer is whose.
        self._secret = secrets.token_bytes(32)
        self._items = {self._ticket(item): item for item in mode.questions}
        self._votes: dict[str, dict[str, Vote]] = defaultdict(dict)
        for vote in mode.votes():
            self._votes[vote.rater.casefold()][vote.item] = vote

    def view(self, rater: str, tab: str, item: str | None = None, refusal: str = "") -> View:
        """With this item, or else the first that has no vote under the rater's name."""
        mode, votes = self._mode, self._votes[rater.casefold()]
        if item is None:
            item = next((each for each in mode.questions if each not in votes), None)
        own = [vote for vote in votes.values() if vote.tab == tab]
        others = [vote for vote in votes.values() if vote.tab != tab]
        return View(
            mode.title,
            mode.choices,
            rater,
            self._rubric,
            len(votes),
            len(mode.questions),
            None if item is None else mode.card(item, self._ticket(item), self._swap(rater, item)),
            self._last(own[-1]) if own else None,
            _shared_name(others) if others else "",
            refusal,
        )

    def choose(self, rater: str, tab: str, ticket: str, choice: str) -> View:
        if choice not in self._mode.choices:
            raise InputError(f"The choice must be one of: {', '.join(self._mode.choices)}.")
        return self._record(Vote(self._item(ticket), rater, tab, choice))

    def undo(self, rater: str, tab: str, ticket: str) -> View:
        return self._record(Vote(self._item(ticket), rater, tab, None))

    def _record(self, vote: Vote) -> View:
        votes = self._votes[vote.rater.casefold()]
        earlier = votes.get(vote.item)
        if earlier and earlier.tab != vote.tab:
            refusal = f"Nothing was changed: “{earlier.rater}” has rated that one in another tab."
            return self.view(vote.rater, vote.tab, refusal=refusal)
        if vote.choice != (earlier.choice if earlier else None):
            self._mode.save(vote, self._swap(vote.rater, vote.item))
            votes.pop(vote.item, None)
            if vote.choice:
                votes[vote.item] = vote
        return self.view(vote.rater, vote.tab, None if vote.choice else vote.item)

    def _last(self, vote: Vote) -> LastVote:
        question = " ".join(self._mode.questions[vote.item].rpartition("\n\n")[2].split())
        return LastVote(self._ticket(vote.item), vote.choice, question[:200])

    def _item(self, ticket: str) -> str:
        if ticket not in self._items:
            raise InputError("That item is not one of those being rated. Load the page again.")
        return self._items[ticket]

    def _ticket(self, item: str) -> str:
        return self._signed("ticket", item).hex()[:24]

    def _swap(self, rater: str, item: str) -> bool:
        return self._signed("side", rater.casefold(), item)[0] % 2 == 0

    def _signed(self, *parts: str) -> bytes:
        return hmac.digest(self._secret, fingerprint(parts).encode(), "sha256")


def rater_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"A rater needs a name of 1 to {_LONGEST_NAME} characters. Give one.")
    return name


def _shown(turns: Sequence[ShownTurn], text: str) -> ShownAnswer:
    return ShownAnswer(turns, text, render_markdown(text))


def _shared_name(others: Sequence[Vote]) -> str:
    return (
        f"“{others[-1].rater}” has rated {len(others):,} in another tab or on an earlier visit. "
        "Those count as yours, and Undo here leaves them alone. If that was someone else, use another name."
    )
