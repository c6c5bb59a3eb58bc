"""The HTTP proxy through which commands reach the hosts that `permissions.network` lists."""

import asyncio
import base64
import ipaddress
import re
import socket
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

import psutil

from mcp_servers.sandbox.forwarding import Streams
from mcp_servers.sandbox.hosts import Address, AllowedHosts

_CONNECT_SECONDS = 20
_REMEMBERED = 5
_REQUEST = re.compile(
    r"(?P<method>[A-Z]+) (http://)?(?P<host>[\w.-]{1,253}|\[[\da-fA-F:.]{2,45}\])"
    r"(:(?P<port>\d{1,5}))?(?P<path>/\S*)? (?P<version>HTTP/1\.[01])",
    re.ASCII,
)
_FOR_THE_PROXY = ("proxy-", "connection:", "keep-alive:")


class _Refusal(Exception):
    pass


@dataclass(frozen=True)
class Proxy:
    hosts: AllowedHosts
    # Why the latest connections were refused. Most clients do not show a proxy's answer.
    refusals: list[str] = field(default_factory=list)

    async def connect(self, client: Streams) -> Streams | None:
        """Read a client's request, and open the connection that it asks for."""
        reader, writer = client
        try:
            head = await reader.readuntil(b"\r\n\r\n")
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            return None
        line, *headers = head.decode("latin-1").split("\r\n")[:-2]
        try:
            if not (request := _REQUEST.fullmatch(line)):
                raise _Refusal("The proxy takes only CONNECT and http:// requests.")
            host = request["host"].strip("[]").lower().removesuffix(".")
            target = await self._open(host, int(request["port"] or 80))
        except _Refusal as refusal:
            self._refuse(writer, str(refusal))
            return None
        if request["method"] == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            # One request a connection, since the client's next one may be for another host.
            kept = [each for each in headers if not each.lower().startswith(_FOR_THE_PROXY)]
            line = f"{request['method']} {request['path'] or '/'} {request['version']}"
            target[1].write(_head(line, *kept, "Connection: close"))
        return target

    def _refuse(self, writer: asyncio.StreamWriter, reason: str) -> None:
        """Always with 403, because clients repeat a request that gets 5xx, for a minute or more."""
        if reason not in self.refusals:
            self.refusals[:] = [*self.refusals, reason][-_REMEMBERED:]
        body = f"{reason}\n".encode()
        status = "HTTP/1.1 403 Refused by fleet's proxy"
        writer.write(_head(status, f"Content-Length: {len(body)}", "Connection: close") + body)

    async def _open(self, host: str, port: int) -> Streams:
        if not self.hosts.has(host, port):
            raise _Refusal(
                f"{host}:{port} is not in permissions.network, which lists "
                f"{', '.join(self.hosts.entries)}. Do without it, or ask a person to add it."
            )
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                if upstream := _users_proxy(host, port):
                    # Behind a company's proxy, public names often do not resolve.
                    with suppress(socket.gaierror):
                        await self._addresses(host, port)
                    return await _tunnel(upstream, host, port)
                return await _first_to_answer(await self._addresses(host, port), port)
        except (OSError, EOFError, ValueError) as error:
            why = str(error) or "it did not answer in time"
            raise _Refusal(f"{host}:{port} is allowed, but cannot be reached: {why}.") from None

    async def _addresses(self, host: str, port: int) -> list[Address]:
        """Connecting to these, and not to the name, keeps a second lookup from changing them."""
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = [ipaddress.ip_address(entry[4][0]) for entry in found]
        own = _own_addresses()
        if admitted := [each for each in addresses if self.hosts.admits(each, port, own)]:
            return admitted
        raise _Refusal(
            f"{host} leads to {addresses[0]}, which is on this machine or a private network. "
            "A person can list this machine's ports in permissions.ports, and another machine's "
            "address in permissions.network."
        )


def _own_addresses() -> set[Address]:
    return {
        ipaddress.ip_address(each.address.partition("%")[0])
        for addresses in psutil.net_if_addrs().values()
        for each in addresses
        if each.family in (socket.AF_INET, socket.AF_INET6)
    }


async def _first_to_answer(addresses: list[Address], port: int) -> Streams:
    for address in addresses[:-1]:
        with suppress(OSError):
            async with asyncio.timeout(_CONNECT_SECONDS / 4):
                return await asyncio.open_connection(str(address), port)
    return await asyncio.open_connection(str(addresses[-1]), port)


def _users_proxy(host: str, port: int) -> SplitResult | None:
    url = urllib.request.getproxies().get("http" if port == 80 else "https")
    if not url or urllib.request.proxy_bypass(host):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


async def _tunnel(proxy: SplitResult, host: str, port: int) -> Streams:
    is_tls = proxy.scheme == "https"
    reader, writer = await asyncio.open_connection(
        proxy.hostname, proxy.port or (443 if is_tls else 80), ssl=is_tls
    )
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    headers = [f"Host: {target}"]
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
        headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    try:
        writer.write(_head(f"CONNECT {target} HTTP/1.1", *headers))
        status = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition("\r")[0]
        if not re.match(r"HTTP/\S+ 2", status):
            raise OSError(f"the proxy {proxy.hostname} answered {status[:100]!r}")
    except BaseException:
        writer.close()
        raise
    return reader, writer


def _head(*lines: str) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")
