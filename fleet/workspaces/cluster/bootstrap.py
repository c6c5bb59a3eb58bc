"""The first code to run on a node. It is pickled by value, so it needs no fleet on the node.

It may import only the standard library until the runner has checked the result of `identify`.
"""

import asyncio
import hashlib
import sys
from collections.abc import Collection
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_PACKAGES = ("fleet", "subagents", "mcp_servers", "board")


def identify(user_folders: Collection[str] = ()) -> str | None:
    """This machine's fleet: its version, and a digest of its code."""
    # Ray puts the runner's folders first, and a user's project may have a `board` of its own.
    sys.path.sort(key=lambda entry: entry in user_folders)
    try:
        version = metadata.version("fleet-kanban")
    except metadata.PackageNotFoundError:
        return None
    digest = hashlib.sha256()
    for spec in map(find_spec, _PACKAGES):
        for file in sorted(Path(spec.origin).parent.rglob("*.py")) if spec and spec.origin else ():
            digest.update(file.read_bytes())
    return f"{version} (code {digest.hexdigest()[:8]})"


class Bootstrap:
    def __init__(self, user_folders: Collection[str]) -> None:
        self._identity = identify(user_folders)
        self._node: Any = None
        self._calls: dict[int, asyncio.Task[object]] = {}
        self._aborted: set[int] = set()

    async def describe(self) -> tuple[str | None, str, str]:
        """The identity of the node's fleet, the node's id and its address."""
        import ray

        node = ray.get_runtime_context().get_node_id()
        return self._identity, node, ray.util.get_node_ip_address()

    async def call(self, number: int, method: str, *args: object) -> object:
        from fleet.workspaces.cluster.node import Node

        if number in self._aborted:  # Ray does not keep calls in order
            return None
        self._node = self._node or Node()
        self._calls[number] = task = asyncio.create_task(self._node.do(method, *args))
        await asyncio.wait([task])
        del self._calls[number]
        return None if task.cancelled() else task.result()

    async def abort(self, number: int) -> None:
        self._aborted.add(number)
        if task := self._calls.get(number):
            task.cancel()
            await asyncio.wait([task])

    async def wait_forever(self) -> None:
        """Never returns. The runner's call to it fails as soon as the actor dies."""
        await asyncio.Event().wait()
