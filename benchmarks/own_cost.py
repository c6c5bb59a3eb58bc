"""What fleet itself costs, with a scripted model that answers at once. Each figure is a ratio."""

import argparse
import asyncio
import statistics
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from scratch import FLEET, Cost, Scratch, repository

from board.cards import Spec
from board.store import Store

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.scripted_server import ScriptedServer, after, finish, write

FILES = {f"src/p{n // 25}/m{n}.py": f"def f{n}(x):\n    return x + {n}\n" * 20 for n in range(500)}
SHELL_LOOP = """
git checkout -q -b integration
for n in $(seq "$1"); do
  git worktree add -q -b "card$n" "../card$n"
  mkdir -p "../card$n/out$((n / 100))" && echo x > "../card$n/out$((n / 100))/$n"
  git -C "../card$n" add -A && git -C "../card$n" commit -q -m "card $n"
  git merge -q --no-edit "card$n"
  git worktree remove "../card$n"
done
"""


@contextmanager
def board(cards: int, jobs: str = '"auto"') -> Iterator[tuple[Scratch, ScriptedServer]]:
    async def fill(folder: Path) -> None:
        async with Store.open(folder) as store, store.write() as tx:
            for number in range(1, cards):
                await tx.add(Spec(f"c{number}"), f"c{number}")

    server = ScriptedServer()
    server.scripts = {f"c{n}": [write(f"out{n // 100}/{n}"), finish()] for n in range(cards)}
    settings = f'jobs = {jobs}\nmodels.default.base_url = "{server.url}"'
    with repository({**FILES, "fleet.toml": settings}) as project:
        project.fleet("add", "c0")
        asyncio.run(fill(project.root / ".git/fleet"))
        yield project, server
    server.stop()


def run_of(cards: int) -> Cost:
    with board(cards) as (project, _):
        cost = project.cost(*FLEET, "run")
        assert project.git("rev-list", "--count", "main..fleet/integration") == f"{cards}\n"
    return cost


def against_the_shell(cards: int = 200) -> Iterator[tuple[str, float, float]]:
    with repository(FILES) as project:
        shell = project.cost("bash", "-ec", SHELL_LOOP, "loop", str(cards))
    ours = run_of(cards)
    for who, cost in (("fleet", ours), ("The shell loop", shell)):
        cpu_ms, gits = cost.cpu_seconds / cards * 1000, cost.git_processes / cards
        print(f"{who}: {cpu_ms:.0f} ms of CPU and {gits:.1f} git processes for each card")
    yield (
        f"{cards} cards, {ours.seconds:.1f} s, over a shell loop's {shell.seconds:.1f} s",
        ours.seconds / shell.seconds,
        1.2,
    )


def at_scale() -> Iterator[tuple[str, float, float]]:
    few, many = (run_of(cards).seconds / cards * 1000 for cards in (200, 2000))
    yield f"A card among 2,000, {many:.0f} ms, over one among 200, {few:.0f} ms", many / few, 1.5


def memory(agents: int = 64) -> Iterator[tuple[str, float, float]]:
    """Taken when all have worked in their worktrees, and wait for a reply at the same moment."""
    sizes = []

    def measure() -> None:
        processes = [runner, *runner.children(recursive=True)]
        sizes.append(sum(each.memory_info().rss for each in processes) / 1e6)

    all_there = threading.Barrier(agents, action=measure, timeout=300)
    with board(agents, jobs=str(agents)) as (project, server):
        for script in server.scripts.values():
            script[1] = after(all_there.wait, script[1])
        quiet = {"stdout": subprocess.DEVNULL}
        with psutil.Popen([*FLEET, "run"], cwd=project.root, env=project.env, **quiet) as runner:
            assert runner.wait() == 0
    yield f"Megabytes resident in all processes, with {agents} agents", sizes[0], 300


def commands() -> Iterator[tuple[str, float, float]]:
    trials = {
        "python": [sys.executable, "-c", "import asyncio"],
        "add": [*FLEET, "add", "One more"],
        "list": [*FLEET, "list"],
    }
    with board(1000) as (project, _):
        rounds = [[project.cost(*argv).seconds for argv in trials.values()] for _ in range(15)]
    bare, *times = (statistics.median(each) * 1000 for each in zip(*rounds, strict=True))
    for name, taken in zip(list(trials)[1:], times, strict=True):
        yield (
            f"`fleet {name}`, {taken:.0f} ms, over importing asyncio, {bare:.0f} ms",
            taken / bare,
            5,
        )


MEASURES = {"shell": against_the_shell, "scale": at_scale, "memory": memory, "commands": commands}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=MEASURES, action="append")
    met = True
    for name in parser.parse_args().only or MEASURES:
        for what, figure, target in MEASURES[name]():
            print(f"{what}: {figure:.2f} (target: {target} at most)", flush=True)
            met &= figure <= target
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
