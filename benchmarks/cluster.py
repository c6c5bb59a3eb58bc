"""What a Ray cluster adds to a tool call and a checkpoint, and what more nodes give.

    scripts/offline python benchmarks/cluster.py

All of its nodes are on this machine, so no network lies between them. The model is scripted.
"""

import asyncio
import itertools
import os
import sys
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path
from unittest import mock

from overheads import CapabilityCheck, medians, report
from own_cost import FILES, board
from scratch import Scratch, repository

from fleet.api import Fleet
from fleet.config.schema import Config
from fleet.git.card_branch import CardBranch
from mcp_servers.text import DEFAULT_RESULT_CHARS

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.ray_cluster import LocalCluster

CARDS = 24
CHECK_SECONDS = 8


async def trials(
    fleet: Fleet, name: str, config: Config, stack: AsyncExitStack
) -> list[CapabilityCheck]:
    """A read; and a write with its checkpoint."""
    parts = await stack.enter_async_context(fleet.parts(config))
    tip, branch = await parts.base.tip(), CardBranch(parts.project.repository, name).ref
    await parts.project.repository.set_ref(branch, tip)
    workspace = await stack.enter_async_context(parts.workspaces.open(tip, branch))
    stack.push_async_callback((tools := workspace.tools(DEFAULT_RESULT_CHARS)).close)
    numbers = itertools.count()

    async def call(tool: str, **arguments: str) -> None:
        assert not (await tools.use(lambda client: client.call_tool(tool, arguments))).is_error

    async def change() -> None:
        await call("write", path="new.txt", content=str(next(numbers)))
        assert await workspace.checkpoint()

    return [lambda: call("read", path="src/p0/m0.py"), change]


async def added_costs(project: Scratch, address: str) -> None:
    far = Config.model_validate({"cluster": {"address": address}})
    async with Fleet.open(project.root) as fleet, AsyncExitStack() as stack:
        here = await trials(fleet, "here", Config(), stack)
        there = await trials(fleet, "there", far, stack)
        for what, bare, remote in zip(("A read", "A checkpoint"), here, there, strict=True):
            report(what, await medians({"bare": bare, "cluster": remote}, 200))


def seconds_for_cards(address: str) -> float:
    """From the first card's start to the last one's landing, starting the actors included."""
    with board(CARDS, jobs=str(CARDS)) as (project, _):
        with (project.root / "fleet.toml").open("a") as file:
            file.write(f'\nverify = "sleep {CHECK_SECONDS}"\ncluster.address = "{address}"\n')
        events = project.events("run")
    assert len(events[-1]["landed"]) == CARDS
    times = [datetime.fromisoformat(each["time"]) for each in events if "status" in each]
    return (times[-1] - times[0]).total_seconds()


def main() -> None:
    with LocalCluster.started() as cluster:
        cluster.add_node("1")
        with repository(FILES) as project, mock.patch.dict(os.environ, project.env):
            asyncio.run(added_costs(project, cluster.address))
        print(f"{CARDS} cards with a check that waits {CHECK_SECONDS} s, on nodes of 2 CPUs:")
        alone = None
        for nodes in (1, 2, 4):
            for number in range(len(cluster.nodes), nodes):
                cluster.add_node(str(number + 1))
            seconds = seconds_for_cards(cluster.address)
            alone = alone or seconds
            print(f"  on {nodes}: {seconds:.0f} s, {alone / seconds:.2f} times the throughput of 1")


if __name__ == "__main__":
    main()
