"""The ways to run the cards. Each prepares its repositories, and gives the commands to time."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scheduling import relay, workload
from benchmarks.scratch import FLEET, repository

PATH_FIRST, MINI, TWO_FLEETS = "path-first", "mini-swe-agent", "two-fleets"
NAMES = ("auto", PATH_FIRST, MINI, TWO_FLEETS)

_HERE = Path(__file__).resolve().parent
_OFFLINE = _HERE.parents[1] / "scripts/offline"


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]


def fleets(stack: AsyncExitStack, way: str, cards: int, port: int) -> list[Command]:
    if way == TWO_FLEETS:
        return [_fleet(stack, range(first, cards, 2), "auto", port) for first in (0, 1)]
    return [_fleet(stack, range(cards), str(cards) if way == PATH_FIRST else way, port)]


def _fleet(stack: AsyncExitStack, cards: range, jobs: str, port: int) -> Command:
    """Each fleet has a home of its own, as two users would, and knows nothing from earlier runs."""
    project = stack.enter_context(repository(workload.project_files()))
    project.add_cards([{"title": workload.title(number)} for number in cards])
    env = project.env | {"FLEET_BASE_URL": f"http://127.0.0.1:{port}/v1"}
    return Command([*FLEET, "run", "--jobs", jobs], project.root, env)


async def mini(stack: AsyncExitStack, python: str, model: str, cards: int, port: int) -> Command:
    root = stack.enter_context(repository(workload.project_files())).root
    tasks = [(shutil.copytree(root, f"{root}{n}"), workload.title(n)) for n in range(cards)]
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
