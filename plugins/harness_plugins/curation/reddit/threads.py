"""Joins comments to their questions on disk, so that memory does not grow with the comments."""

import math
import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from msgspec import msgpack

from harness_plugins.curation.reddit.anonymize import anonymize, ordinary_words, readable
from harness_plugins.curation.reddit.dumps import Comment, Dumps, Submission
from harness_plugins.curation.reddit.filters import Filter, FilterRules, answer_filter

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA page_size = 16384;
    PRAGMA cache_size = -16384;
    CREATE TABLE questions (thread INTEGER PRIMARY KEY, title TEXT, body TEXT, author TEXT);
    CREATE TABLE bundles (thread INTEGER, ids BLOB, authors BLOB, answers BLOB);
    CREATE INDEX bundles_by_thread ON bundles (thread, ids);
"""
# A thread's comments lie close together in a dump, so those held until then go to disk as few bundles.
_HELD_BYTES = 64 << 20
_BYTES_A_COMMENT = 200

_Stored = tuple[str, float | None, float | None, str | None]
"""An answer's id, score, time and text."""


class ThreadAnswer(NamedTuple):
    id: str
    score: int | None
    text: str


@dataclass(frozen=True)
class RedditThread:
    """Its texts hold no user names."""

    id: str
    title: str
    body: str
    answers: list[ThreadAnswer]
    """Best first, and of equals the earliest. Those with no score come last."""


class Threads:
    """The threads that are still kept, and how many rows each filter has removed."""

    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file that not even a kill leaves behind.
        self._store = sqlite3.connect("")
        self._store.executescript(_SCHEMA)
        self._numbers: dict[str, int] = {}
        self._sizes: dict[int, int] = {}
        self._authors = defaultdict[int, list[str]](list)
        self._answers = defaultdict[int, list[_Stored]](list)
        self._held = 0
        self._vocabulary: set[bytes] = set()
        self.questions_removed = Counter[Filter]()
        self.comments_removed = Counter[Filter]()

    def read(self, dumps: Dumps, rules: FilterRules) -> None:
        for submissions in dumps.batches(Submission):
            self._add_questions(submissions, rules)
        stored = sum(map(self._add_comments, dumps.batches(Comment)))
        self._store_bundles()
        self.questions_removed[Filter.UNREADABLE] = dumps.unreadable[Submission]
        self.comments_removed[Filter.UNREADABLE] = dumps.unreadable[Comment]
        bundles = self._store.execute("SELECT thread, ids FROM bundles ORDER BY thread")
        self._sizes = {
            number: len({name for _, ids in own for name in msgpack.decode(ids)})
            for number, own in groupby(bundles, itemgetter(0))
        }
        self.comments_removed[Filter.REPEATED] = stored - self.answer_count
        for name, number in list(self._numbers.items()):
            if self._sizes.get(number, 0) < rules.min_answers:
                self.remove(name, Filter.FEW_ANSWERS)

    @property
    def ids(self) -> list[str]:
        return list(self._numbers)

    @property
    def answer_count(self) -> int:
        return sum(self._sizes.values())

    def remove(self, name: str, why: Filter) -> None:
        self.questions_removed[why] += 1
        self.comments_removed[Filter.NO_THREAD] += self._sizes.pop(self._numbers.pop(name), 0)

    def thread(self, name: str) -> RedditThread:
        key, ask = [self._numbers[name]], self._store.execute
        *question, asker = ask("SELECT title, body, author FROM questions WHERE thread = ?", key).fetchone()
        authors, latest = [asker], dict[str, tuple[float, float, str, str]]()
        for names, answers in ask(
            "SELECT authors, answers FROM bundles WHERE thread = ? ORDER BY rowid", key
        ):
            authors += msgpack.decode(names)
            for comment, score, created, text in msgpack.decode(answers):
                rank = -score if score is not None and math.isfinite(score) else math.inf
                # Of a comment that is in several dumps, the last copy with a score counts.
                if rank != math.inf or comment not in latest or latest[comment][0] == math.inf:
                    latest[comment] = rank, math.inf if created is None else created, comment, text
        rows = sorted(latest.values())
        written = [readable(text) for text in (*question, *map(itemgetter(3), rows))]
        title, body, *texts = anonymize(written, authors, self._vocabulary)
        ranked = [
            ThreadAnswer(comment, None if rank == math.inf else round(-rank), text)
            for (rank, _, comment, _), text in zip(rows, texts, strict=True)
        ]
        return RedditThread(name, title, body, ranked)

    def close(self) -> None:
        self._store.close()

    def _add_questions(self, rows: list[Submission], rules: FilterRules) -> None:
        questions = []
        for row in rows:
            name = row.id.removeprefix("t3_")
            if why := rules.question_filter(row) or (Filter.REPEATED if name in self._numbers else None):
                self.questions_removed[why] += 1
                continue
            self._numbers[name] = number = len(self._numbers)
            self._vocabulary.update(ordinary_words(row.title))
            questions.append((number, row.title, row.selftext or "", row.author or ""))
        self._store.executemany("INSERT INTO questions VALUES (?, ?, ?, ?)", questions)

    def _add_comments(self, rows: list[Comment]) -> int:
        """Gives how many of them are answers to a question that is kept."""
        removed = []
        for row in rows:
            why = answer_filter(row)
            if (number := self._numbers.get(row.link_id.removeprefix("t3_"))) is None:
                removed.append(why or Filter.NO_THREAD)
                continue
            self._authors[number].append(row.author or "")
            self._held += _BYTES_A_COMMENT
            if why:
                removed.append(why)
            else:
                self._answers[number].append((row.id, row.score, row.created_utc, row.body))
                self._held += len(row.body or "")
        self.comments_removed.update(removed)
        if self._held > _HELD_BYTES:
            self._store_bundles()
        return len(rows) - len(removed)

    def _store_bundles(self) -> None:
        bundles = (
            (number, *map(msgpack.encode, ([each[0] for each in answers], authors, answers)))
            for number, authors in sorted(self._authors.items())
            for answers in [self._answers[number]]
        )
        self._store.executemany("INSERT INTO bundles VALUES (?, ?, ?, ?)", bundles)
        self._authors.clear()
        self._answers.clear()
        self._held = 0
