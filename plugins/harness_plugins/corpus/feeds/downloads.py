"""Downloads one link within limits of size and time, with every redirect put to the guard."""

import base64
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from string import punctuation
from time import monotonic
from urllib.parse import quote, unquote, urljoin, urlsplit

from harness import InputError
from harness.errors import one_line
from harness_plugins.corpus.feeds.guard import Guard

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10
_SILENT_SECONDS = 30
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Limits:
    megabytes: float
    seconds: float


def shown(url: str) -> str:
    """A link without its login and query, which in a private feed are keys."""
    start, _, rest = url.split("?")[0].split("#")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{start}{'://' * bool(start)}{host.rpartition('@')[2]}{slash}{path}"[:200]


def download(url: str, to: Path, guard: Guard, limits: Limits, *, named_by_user: bool = False) -> str:
    """Write what a link leads to into a file, and give the address at which it was found."""
    deadline, link = monotonic() + limits.seconds, url
    try:
        for hop in range(_MAX_REDIRECTS + 1):
            with _response(link, guard, deadline, named_by_user and not hop) as response:
                if response.status in _REDIRECTS and (target := response.getheader("Location")):
                    # http.client reads a header's bytes as Latin-1.
                    link = urljoin(link, quote(target, safe=punctuation, encoding="latin-1"))
                    continue
                if response.status != 200:
                    raise InputError(f"The server answered {response.status}.")
                _save(response, to, limits)
                if monotonic() >= deadline:
                    raise TimeoutError
                return link
        raise InputError(f"It redirects more than {_MAX_REDIRECTS} times.")
    except InputError as error:
        problem = str(error)
    except (OSError, HTTPException, ValueError) as error:
        late = f"It took more than the limit of {limits.seconds:g} s."
        problem = late if monotonic() >= deadline else f"{one_line(error)}."
    raise InputError(f"Can't get {shown(url)}: {problem}")


@contextmanager
def _response(url: str, guard: Guard, deadline: float, named_by_user: bool) -> Iterator[HTTPResponse]:
    parts = urlsplit(url.strip())
    if parts.scheme not in _PORTS or not parts.hostname:
        raise InputError("Only http and https links are followed.")
    host, port = parts.hostname.encode("idna").decode(), parts.port or _PORTS[parts.scheme]
    headers = {"User-Agent": "domain-harness", "Accept": "*/*"}
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    patience = max(min(_SILENT_SECONDS, deadline - monotonic()), 0.001)
    with closing(HTTPConnection(host, port)) as connection:
        connection.default_port = _PORTS[parts.scheme]
        connection.sock = guard.connect(host, port, patience, named_by_user=named_by_user)
        with _cut_off(connection.sock, deadline):
            if parts.scheme == "https":
                connection.sock = _tls().wrap_socket(connection.sock, server_hostname=host)
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("GET", quote(target, safe=punctuation), headers=headers)
            with connection.getresponse() as response:
                yield response


@contextmanager
def _cut_off(connection: socket.socket, deadline: float) -> Iterator[None]:
    """A server that sends a byte now and then never trips a socket's own timeout."""

    def cut() -> None:
        with suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    with connection.dup() as handle:
        timer = threading.Timer(deadline - monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _save(response: HTTPResponse, to: Path, limits: Limits) -> None:
    most = limits.megabytes * 2**20
    too_large = InputError(f"It is larger than the limit of {limits.megabytes:g} MiB.")
    if (response.length or 0) > most:
        raise too_large
    with to.open("wb") as file:
        while piece := response.read(1 << 16):
            if file.tell() + len(piece) > most:
                raise too_large
            file.write(piece)
    if response.length:
        raise ConnectionError("The download broke off")


def _tls() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
