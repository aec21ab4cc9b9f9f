"""Downloads a link from an untrusted feed, within limits of size and time and with a guard against SSRF."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path
from time import monotonic
from typing import Any

import httpx2

from harness.errors import InputError, one_line

Address = IPv4Address | IPv6Address

_MAX_REDIRECTS = 10
_IDLE_SECONDS = 30
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python take these for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


@dataclass(frozen=True)
class DownloadLimits:
    megabytes: float
    seconds: float


def redacted(url: str) -> str:
    """A link without its login and query, which in a private feed are keys."""
    start, _, rest = url.split("?")[0].split("#")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{start}{'://' * bool(start)}{host.rpartition('@')[2]}{slash}{path}"[:200]


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        inner = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        if wrapped := address.ipv4_mapped or address.sixtofour or inner:
            return is_public(wrapped)
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or address in _PROTOCOL_ASSIGNMENTS
    return address.is_global and not special


class Downloader:
    """Connects only to public addresses, and to the one at which the user's own link was reached.

    The address that is checked is the one connected to, so DNS rebinding gains nothing.
    """

    def __init__(self) -> None:
        self._own_address: Address | None = None

    def download(self, url: str, to: Path, limits: DownloadLimits, *, from_user: bool = False) -> str:
        """Write a link's contents to a file, and return its address after redirects."""
        deadline = monotonic() + limits.seconds
        try:
            link = httpx2.URL(url.strip())
            for hop in range(_MAX_REDIRECTS + 1):
                with self._get(link, deadline, trusted=from_user and not hop) as response:
                    if response.has_redirect_location:
                        link = link.join(response.headers["Location"])
                        continue
                    if response.status_code != 200:
                        raise InputError(f"The server answered {response.status_code}.")
                    _save(response, to, limits)
                    if monotonic() >= deadline:
                        raise TimeoutError
                    return str(link)
            raise InputError(f"It redirects more than {_MAX_REDIRECTS} times.")
        except InputError as error:
            problem = str(error)
        except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            late = f"It took more than the limit of {limits.seconds:g} s."
            problem = late if monotonic() >= deadline else f"{one_line(error).rstrip('.')}."
        raise InputError(f"Can't get {redacted(url)}: {problem}")

    @contextmanager
    def _get(self, url: httpx2.URL, deadline: float, *, trusted: bool) -> Iterator[httpx2.Response]:
        """Uses a bare transport: a client would also read proxy settings, and log links with their keys."""
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError("Only http and https links are followed.")
        addresses = self._addresses(url.raw_host.decode(), trusted)
        with httpx2.HTTPTransport() as transport, ExitStack() as stack:

            def trace(event: str, info: Mapping[str, Any]) -> None:
                if event == "connection.connect_tcp.complete":
                    stack.enter_context(_cut_off(info["return_value"].get_extra_info("socket"), deadline))

            for address in addresses:
                request = _request(url, address, deadline)
                request.extensions["trace"] = trace
                try:
                    response = transport.handle_request(request)
                except (httpx2.ConnectError, httpx2.ConnectTimeout):
                    if address == addresses[-1]:
                        raise
                    continue
                if trusted:
                    self._own_address = address
                yield stack.enter_context(closing(response))
                return

    def _addresses(self, host: str, trusted: bool) -> list[Address]:
        """Up to two of each IP version, since trying one can take a whole timeout."""
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        allowed = [
            each
            for each in dict.fromkeys(ip_address(address[0]) for *_, address in found)
            if trusted or each == self._own_address or is_public(each)
        ]
        if not allowed:
            raise InputError(
                f"{host} is a private address and not the feed's own host, so it was not contacted."
            )
        versions = dict.fromkeys(each.version for each in allowed)
        return [each for one in versions for each in [a for a in allowed if a.version == one][:2]]


def _request(url: httpx2.URL, address: Address, deadline: float) -> httpx2.Request:
    """A request to one IP address, with the link's host name in the header and in the certificate check."""
    timeout = httpx2.Timeout(max(min(_IDLE_SECONDS, deadline - monotonic()), 0.001))
    request = httpx2.Request(
        "GET",
        url.copy_with(host=str(address)),
        headers={"Host": url.netloc.decode(), "User-Agent": "domain-harness", "Accept": "*/*"},
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": timeout.as_dict()},
    )
    return next(httpx2.BasicAuth(url.username, url.password).auth_flow(request)) if url.username else request


@contextmanager
def _cut_off(connection: socket.socket, deadline: float) -> Iterator[None]:
    """Closes a connection at the deadline. A server that sends a byte now and then trips no read timeout."""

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


def _save(response: httpx2.Response, to: Path, limits: DownloadLimits) -> None:
    most = limits.megabytes * 2**20
    too_large = InputError(f"It is larger than the limit of {limits.megabytes:g} MiB.")
    if int(response.headers.get("Content-Length", 0)) > most:
        raise too_large
    with to.open("wb") as file:
        try:
            for piece in response.iter_bytes():
                if file.tell() + len(piece) > most:
                    raise too_large
                file.write(piece)
        except httpx2.RemoteProtocolError:
            raise ConnectionError("The download broke off") from None
