"""Where the server is and what opens it, kept apart from what may be shown or stored."""

import base64
import hashlib
import logging
import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from harness import InputError

OPENAI = "https://api.openai.com/v1"
_HIDDEN = "[hidden]"
_CREDENTIAL_NAME = re.compile(r"key|token|secret|sig|auth|pass|code|cred", re.IGNORECASE)
# Servers quote a key with its middle starred out, which no search for the whole key finds.
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{4,}")
_KEY_IN_PATH = re.compile(rf"{_KEY_SHAPE.pattern}|(?=.*\d)[\w.:=+-]{{20,}}")


@dataclass(frozen=True)
class Address:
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
    """Longest first, so that hiding one leaves no rest of another."""

    @classmethod
    def read(cls, base_url: str | None, key_env: str) -> "Address":
        """The given URL, else the environment's, else OpenAI's own."""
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
        found = {key, password or user, login}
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

    def message(self, text: str) -> str:
        """A server's or library's words as one short printable line with no key in it."""
        line = " ".join(_KEY_SHAPE.sub(_HIDDEN, _hide(text, self.secrets)).split())
        return "".join(filter(str.isprintable, line))[:400]

    def answer(self, text: str) -> str:
        """A model's text with no key in it. Short stand-ins for a key, such as "EMPTY", are words too."""
        return _hide(text, tuple(secret for secret in self.secrets if len(secret) >= 12))

    def filter(self, record: logging.LogRecord) -> bool:
        """As a logging filter, takes the keys out of what the HTTP libraries log."""
        record.msg, record.args, record.exc_info = _hide(record.getMessage(), self.secrets), (), None
        return True


def _hide(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        # In a URL or in JSON, any of a key's marks may be escaped.
        spellings = (c if c.isalnum() else rf"(?:\\?{re.escape(c)}|%{ord(c):02x}|\+)" for c in secret)
        text = re.sub("".join(spellings), _HIDDEN, text, flags=re.IGNORECASE)
    return text
