"""A server's URL and credentials, and the redaction that keeps them out of what is shown or stored."""

import base64
import hashlib
import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from harness import InputError

OPENAI = "https://api.openai.com/v1"
_HIDDEN = "[hidden]"
_CREDENTIAL_NAME = re.compile(r"key|token|secret|sig|auth|pass|code|cred", re.IGNORECASE)
# Servers quote a key with its middle starred out, which no search for the whole key finds.
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{4,}")
_KEY_IN_PATH = re.compile(rf"{_KEY_SHAPE.pattern}|(?=.*\d)[\w.:=+-]{{20,}}")
# Any text in `extra` may be a key, so only that of these fields is shown.
_PUBLIC_FIELDS = {"reasoning_effort", "effort", "verbosity", "service_tier", "tool_choice", "type"}


@dataclass(frozen=True)
class Endpoint:
    shown: str
    """The URL without anything that may be a key."""
    fingerprint: str
    """Equal for two URLs that differ only in their credentials."""
    loopback: bool
    key_env: str
    url: str = field(repr=False)
    login: str = field(repr=False)
    """The URL's user and password, as basic authentication sends them."""
    query: dict[str, str] = field(repr=False)
    key: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    """Longest first, so that hiding one leaves no part of another."""

    @classmethod
    def read(cls, base_url: str | None, key_env: str, extra: Mapping[str, Any] = {}) -> "Endpoint":
        """The given URL, else the environment's, else OpenAI's own. `extra` may hold more credentials."""
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_env):
            raise InputError(
                "key_env takes the name of an environment variable, in capitals, and not the key."
            )
        key = os.environ.get(key_env, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{key_env} holds a character that no key has. Set it again.")
        if base_url is None:
            base_url = os.environ.get("OPENAI_BASE_URL", OPENAI)
        try:
            parts = urlsplit(base_url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"\s", base_url.strip()):
            raise InputError("The base URL is not valid. Write it as http://127.0.0.1:8000/v1.")

        path = re.sub(r"/(chat/completions|completions|embeddings)$", "", parts.path.rstrip("/"))
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        account, _, host = parts.netloc.rpartition("@")
        user, _, password = (unquote(part) for part in account.partition(":"))
        login = base64.b64encode(f"{user}:{password}".encode()).decode() if account else ""
        found = {key, password or user, login, *_credentials_in(extra)}
        found |= {value or name for name, value in query.items() if name != "api-version"}
        found |= {segment for segment in path.split("/") if _KEY_IN_PATH.fullmatch(segment)}
        secrets = tuple(sorted((each for each in found if len(each) >= 4), key=len, reverse=True))

        origin = f"{parts.scheme}://{host.lower()}"
        # What looks like a key may instead choose the model, so it counts, though only through a hash.
        route = ["" if segment == key else segment for segment in path.split("/")]
        choices = sorted((n, v) for n, v in query.items() if v != key and not _CREDENTIAL_NAME.search(n))
        return cls(
            shown=origin + _hide(path, secrets),
            fingerprint=hashlib.sha256(repr((origin, route, choices)).encode()).hexdigest(),
            loopback=bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", parts.hostname or "")),
            key_env=key_env,
            url=origin + path,
            login=login,
            query=query,
            key=key,
            secrets=secrets,
        )

    def redact_message(self, text: str) -> str:
        """A server's or library's message as one short printable line with no key in it."""
        line = " ".join(_KEY_SHAPE.sub(_HIDDEN, _hide(text, self.secrets)).split())
        return "".join(filter(str.isprintable, line))[:400]

    def redact_output(self, text: str) -> str:
        """A model's text with no key in it. A short placeholder key, such as "EMPTY", may be a real word."""
        return _hide(text, tuple(secret for secret in self.secrets if len(secret) >= 12))

    def hide_keys_in_logs(self) -> None:
        """For the HTTP libraries that are imported by now."""
        for name in list(logging.root.manager.loggerDict):
            if name.startswith(("openai", "httpx")):
                logging.getLogger(name).addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        """As a logging filter, takes the keys out of what the HTTP libraries log."""
        record.msg, record.args, record.exc_info = _hide(record.getMessage(), self.secrets), (), None
        return True


def redact_extra(value: Any, name: str = "") -> Any:
    """The option `extra` as it may be stored: its structure, numbers, flags and known public text."""
    if isinstance(value, Mapping):
        return {key: redact_extra(each, key) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [redact_extra(each, name) for each in value]
    is_public = name in _PUBLIC_FIELDS and re.fullmatch(r"[a-z_]{1,20}", str(value))
    return _HIDDEN if isinstance(value, str) and not is_public else value


def _credentials_in(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _credentials_in(each, f"{path}.{name}")
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _credentials_in(each, path)
    elif isinstance(value, str) and (_CREDENTIAL_NAME.search(path) or _KEY_IN_PATH.fullmatch(value)):
        yield value.removeprefix("Bearer ")


def _hide(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        # In a URL or in JSON, any of a key's punctuation may be escaped.
        spellings = (c if c.isalnum() else rf"(?:\\?{re.escape(c)}|%{ord(c):02x}|\+)" for c in secret)
        text = re.sub("".join(spellings), _HIDDEN, text, flags=re.IGNORECASE)
    return text
