"""The ways to run the cards. Each prepares its repositories, and gives the commands to time."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scheduling import relay
from benchmarks.scheduling.workload import Card, project_files
from benchmarks.scratch import FLEET, repository

ALL_AT_ONCE, EIGHT_AT_ONCE = "all-at-once", "eight-at-once"
MINI, TWO_FLEETS = "mini-swe-agent", "two-fleets"
# These start each prompt with the worktree's path, as most agents do. Each has its number of jobs.
PATH_FIRST = {ALL_AT_ONCE: "256", EIGHT_AT_ONCE: "8"}
NAMES = ("auto", *PATH_FIRST, MINI, TWO_FLEETS)

_HERE = Path(__file__).resolve().parent
_OFFLINE = _HERE.parents[1] / "scripts/offline"


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]


def fleets(stack: AsyncExitStack, way: str, cards: Sequence[Card], port: int) -> list[Command]:
    if way == TWO_FLEETS:
        return [_fleet(stack, cards, slice(first, None, 2), "auto", port) for first in (0, 1)]
    return [_fleet(stack, cards, slice(None), PATH_FIRST.get(way, way), port)]


def _fleet(
    stack: AsyncExitStack, cards: Sequence[Card], own: slice, jobs: str, port: int
) -> Command:
    """Each fleet has a home of its own, as two users would, and knows nothing from earlier runs."""
    project = stack.enter_context(repository(project_files(len(cards))))
    tasks = (card.task.split("\n") for card in cards[own])
    project.add_cards([{"title": title, "body": body} for title, body in tasks])
    env = project.env | {"FLEET_BASE_URL": f"http://127.0.0.1:{port}/v1"}
    return Command([*FLEET, "run", "--jobs", jobs], project.root, env)


async def mini(
    stack: AsyncExitStack, python: str, model: str, cards: Sequence[Card], port: int
) -> Command:
    root = stack.enter_context(repository(project_files(len(cards)))).root
    tasks = [(shutil.copytree(root, f"{root}{n}"), card.task) for n, card in enumerate(cards)]
    return await offline_mini(stack, python, root, port, {"model": model, "tasks": tasks})


async def offline_mini(
    stack: AsyncExitStack, python: str, root: Path, port: int, job: Mapping[str, object]
) -> Command:
    """It runs with a scratch home, in a network namespace from which only the proxy is reached."""
    given = json.dumps({"url": f"http://127.0.0.1:{port}/v1", **job})
    forward = await stack.enter_async_context(relay.offering(port))
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(root.parent),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_SILENT_STARTUP": "1",
    }
    agent = [python, "-P", str(_HERE / "mini_swe_agent.py"), given]
    return Command([str(_OFFLINE), *forward, *agent], root, env)
