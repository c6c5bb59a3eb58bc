"""The runner's connection to Ray, and what is checked before any work is sent over it."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from board.concurrency import in_daemon_thread, uninterruptible, with_timeout
from board.errors import EnvironmentProblem, Outage
from fleet.config.schema import ClusterSettings
from fleet.workspaces.cluster import bootstrap
from fleet.workspaces.cluster.futures import call_remote
from mcp_servers.text import cut

_ERROR_CHARS = 500
_HEAD = "node:__internal_head__"
_CONNECT_SECONDS = 10
_REPLY_SECONDS = 60

ray.cloudpickle.register_pickle_by_value(bootstrap)


@dataclass(frozen=True)
class RayConnection:
    settings: ClusterSettings
    identity: str | None
    user_folders: list[str]
    actor_class: Any

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: ClusterSettings) -> AsyncIterator[Self]:
        """A program that is connected to Ray already keeps its connection."""
        folders = [str(Path.cwd()), str(Path(sys.argv[0]).resolve().parent)]
        is_ours = not ray.is_initialized()
        if is_ours:
            await _connect(str(settings.address))
        try:
            yield cls(settings, bootstrap.identify(), folders, ray.remote(bootstrap.Bootstrap))
        finally:
            if is_ours:
                await uninterruptible(
                    with_timeout(_CONNECT_SECONDS, in_daemon_thread(ray.shutdown))
                )

    @property
    def required_resources(self) -> str:
        memory = f" and {self.settings.memory:g} GiB" if self.settings.memory else ""
        return f"{self.settings.cpus:g} CPU{memory}"

    async def check_nodes(self) -> int:
        """Returns how many nodes are large enough for a workspace."""
        nodes = [node for node in await in_daemon_thread(ray.nodes) if node["Alive"]]
        # With Ray Client, the head node unpickles each call, so it needs fleet too.
        uses_ray_client = str(self.settings.address).startswith("ray://")
        used = [n for n in nodes if self._fits(n) or (uses_ray_client and _HEAD in n["Resources"])]
        await asyncio.gather(*map(self._check_node, used))
        return sum(map(self._fits, nodes))

    def check(self, identity: str | None, address: str) -> None:
        if identity != self.identity:
            theirs = f"fleet {identity}" if identity else "no fleet"
            raise EnvironmentProblem(
                f"The node {address} has {theirs}, and this machine has fleet {self.identity}.",
                "Install the same fleet in the Python that runs Ray on every node.",
            )

    async def new_actor(self) -> Any:
        """Request an actor. Ray keeps it pending until the cluster has capacity."""
        needs = {"num_cpus": self.settings.cpus, "memory": self._bytes or None}
        try:
            return await in_daemon_thread(
                lambda: self.actor_class.options(**needs).remote(self.user_folders)
            )
        except Exception as error:  # Ray Client raises plain `Exception`
            raise Outage(
                f"The cluster at {self.settings.address} is gone. {error_summary(error)}",
                "No card has failed because of this. Once it is back, continue with `fleet run`.",
            ) from error

    @property
    def _bytes(self) -> int:
        return int((self.settings.memory or 0) * 2**30)

    def _fits(self, node: dict[str, Any]) -> bool:
        has = node["Resources"]
        return bool(has.get("CPU", 0) >= self.settings.cpus and has.get("memory", 0) >= self._bytes)

    async def _check_node(self, node: dict[str, Any]) -> None:
        """A node that does not answer now is checked later, if it gets a workspace."""
        on_that_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        task: Any = ray.remote(bootstrap.identify)
        asking = task.options(num_cpus=0, scheduling_strategy=on_that_node)
        try:
            async with asyncio.timeout(_REPLY_SECONDS):
                identity = await call_remote(asking, self.user_folders)
        except (TimeoutError, RayError):
            return
        self.check(identity, node["NodeManagerAddress"])


def error_summary(error: Exception) -> str:
    return cut(" ".join(str(error).split()), _ERROR_CHARS)


async def _connect(address: str) -> None:
    # Only this stops Ray from printing a node's death to standard output, which breaks `--json`.
    ray._private.worker._worker_logs_enabled = False
    options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}
    try:
        if address != "auto":
            await _check_reachable(address)
        async with asyncio.timeout(2 * _REPLY_SECONDS):
            try:
                await in_daemon_thread(lambda: ray.init(address, **options))
            except ConnectionAbortedError:  # Ray Client's server fails to start now and then
                await in_daemon_thread(ray.shutdown)
                await in_daemon_thread(lambda: ray.init(address, **options))
    except Exception as error:  # Ray has no common class for these errors
        why = error_summary(error) or "It does not answer."
        raise EnvironmentProblem(
            f"The Ray cluster at {address} cannot be reached.\n{why}",
            "Check cluster.address. From a machine that is not a node, use ray://HOST:10001.",
        ) from None


async def _check_reachable(address: str) -> None:
    place = urlsplit(f"//{address.removeprefix('ray://')}")
    async with asyncio.timeout(_CONNECT_SECONDS):
        _, writer = await asyncio.open_connection(place.hostname, place.port)
    writer.close()
