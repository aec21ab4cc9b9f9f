"""What a server's error means. Servers agree on few codes, so their words are read too."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto


class Cause(Enum):
    BUSY = auto()
    PASSING = auto()
    """It may go better next time."""
    UNREACHABLE = auto()
    SILENT = auto()
    KEY = auto()
    QUOTA = auto()
    NO_MODEL = auto()
    NOT_CHAT = auto()
    BUDGET_TOO_LARGE = auto()
    BUDGET_SPENT = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    REJECTED = auto()


_WORDS = {
    Cause.TOO_LONG: r"context.(length|size|window)|(input|prompt|text)\b.{0,40}\btoo (long|large)"
    r"|too many tokens|model takes at most|maximum (model|input|sequence) length|max_model_len",
    Cause.NOT_CHAT: r"chat.template|not a chat model",
    Cause.NO_MODEL: r"model_not_found|(unknown|invalid|no such) model|is pinned to"
    r"|\bmodel\b.{0,120}(not found|does not exist)|not a (valid model|local folder)",
    Cause.KEY: r"(invalid|incorrect).api.key|api key not valid",
    Cause.BUDGET_TOO_LARGE: r"max_(completion_)?tokens\W* is too large",
    Cause.BUDGET_SPENT: r"output limit was reached",
    Cause.FILTERED: r"content.(filter|policy|management policy)|invalid_prompt",
}


@dataclass
class RequestError(Exception):
    """One request went wrong. Its words hold no key."""

    cause: Cause
    words: str
    status: int = 0
    retry_after: float | None = None

    def __str__(self) -> str:
        return f"The server answered {self.status}: {self.words}" if self.status else self.words


def cause_of(status: int, words: str) -> Cause:
    if status == 401:
        return Cause.KEY
    if status == 402 or "insufficient_quota" in words:
        return Cause.QUOTA
    if status in (429, 503, 529):
        return Cause.BUSY
    worded = next((cause for cause, signs in _WORDS.items() if re.search(signs, words, re.IGNORECASE)), None)
    if status in (404, 405, 501):
        return Cause.NOT_CHAT if worded is Cause.NOT_CHAT else Cause.NO_MODEL
    # llama.cpp answers 500 to a text too long to embed.
    if status == 413 or worded is Cause.TOO_LONG:
        return Cause.TOO_LONG
    return Cause.PASSING if status in (200, 408, 409) or status >= 500 else worded or Cause.REJECTED


def error_words(body: str) -> str:
    """What an error says, without the copy of the request that some servers put beside it."""

    def said(value: object) -> list[str]:
        if isinstance(value, dict):
            names = ("error", "detail", "message", "msg", "loc", "param", "code")
            return [words for name in names for words in said(value.get(name))]
        if isinstance(value, list):
            return [words for each in value for words in said(each)]
        return [value] if isinstance(value, str) else []

    with suppress(ValueError, RecursionError):
        return " ".join(said(json.loads(body))) or body
    return body


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, which it may give as milliseconds, seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
