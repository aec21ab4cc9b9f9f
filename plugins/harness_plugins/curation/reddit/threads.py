"""Joins comments to their questions on disk, so that memory does not grow with the comments."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from harness_plugins.curation.reddit.dumps import Comment, Dumps, Submission
from harness_plugins.curation.reddit.filters import Filter, Rules, against_answer
from harness_plugins.curation.reddit.text import anonymous, readable

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -65536;
    CREATE TABLE questions (thread INTEGER PRIMARY KEY, title TEXT, body TEXT);
    CREATE TABLE answers (thread INTEGER, id TEXT, score INTEGER, created REAL, body TEXT);
    CREATE TABLE authors (thread INTEGER, name TEXT);
"""
_INDEXES = """
    CREATE INDEX answers_by_thread ON answers (thread, id);
    CREATE INDEX authors_by_thread ON authors (thread, name);
"""


class Answer(NamedTuple):
    id: str
    score: int | None
    text: str


@dataclass(frozen=True)
class Thread:
    """Its texts hold no user names."""

    id: str
    title: str
    body: str
    answers: list[Answer]
    """Best first, and of equals the earliest. Those with no score come last."""


class Threads:
    """The threads that are still kept, and how many rows each filter has removed."""

    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file that not even a kill leaves behind.
        self._store = sqlite3.connect("")
        self._store.executescript(_SCHEMA)
        self._numbers: dict[str, int] = {}
        self._sizes: dict[int, int] = {}
        self.questions_removed = Counter[Filter]()
        self.comments_removed = Counter[Filter]()

    def read(self, dumps: Dumps, rules: Rules) -> None:
        for submissions in dumps.batches(Submission):
            self._add_questions(submissions, rules)
        stored = sum(map(self._add_comments, dumps.batches(Comment)))
        self.questions_removed[Filter.UNREADABLE] = dumps.unreadable[Submission]
        self.comments_removed[Filter.UNREADABLE] = dumps.unreadable[Comment]
        self._store.executescript(_INDEXES)
        self._sizes = dict(self._store.execute("SELECT thread, count(DISTINCT id) FROM answers GROUP BY 1"))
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

    def thread(self, name: str) -> Thread:
        key, ask = [self._numbers[name]], self._store.execute
        question = ask("SELECT title, body FROM questions WHERE thread = ?", key).fetchone()
        # Of a comment that stands in several dumps, the last copy with a score counts.
        copies = ask("SELECT id, score, created, body FROM answers WHERE thread = ?", key).fetchall()
        rows = list({row[0]: row for row in sorted(copies, key=lambda row: row[1] is not None)}.values())
        rows.sort(key=lambda row: (row[1] is None, -(row[1] or 0), row[2] is None, row[2], row[0]))
        authors = (author for (author,) in ask("SELECT name FROM authors WHERE thread = ?", key))
        title, body, *texts = anonymous([*map(readable, [*question, *(row[3] for row in rows)])], authors)
        answers = [Answer(row[0], row[1], text) for row, text in zip(rows, texts, strict=True)]
        return Thread(name, title, body, answers)

    def close(self) -> None:
        self._store.close()

    def _add_questions(self, rows: list[Submission], rules: Rules) -> None:
        questions, authors = [], []
        for row in rows:
            name = row.id.removeprefix("t3_")
            if why := rules.against_question(row) or (Filter.REPEATED if name in self._numbers else None):
                self.questions_removed[why] += 1
                continue
            self._numbers[name] = number = len(self._numbers)
            questions.append((number, row.title, row.selftext or ""))
            authors.append((number, row.author or ""))
        self._store.executemany("INSERT INTO questions VALUES (?, ?, ?)", questions)
        self._store.executemany("INSERT INTO authors VALUES (?, ?)", authors)

    def _add_comments(self, rows: list[Comment]) -> int:
        answers, authors = [], []
        for row in rows:
            number = self._numbers.get(row.link_id.removeprefix("t3_"))
            if number is not None and row.author:
                authors.append((number, row.author))
            if why := against_answer(row) or (Filter.NO_THREAD if number is None else None):
                self.comments_removed[why] += 1
            else:
                answers.append((number, row.id, row.score, row.created_utc, row.body))
        self._store.executemany("INSERT INTO answers VALUES (?, ?, ?, ?, ?)", answers)
        self._store.executemany("INSERT INTO authors VALUES (?, ?)", authors)
        return len(answers)
