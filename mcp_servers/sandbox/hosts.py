"""Which hosts and addresses the proxy may connect to."""

import ipaddress
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_ENTRY = re.compile(
    r"(?P<host>(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:(?P<port>[1-9]\d{0,4}))?"
)
_WEB_PORTS = (80, 443)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def check_entry(text: str) -> str:
    """Return an entry of `permissions.network` in its plain form, or raise ValueError."""
    entry = _ENTRY.fullmatch(text.strip().lower())
    if not entry or int(entry["port"] or 0) > 65535:
        raise ValueError(
            f"{text[:80]!r} is not a host. Write pypi.org, *.npmjs.org or example.com:8443, with "
            "no https:// and no path"
        )
    address = _literal(entry["host"])
    if entry["host"] == "localhost" or (address and _is_never_allowed(address)):
        raise ValueError(
            f"{entry['host']} is on this machine or its link, which the proxy never reaches. "
            "For a server on this machine, use permissions.ports"
        )
    return entry[0]


@dataclass(frozen=True)
class AllowedHosts:
    entries: Sequence[str]

    def has(self, host: str, port: int) -> bool:
        return any(
            fnmatchcase(host, entry["host"].strip("[]"))
            and port in ([int(entry["port"])] if entry["port"] else _WEB_PORTS)
            for entry in filter(None, map(_ENTRY.fullmatch, self.entries))
        )

    def admits(self, address: Address, port: int, own: Collection[Address]) -> bool:
        """Whether a listed name may lead here. A private address must be listed itself."""
        address = _unwrapped(address)
        if address in own or _is_never_allowed(address):
            return False
        return address.is_global or self.has(str(address), port)


def _is_never_allowed(address: Address) -> bool:
    """Link-local addresses include the clouds' metadata services."""
    plain = _unwrapped(address)
    return plain.is_loopback or plain.is_link_local or plain.is_unspecified or plain.is_multicast


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if there is one."""
    if isinstance(address, ipaddress.IPv4Address):
        return address
    if address in _NAT64:
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]"))
    return None
