"""Deals pairs to raters and records their choices. What it hands out says nothing of who wrote what."""

import hmac
import secrets
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace

from harness import InputError
from harness.files import fingerprint
from harness.store.pairs import OPPOSITE, Pair, Side, Winner
from harness.store.ratings import Rating, add_ratings, ratings_path, read_ratings
from harness_plugins.judging.rivals import Rivals

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Card:
    """A pair as a rater sees it."""

    ticket: str
    question: str
    answer_start: str
    expected: tuple[str, ...]
    answers: tuple[str, str]


@dataclass(frozen=True)
class View:
    """All that the browser is ever told."""

    rater: str
    rubric: str
    done: int
    total: int
    can_undo: bool
    card: Card | None


def rater_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"A rater needs a name of 1 to {_LONGEST_NAME} characters. Give one.")
    return name


class Desk:
    """For one thread at a time."""

    def __init__(self, rivals: Rivals, rubric: str, limit: int | None) -> None:
        self._sides = rivals.a.id, rivals.b.id
        self._rubric = rubric
        self._path = ratings_path(rivals.folder, *self._sides)
        # Never sent and never stored, so a browser can't work out which answer is whose.
        self._secret = secrets.token_bytes(32)
        # One shuffle for everybody, so that raters who stop early have still rated the same pairs.
        pairs = sorted(rivals.pairs(limit), key=lambda pair: fingerprint([sorted(self._sides), pair.id]))
        self._pairs = {pair.id: pair for pair in pairs}
        self._by_ticket = {self._ticket(pair): pair for pair in pairs}
        self._given: dict[str, dict[str, Rating]] = defaultdict(dict)
        for rating in read_ratings(self._path):
            if rating.item in self._pairs and rating.shown == self._pairs[rating.item].shown:
                self._given[rating.rater.casefold()][rating.item] = rating

    def view(self, rater: str, pair: Pair | None = None) -> View:
        given = self._given[rater.casefold()]
        pair = pair or next((each for each in self._pairs.values() if each.id not in given), None)
        card = None
        if pair:
            answers = pair.answers(self._first(rater, pair))
            card = Card(self._ticket(pair), pair.question, pair.answer_start, pair.expected, answers)
        return View(rater, self._rubric, len(given), len(self._pairs), bool(self._latest(rater)), card)

    def choose(self, rater: str, ticket: str, choice: str) -> View:
        """The ticket names the pair, so a second tab or a double click can't rate one that was not seen."""
        if (pair := self._by_ticket.get(ticket)) is None:
            raise InputError("That pair is not one of these. Load the page again.")
        first = self._first(rater, pair)
        winners: dict[str, Winner] = {"first": first, "second": OPPOSITE[first], "tie": "tie"}
        if choice not in winners:
            raise InputError("The choice must be first, second or tie.")
        rating = Rating(*self._sides, pair.id, rater, winners[choice], pair.shown, first)
        add_ratings(self._path, [rating])
        given = self._given[rater.casefold()]
        given.pop(pair.id, None)
        given[pair.id] = rating
        return self.view(rater)

    def undo(self, rater: str) -> View:
        if (latest := self._latest(rater)) is None:
            return self.view(rater)
        add_ratings(self._path, [replace(latest, winner=None)])
        del self._given[rater.casefold()][latest.item]
        return self.view(rater, self._pairs[latest.item])

    def _latest(self, rater: str) -> Rating | None:
        """Imported ratings are not the page's to take back."""
        return next((each for each in reversed(self._given[rater.casefold()].values()) if each.first), None)

    def _ticket(self, pair: Pair) -> str:
        return self._signed("ticket", pair.id).hex()[:24]

    def _first(self, rater: str, pair: Pair) -> Side:
        return "a" if self._signed("side", rater.casefold(), pair.id)[0] % 2 else "b"

    def _signed(self, *parts: str) -> bytes:
        return hmac.digest(self._secret, fingerprint(parts).encode(), "sha256")
