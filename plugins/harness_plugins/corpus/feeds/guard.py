"""Decides where a feed's links may lead, and makes the only connections that they get."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from harness import InputError

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python take these for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        inner = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        if wrapped := address.ipv4_mapped or address.sixtofour or inner:
            return is_public(wrapped)
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or address in _PROTOCOL_ASSIGNMENTS
    return address.is_global and not special


class Guard:
    """Allows public addresses, and the one at which the feed that the user named was reached.

    The address that is checked is the one connected to, so a name that resolves differently
    the second time gains nothing.
    """

    def __init__(self) -> None:
        self.own: Address | None = None

    def allowed(self, host: str, port: int) -> list[str]:
        found = _resolved(host, port)
        if allowed := [each for each in found if ip_address(each) == self.own or is_public(ip_address(each))]:
            return allowed
        raise InputError(f"{host} is a private address and not the feed's own host, so it was not contacted.")

    def connect(self, host: str, port: int, timeout: float, *, named_by_user: bool) -> socket.socket:
        *others, last = _resolved(host, port) if named_by_user else self.allowed(host, port)
        for address in others:
            try:
                return self._connected(address, port, timeout, named_by_user)
            except OSError:
                continue
        return self._connected(last, port, timeout, named_by_user)

    def _connected(self, address: str, port: int, timeout: float, is_own: bool) -> socket.socket:
        connection = socket.create_connection((address, port), timeout)
        if is_own:
            self.own = ip_address(address)
        return connection


def _resolved(host: str, port: int) -> list[str]:
    """The first few addresses: each one that is tried can take a whole timeout."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys((family, str(address[0])) for family, *_, address in found))
    families = dict.fromkeys(family for family, _ in addresses)
    return [address for one in families for address in [a for family, a in addresses if family == one][:2]]
