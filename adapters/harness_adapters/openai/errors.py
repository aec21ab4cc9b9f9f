"""Classifies a server's error. Servers agree on few status codes, so the message is read too."""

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
    RATE_LIMITED = auto()
    TRANSIENT = auto()
    UNREACHABLE = auto()
    TIMEOUT = auto()
    BAD_KEY = auto()
    NO_CREDIT = auto()
    NO_MODEL = auto()
    NOT_CHAT = auto()
    MAX_TOKENS_TOO_LARGE = auto()
    OUT_OF_TOKENS = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    REJECTED = auto()


_NO_CREDIT = re.compile(r"insufficient_quota|credit.balance.(exhausted|is too low)|spend_limit_exceeded")
_PATTERNS = {
    Cause.TOO_LONG: r"context.(length|size|window)|(input|prompt|text)\b.{0,40}\btoo (long|large)"
    r"|too many tokens|model takes at most|maximum (model|input|sequence) length|max_model_len",
    Cause.NOT_CHAT: r"chat.template|not a chat model",
    Cause.NO_MODEL: r"model_not_found|(unknown|invalid|no such) model|is pinned to"
    r"|\bmodel\b.{0,120}(not found|does not exist)|not a (valid model|local folder)",
    Cause.BAD_KEY: r"(invalid|incorrect).api.key|api key not valid",
    Cause.MAX_TOKENS_TOO_LARGE: r"max_(completion_)?tokens\W* is too large",
    Cause.OUT_OF_TOKENS: r"output limit was reached",
    Cause.FILTERED: r"content.(filter|policy|management policy)|invalid_prompt",
}
# OpenRouter says only "Provider returned error", and puts the provider's own error in metadata.raw.
_ERROR_FIELDS = ("error", "detail", "message", "msg", "loc", "param", "code", "type", "metadata", "raw")


@dataclass
class RequestError(Exception):
    """One request failed. The message holds no key."""

    cause: Cause
    message: str
    status: int = 0
    retry_after: float | None = None

    def __str__(self) -> str:
        return f"The server answered {self.status}: {self.message}" if self.status else self.message


def cause_of(status: int, message: str) -> Cause:
    if status == 401:
        return Cause.BAD_KEY
    if status == 402 or _NO_CREDIT.search(message):
        return Cause.NO_CREDIT
    if status in (429, 503, 529):
        return Cause.RATE_LIMITED
    named = next(
        (cause for cause, each in _PATTERNS.items() if re.search(each, message, re.IGNORECASE)), None
    )
    if status in (404, 405, 501):
        return Cause.NOT_CHAT if named is Cause.NOT_CHAT else Cause.NO_MODEL
    # llama.cpp answers 500 to a text too long to embed.
    if status == 413 or named is Cause.TOO_LONG:
        return Cause.TOO_LONG
    return Cause.TRANSIENT if status in (200, 408, 409) or status >= 500 else named or Cause.REJECTED


def error_message(body: str) -> str:
    """What an error says, without the copy of the request that some servers put beside it."""

    def texts(value: object) -> list[str]:
        if isinstance(value, dict):
            return [text for name in _ERROR_FIELDS for text in texts(value.get(name))]
        if isinstance(value, list):
            return [text for each in value for text in texts(each)]
        if not isinstance(value, str):
            return []
        with suppress(ValueError):
            return texts(json.loads(value)) or [value]
        return [value]

    with suppress(RecursionError):
        return " ".join(dict.fromkeys(texts(body)))
    return body


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, which it may give as milliseconds, seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
