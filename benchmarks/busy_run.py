"""What fleet itself costs in a run of real size, with a scripted model that streams its replies.

The repository has 300 real Python files. Each card takes 12 to 24 turns: two in three read 150 to
450 lines, and the others write a file or run a command. There are no checks.
"""

import argparse
import asyncio
import random
import shlex
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil
from scratch import FLEET, Scratch, repository
from streaming_model import Served, StreamingModel, Turn

from board.concurrency import in_background

_SENTENCE = "the loader maps each name to a layer so I should check that and then add a test for it"
_WORDS = _SENTENCE.split()

# What was measured, its value, and the most that it may be.
Figure = tuple[str, float, float]


@dataclass(frozen=True)
class Measured:
    """The times are `time.time()`."""

    started: float
    last_landing: float
    ended: float
    served: Sequence[Served]
    own_cpu_seconds: float
    # Of git, the sandbox and the cards' commands.
    children_cpu_seconds: float
    peak_megabytes: float


def sources_in(folder: Path) -> dict[str, str]:
    """300 of the folder's Python files, with those nearest to its top first."""
    files = sorted(folder.rglob("*.py"), key=lambda file: (len(file.parts), file))
    chosen = [file for file in files if file.stat().st_size > 8000][:300]
    return {f"src/{f.relative_to(folder)}": f.read_text("utf-8", "replace") for f in chosen}


def script_for(card: int, files: Sequence[str]) -> Iterator[Turn]:
    dice = random.Random(card)
    for turn, file in enumerate(dice.sample(files, dice.randint(11, 23))):
        thought = " ".join(dice.choices(_WORDS, k=dice.randint(80, 160)))
        if turn % 3 != 2:
            yield Turn(thought, "read", {"path": file, "limit": dice.randint(150, 450)})
        elif turn % 6 == 2:
            code = "".join(f"LIMIT_{n} = {dice.randrange(999)}\n" for n in range(12))
            yield Turn(thought, "write", {"path": f"new/t{card}_{turn}.py", "content": code})
        else:
            yield Turn(thought, "bash", {"command": f"sleep 0.5; grep -n 'def ' {file} | head"})
    yield Turn("That is all.", "finish", {"summary": "Added and tested."})


def measure(given: argparse.Namespace, cards: int, *, end_together: bool = False) -> Measured:
    sources = sources_in(given.source)
    long_files = [name for name, text in sources.items() if len(text) > 25_000]
    scripts = [list(script_for(card, long_files)) for card in range(cards)]
    barrier = asyncio.Barrier(cards) if end_together else None
    model = StreamingModel(scripts, given.ms_per_token / 1000, given.chunk_per_token, barrier)
    rules = " ".join(random.Random(0).choices(_WORDS, k=1000))
    with repository({**sources, "AGENTS.md": rules}) as project:
        project.add_cards([{"title": f"Task {card}: add limits"} for card in range(cards)])
        command = [*given.fleet, "run", "--jobs", str(cards)]
        return asyncio.run(_run(project, model, command))


async def _run(project: Scratch, model: StreamingModel, command: Sequence[str]) -> Measured:
    server = await asyncio.start_server(model.serve, "127.0.0.1", backlog=1024)
    async with server, in_background(model.keep_stepping()):
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        env, started, peak = project.env | {"FLEET_BASE_URL": url}, time.time(), 0
        with psutil.Popen(command, cwd=project.root, env=env, stdout=subprocess.DEVNULL) as fleet:
            # Until it is waited for, a process that has ended still tells its times.
            while fleet.status() != psutil.STATUS_ZOMBIE:
                peak = max(peak, fleet.memory_info().rss)
                await asyncio.sleep(0.05)
            ended, cpu = time.time(), fleet.cpu_times()
    if fleet.returncode:
        raise subprocess.CalledProcessError(fleet.returncode, command)
    own, children = cpu.user + cpu.system, cpu.children_user + cpu.children_system
    return Measured(started, _last_landing(project), ended, model.served, own, children, peak / 1e6)


def _last_landing(project: Scratch) -> float:
    landings = (event for event in project.events("log") if event["type"] == "card_landed")
    return max(datetime.fromisoformat(event["time"]).timestamp() for event in landings)


def idle(given: argparse.Namespace) -> Iterator[Figure]:
    run = measure(given, 32)
    _describe(run)
    first, last = min(each.asked for each in run.served), max(each.answered for each in run.served)
    print(f"From the last reply to the run's end: {run.ended - last:.2f} s")
    yield "Seconds before a card's first request", first - run.started, 2
    yield "Seconds from the last landing to the run's end", run.ended - run.last_landing, 2


def cpu(given: argparse.Namespace) -> Iterator[Figure]:
    run = measure(given, 64)
    _describe(run)
    each = 1000 / len(run.served)
    print(f"Git, the sandbox and commands: {run.children_cpu_seconds * each:.1f} ms of CPU a turn")
    yield "Milliseconds of fleet's own CPU a turn, with 64 agents", run.own_cpu_seconds * each, 15


def memory(given: argparse.Namespace) -> Iterator[Figure]:
    """No card ends until all have their whole history."""
    run = measure(given, 256, end_together=True)
    _describe(run)
    yield "Megabytes resident at most, with 256 agents", run.peak_megabytes, 400


def _describe(run: Measured) -> None:
    histories = {each.card: each.prompt_tokens for each in run.served}.values()
    chunks = statistics.mean(each.chunks for each in run.served)
    print(
        f"{len(histories)} cards, {len(run.served):,} turns of {chunks:.0f} chunks, histories of "
        f"{min(histories):,} to {max(histories):,} tokens: {run.ended - run.started:.0f} s, "
        f"{run.own_cpu_seconds:.1f} s of fleet's own CPU, {run.peak_megabytes:.0f} MB"
    )


MEASURES = {"idle": idle, "cpu": cpu, "memory": memory}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=MEASURES, action="append")
    parser.add_argument(
        "--source",
        type=Path,
        default=sysconfig.get_path("stdlib"),
        help="the folder to take the files from; Python's own library by default",
    )
    parser.add_argument("--ms-per-token", type=float, default=20)
    parser.add_argument("--chunk-per-token", action="store_true", help="as other servers stream")
    parser.add_argument(
        "--fleet", type=shlex.split, default=FLEET, help="another command, such as a profiler's"
    )
    return parser.parse_args()


def main() -> int:
    given, met = _arguments(), True
    for name in given.only or MEASURES:
        for what, figure, target in MEASURES[name](given):
            print(f"{what}: {figure:.2f} (target: {target} at most)", flush=True)
            met &= figure <= target
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
