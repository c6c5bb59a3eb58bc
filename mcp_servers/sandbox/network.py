"""The network of one workspace: its loopback, the forwarded ports, and the proxy."""

import asyncio
import shutil
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from board.concurrency import uninterruptible
from board.errors import EnvironmentProblem
from mcp_servers.sandbox import forwarding
from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.forwarding import Streams
from mcp_servers.sandbox.hosts import AllowedHosts
from mcp_servers.sandbox.namespace import Namespace
from mcp_servers.sandbox.proxy import Proxy
from mcp_servers.sandbox.spec import PYTHON, Sandbox, SandboxSpec

# With no network, package managers would try again for a minute or more.
_NO_RETRIES = dict.fromkeys(
    (
        *("npm_config_fetch_retries", "pnpm_config_fetch_retries", "YARN_HTTP_RETRY"),
        *("PIP_RETRIES", "UV_HTTP_RETRIES", "CARGO_NET_RETRY", "BUNDLE_RETRY"),
    ),
    "0",
)


class Network:
    """Until `open` is called, each command under bubblewrap has a loopback of its own."""

    def __init__(
        self, sandbox: Sandbox, hosts: Sequence[str] = (), ports: Sequence[int] = ()
    ) -> None:
        self._bwrap = sandbox.program if isinstance(sandbox, Bubblewrap) else None
        self._proxy = Proxy(AllowedHosts(hosts))
        self._ports = sorted(set(ports))
        self._proxy_port: int | None = None
        self._enter: Sequence[str] = ()
        self._opening: asyncio.Task[None] | None = None
        self._exits = ExitStack()

    @property
    def hosts(self) -> Sequence[str]:
        return self._proxy.hosts.entries

    def reaches(self, port: int) -> bool:
        """Whether a confined command can connect to a server that another one has started."""
        return bool(self._enter) or port in self._ports

    async def open(self) -> None:
        """From now on, the workspace's commands share one loopback."""
        self._opening = self._opening or asyncio.create_task(self._open())
        await uninterruptible(self._opening)

    def close(self) -> None:
        self._exits.close()

    def applied_to(self, spec: SandboxSpec) -> SandboxSpec:
        if spec.network:
            return spec
        port = self._proxy_port
        return replace(
            spec,
            env={**spec.env, **(_proxy_variables(port, spec) if port else _NO_RETRIES)},
            ports=[*self._ports, port] if port else self._ports,
            enter_network=self._enter,
        )

    def take_refusals(self) -> list[str]:
        refusals, self._proxy.refusals[:] = list(self._proxy.refusals), []
        return refusals

    async def _open(self) -> None:
        if not self._bwrap:  # the machine's own loopback is used, so no port needs forwarding
            if self.hosts:
                await self._serve_proxy(socket.create_server(("127.0.0.1", 0)))
            return
        namespace = await _new_namespace(self._bwrap, [*self._ports, *[0] * bool(self.hosts)])
        self._exits.callback(namespace.close)
        self._enter = namespace.enter
        for port, listener in zip(self._ports, namespace.listeners, strict=False):
            await self._serve(listener, partial(forwarding.to_loopback, port))
        if self.hosts:
            await self._serve_proxy(namespace.listeners[-1])

    async def _serve_proxy(self, listener: socket.socket) -> None:
        self._proxy_port = listener.getsockname()[1]
        await self._serve(listener, self._proxy.connect)

    async def _serve(
        self, listener: socket.socket, connect: Callable[[Streams], Awaitable[Streams | None]]
    ) -> None:
        server = await asyncio.start_server(partial(forwarding.forward, connect), sock=listener)
        self._exits.callback(server.close)


async def _new_namespace(bwrap: str, ports: Sequence[int]) -> Namespace:
    try:
        if not shutil.which("nsenter"):
            raise OSError("nsenter is not on PATH")
        return await asyncio.to_thread(Namespace, bwrap, PYTHON, ports)
    except OSError as error:
        raise EnvironmentProblem(
            f"Commands cannot be given a shared loopback: {error}.",
            "It takes nsenter, from util-linux, and a bubblewrap that may make user namespaces.",
        ) from error


def _proxy_variables(port: int, spec: SandboxSpec) -> dict[str, str]:
    url, direct = f"http://127.0.0.1:{port}", "localhost,127.0.0.1,::1,0.0.0.0"
    names = ("http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy")
    usual = dict.fromkeys(names, url) | {"no_proxy": direct, "npm_config_noproxy": direct}
    java = " ".join(f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={port}" for s in ("http", "https"))
    return {
        **usual,
        **{name.upper(): value for name, value in usual.items()},
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY"), url),
        **{name: f"{spec.env.get(name, '')} {java}" for name in ("GRADLE_OPTS", "MAVEN_OPTS")},
        "NODE_USE_ENV_PROXY": "1",
    }
