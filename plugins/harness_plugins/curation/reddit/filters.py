"""Why a submission or a comment is left out."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from harness import InputError
from harness.errors import unknown
from harness_plugins.curation.reddit.anonymize import readable
from harness_plugins.curation.reddit.dumps import Comment, Post, Submission


class Filter(StrEnum):
    """In the order in which they apply. A row counts under the first that removes it."""

    UNREADABLE = "unreadable line"
    OTHER_SUBREDDIT = "other subreddit"
    REPLY = "not top-level"
    REMOVED = "removed or deleted"
    BOT = "by a bot"
    MODERATOR = "by a moderator"
    NO_QUESTION = "not a question"
    SHORT = "too short"
    NO_SCORE = "no score"
    LOW_SCORE = "score too low"
    REPEATED = "repeated row"
    FEW_ANSWERS = "too few answers"
    REJECTED = "smart filter: no"
    UNCLEAR = "smart filter: unreadable reply"
    FAILED = "smart filter: request failed"
    NO_THREAD = "question not kept"


_REMOVED = re.compile(r"(?:\\?\[ ?(?:removed|deleted)(?: by [\w ]{1,20}?)? ?\\?\])\Z", re.IGNORECASE)
# What services that wipe an account's comments leave in their place.
_WIPED = ("This post was mass deleted and anonymized", "This comment has been overwritten by")
_BOTS = {"automoderator", "autotldr", "totesmessenger", "savevideo"}
# Talbot, Abbot, Cabot, Chabot and the many robots are people.
_BOT_NAME = re.compile(
    r"(?i:(?:^|[-_\d])bot(?:[-_\d]|$))"
    r"|[a-z]B(?:ot|OT)(?![a-z])|(?i:(?<!tal)(?<!ab)(?<!ca)(?<!ro)(?<!cha)bot[-_\d]*$)"
)
_BOT_SAYS = re.compile(r"\bI(?:\W+am|['’]m)\W+a\W+bot\b", re.IGNORECASE)
_LINK = re.compile(r"https?://\S+")
_OPENS_A_QUESTION = re.compile(
    r"(?:\[[^\]]{1,20}\]\s*)?(?:eli5\b|(?:why|how|what|when|where|which|who)(?:'s| (?:is|are|was|were|do|does"
    r"|did|has|have|had|can|could|would|should|will|many|much|come))\b"
    r"|(?:is|are|was|were|did|does) (?:there|it|the|any|anyone)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FilterRules:
    subreddits: tuple[str, ...]
    """In lower case. With none, every subreddit is kept."""
    min_length: int
    min_score: int
    min_answers: int
    missing_scores: Literal["drop", "keep"]

    def __post_init__(self) -> None:
        if self.min_answers < 1:
            raise InputError(f"--min-answers is {self.min_answers}. Give 1 or more.")
        if self.missing_scores not in ("drop", "keep"):
            raise unknown("treatment of missing scores", self.missing_scores, ("drop", "keep"))

    def question_filter(self, row: Submission) -> Filter | None:
        if self.subreddits and (row.subreddit or "").lower() not in self.subreddits:
            return Filter.OTHER_SUBREDDIT
        title, text = readable(row.title), row.selftext or ""
        if row.removed_by_category or row.deleted_later or _is_removed(title) or _is_removed(text):
            return Filter.REMOVED
        if by_author := _author_filter(row, text):
            return by_author
        if not (asks(title) or _asks_in_body(text)):
            return Filter.NO_QUESTION
        if len(title) < self.min_length:
            return Filter.SHORT
        if row.score is None:
            return None if self.missing_scores == "keep" else Filter.NO_SCORE
        return Filter.LOW_SCORE if row.score < self.min_score else None


def answer_filter(row: Comment) -> Filter | None:
    if not row.top_level:
        return Filter.REPLY
    body = row.body or ""
    if row.deleted_later or _is_removed(body) or (len(body) < 100 and not readable(body)):
        return Filter.REMOVED
    return _author_filter(row, body)


def asks(title: str) -> bool:
    return "?" in _LINK.sub("", title) or "？" in title or _OPENS_A_QUESTION.match(title) is not None


def _asks_in_body(text: str) -> bool:
    """A question mark in the midst of an announcement does not make it a question."""
    lines = text.strip().split("\n")
    return any(line.rstrip(' *"”)!\r').endswith(("?", "？")) for line in (lines[0], lines[-1]))


def _is_removed(text: str) -> bool:
    return _REMOVED.match(text.strip()) is not None or _WIPED[0] in text or text.startswith(_WIPED[1])


def _author_filter(row: Post, text: str) -> Filter | None:
    author = row.author or ""
    if _named_as_bot(author) or ("bot" in text and _BOT_SAYS.search(text[-500:])):
        return Filter.BOT
    if row.distinguished in ("moderator", "admin") or row.stickied or author.endswith("-ModTeam"):
        return Filter.MODERATOR
    return None


def _named_as_bot(author: str) -> bool:
    name = author.lower()
    return name in _BOTS or ("bot" in name and _BOT_NAME.search(author) is not None)
