"""How often fleet flushes to the disk, and how long that takes. It needs strace."""

import re
import subprocess
import sys
from pathlib import Path

from scratch import FLEET, Scratch, repository

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.scripted_server import ScriptedServer, finish, write

MORE = 20
_FLUSH = re.compile(r"sync\(\d+<(.*)>\).*<([\d.]+)>$", re.MULTILINE)

# For each flush: whether it was the board's, and its seconds.
Flushes = list[tuple[bool, float]]


def traced(project: Scratch, command: str) -> Flushes:
    log = project.root.with_name("flushes")
    strace = ["strace", "-fyzT", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", str(log)]
    argv = [*strace, *FLEET, command]
    subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, check=True)
    return [("board.db" in path, float(time)) for path, time in _FLUSH.findall(log.read_text())]


def run_and_delivery(cards: int, turns: int) -> tuple[Flushes, Flushes]:
    server = ScriptedServer()
    server.scripts = {
        f"c{n}": [*(write(f"src/{n}", f"{n} {turn}") for turn in range(turns)), finish()]
        for n in range(cards)
    }
    settings = f'jobs = 1\nmodels.default.base_url = "{server.url}"'
    with repository({"fleet.toml": settings}) as project:
        project.add_cards([{"id": card, "title": card} for card in server.scripts])
        flushes = traced(project, "run"), traced(project, "deliver")
    server.stop()
    return flushes


def report(what: str, flushes: Flushes, without: Flushes, times: int) -> None:
    count = (len(flushes) - len(without)) / times
    boards = (sum(each for each, _ in flushes) - sum(each for each, _ in without)) / times
    seconds = (sum(each for _, each in flushes) - sum(each for _, each in without)) / times
    print(f"{what}: {count:.0f} flushes, {boards:.0f} of them the board's, {seconds * 1000:.1f} ms")


def main() -> None:
    run, delivery = run_and_delivery(1, 1)
    longer, _ = run_and_delivery(1, 1 + MORE)
    wider, _ = run_and_delivery(1 + MORE, 1)
    report("A turn that changes one file", longer, run, MORE)
    report("A card of one such turn, from its start to its landing", wider, run, MORE)
    report("A delivery of one card", delivery, [], 1)


if __name__ == "__main__":
    main()
