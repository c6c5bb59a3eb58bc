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

from board.concurrency import uninterruptible, with_timeout
from board.errors import EnvironmentProblem, Outage
from fleet.config.schema import ClusterSettings
from fleet.workspaces.cluster import bootstrap
from fleet.workspaces.cluster.futures import remotely, unblocked
from mcp_servers.text import cut

_ERROR_CHARS = 500
_HEAD = "node:__internal_head__"
_SECONDS_TO_KNOCK = 10
_SECONDS_TO_ANSWER = 60

ray.cloudpickle.register_pickle_by_value(bootstrap)


@dataclass(frozen=True)
class RayConnection:
    settings: ClusterSettings
    identity: str | None
    users_folders: list[str]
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
                await uninterruptible(with_timeout(_SECONDS_TO_KNOCK, unblocked(ray.shutdown)))

    @property
    def wanted(self) -> str:
        memory = f" and {self.settings.memory:g} GiB" if self.settings.memory else ""
        return f"{self.settings.cpus:g} CPU{memory}"

    async def check_nodes(self) -> int:
        """Returns how many nodes are large enough for a workspace."""
        nodes = [node for node in await unblocked(ray.nodes) if node["Alive"]]
        # Through Ray Client, the head unpacks each call, so it needs fleet too.
        relays = str(self.settings.address).startswith("ray://")
        used = [n for n in nodes if self._fits(n) or (relays and _HEAD in n["Resources"])]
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
        """It waits on the cluster until there is room for it."""
        needs = {"num_cpus": self.settings.cpus, "memory": self._bytes or None}
        try:
            return await unblocked(
                lambda: self.actor_class.options(**needs).remote(self.users_folders)
            )
        except Exception as error:  # Ray Client raises the bare class
            raise Outage(
                f"The cluster at {self.settings.address} is gone. {last_words(error)}",
                "No card has failed for it. Once it is back, go on with `fleet run`.",
            ) from error

    @property
    def _bytes(self) -> int:
        return int((self.settings.memory or 0) * 2**30)

    def _fits(self, node: dict[str, Any]) -> bool:
        has = node["Resources"]
        return bool(has.get("CPU", 0) >= self.settings.cpus and has.get("memory", 0) >= self._bytes)

    async def _check_node(self, node: dict[str, Any]) -> None:
        """One that does not answer is checked if it ever gets a workspace."""
        there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        task: Any = ray.remote(bootstrap.identify)
        asking = task.options(num_cpus=0, scheduling_strategy=there)
        try:
            async with asyncio.timeout(_SECONDS_TO_ANSWER):
                identity = await remotely(asking, self.users_folders)
        except (TimeoutError, RayError):
            return
        self.check(identity, node["NodeManagerAddress"])


def last_words(error: Exception) -> str:
    return cut(" ".join(str(error).split()), _ERROR_CHARS)


async def _connect(address: str) -> None:
    # Nothing else keeps it from printing a node's death to standard output, among `--json`.
    ray._private.worker._worker_logs_enabled = False
    quietly: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}
    try:
        if address != "auto":
            await _knock(address)
        async with asyncio.timeout(2 * _SECONDS_TO_ANSWER):
            try:
                await unblocked(lambda: ray.init(address, **quietly))
            except ConnectionAbortedError:  # Ray Client's server fails to start now and then
                await unblocked(ray.shutdown)
                await unblocked(lambda: ray.init(address, **quietly))
    except Exception as error:  # Ray has no one class for these
        why = last_words(error) or "It does not answer."
        raise EnvironmentProblem(
            f"The Ray cluster at {address} cannot be reached.\n{why}",
            "Check cluster.address. From a machine that is not a node, use ray://HOST:10001.",
        ) from None


async def _knock(address: str) -> None:
    place = urlsplit(f"//{address.removeprefix('ray://')}")
    async with asyncio.timeout(_SECONDS_TO_KNOCK):
        _, writer = await asyncio.open_connection(place.hostname, place.port)
    writer.close()
