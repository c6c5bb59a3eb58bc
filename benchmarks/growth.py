"""How fleet's cost grows with the cards, the user's commits and the size of a diff.

The model is scripted. Times are CPU time, children included, since other work on the machine
disturbs that far less than wall time.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scratch import FLEET, Cost, Scratch, repository

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.scripted_server import ScriptedServer, bash, call, finish

GROWTH_TARGET = 12
MEMORY_TARGET_MB = 300
# Twenty files of 4 MB. Fleet does not read a file of over 5 MB at all.
WRITE_80_MB = "for n in $(seq 10 29); do seq 1000000 1499999 > data$n; done"

# What was measured, the figure and its target.
Row = tuple[str, float, float]


@dataclass(frozen=True)
class Costs:
    deliver: Cost
    gc: Cost
    board_bytes: int


@contextmanager
def scripted(files: dict[str, str]) -> Iterator[tuple[Scratch, ScriptedServer]]:
    server = ScriptedServer()
    settings = f'models.default.base_url = "{server.url}"'
    with repository({**files, "fleet.toml": settings}) as project:
        yield project, server
    server.stop()


def costs_with(count: int, lines: int) -> Costs:
    """So many cards land as one batch, and the user then makes as many commits.

    Each changes a line of its own in the same file, so only the content tells them apart.
    """
    ids = [f"c{n}" for n in range(count)]
    text = "".join(f"card {n};\n\nuser {n};\n\n" for n in range(lines))
    with scripted({"shared.txt": text}) as (project, server):
        for n, card_id in enumerate(ids):
            edit = call("edit", path="shared.txt", old=f"card {n};", new=f"{card_id} done;")
            server.scripts[card_id] = [edit, finish()]
        check = "grep -q '{} done;' shared.txt && seq 500".format
        project.add_cards([{"id": c, "title": c, "verify": check(c), "review": True} for c in ids])
        project.cost(*FLEET, "run", exit_code=3)
        project.fleet("approve", *ids)
        project.cost(*FLEET, "run")
        for n in range(count):
            text = text.replace(f"user {n};", f"user {n} done;")
            (project.root / "shared.txt").write_text(text)
            project.git("commit", "-qam", f"The user's commit {n}")
        deliver = project.cost(*FLEET, "deliver")
        assert project.git("show", "main:shared.txt").count("done;") == 2 * count
        size = sum(file.stat().st_size for file in project.root.glob(".git/fleet/board.db*"))
        return Costs(deliver, project.cost(*FLEET, "gc"), size)


def ratios(command: str, least: Cost, small: Cost, large: Cost) -> Iterator[Row]:
    yield (
        f"`fleet {command}`, {large.cpu_seconds:.1f} s of CPU over {small.cpu_seconds:.1f} s "
        f"(one card takes {least.cpu_seconds:.1f} s)",
        large.cpu_seconds / small.cpu_seconds,
        GROWTH_TARGET,
    )
    yield (
        f"`fleet {command}`, {large.git_processes} git processes over {small.git_processes}",
        large.git_processes / small.git_processes,
        GROWTH_TARGET,
    )


def growth(count: int) -> Iterator[Row]:
    one, few, many = (costs_with(n, lines=10 * count) for n in (1, count, 10 * count))
    yield from ratios("deliver", one.deliver, few.deliver, many.deliver)
    yield from ratios("gc", one.gc, few.gc, many.gc)
    yield (
        f"The board, {many.board_bytes / 1e6:.1f} MB over {few.board_bytes / 1e6:.1f} MB",
        many.board_bytes / few.board_bytes,
        GROWTH_TARGET,
    )


def undo_with(count: int) -> Cost:
    """A card is undone, and so many others have added the same requirement beside a file each."""
    ids = [f"c{n}" for n in range(count + 1)]
    with scripted({"requirements.txt": "flask\n"}) as (project, server):
        for card_id in ids:
            edit = bash(f"echo requests >> requirements.txt; echo 'import requests' > {card_id}.py")
            server.scripts[card_id] = [edit, finish()]
        project.add_cards([{"id": c, "title": c, "review": True} for c in ids])
        project.cost(*FLEET, "run", exit_code=3)
        project.fleet("approve", *ids)
        project.cost(*FLEET, "run")
        cost = project.cost(*FLEET, "undo", ids[0], "--yes")
        assert project.git("show", "fleet/integration:requirements.txt") == "flask\nrequests\n"
        assert project.git("rev-list", "--count", "main..fleet/integration") == f"{count}\n"
        return cost


def undo_growth(count: int) -> Iterator[Row]:
    yield from ratios("undo", *map(undo_with, (1, count, 10 * count)))


def dry_run_with(count: int) -> Cost:
    """So many cards each wait for the one before."""
    with scripted({}) as (project, _):
        project.add_cards(
            [
                {"id": f"c{n}", "title": "Link", "after": [f"c{n - 1}"] * (n > 0)}
                for n in range(count)
            ]
        )
        return project.cost(*FLEET, "run", "--dry-run")


def dry_run_growth(count: int) -> Iterator[Row]:
    yield from ratios("run --dry-run", *map(dry_run_with, (1, count, 10 * count)))


def big_diff() -> Iterator[Row]:
    def peak(command: str, note: str = "") -> Row:
        what = f"Megabytes with a diff of 80 MB, `fleet {command}`{note}"
        return what, project.cost(*FLEET, *command.split()).peak_megabytes, MEMORY_TARGET_MB

    with scripted({}) as (project, server):
        server.scripts["big"] = [bash(WRITE_80_MB), finish()]
        project.fleet("add", "big")
        yield peak("run")
        yield peak("diff big")
        remote = str(project.root.with_name("remote.git"))
        project.git("init", "-q", "--bare", remote)
        project.git("remote", "add", "origin", remote)
        project.git("push", "-q", "origin", "main")
        yield peak("pr")
        project.git("commit", "--allow-empty", "-qm", "The base moves")
        yield peak("deliver")
        assert sum(file.stat().st_size for file in project.root.glob("data*")) == 80_000_000

    with scripted({}) as (project, server):
        server.scripts["big"] = [bash(WRITE_80_MB), finish()]
        project.fleet("add", "big")
        project.fleet("run")
        # With no trailer, fleet can find the card only by its lines.
        project.git("merge", "-q", "--no-progress", "--squash", "fleet/integration")
        project.git("commit", "-qm", "Squashed")
        yield peak("deliver", " after a squash")
        assert project.git("log", "-1", "--format=%s") == "Squashed\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, default=30, help="compared with ten times as many")
    parser.add_argument("--only", choices=("growth", "undo", "dry-run", "diff"))
    options, met = parser.parse_args(), True
    measures = {
        "growth": growth(options.cards),
        "undo": undo_growth(options.cards),
        # With fewer cards, fleet's start would hide any growth.
        "dry-run": dry_run_growth(30 * options.cards),
        "diff": big_diff(),
    }
    for name in [options.only] if options.only else measures:
        for what, figure, target in measures[name]:
            print(f"{what}: {figure:.1f} (target: {target} at most)", flush=True)
            met &= figure <= target
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
