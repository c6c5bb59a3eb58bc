"""How the commands that take a group grow with its size. Times are CPU time, children included.

No agent runs: the cards are given their finished work directly, and then land as usual. There are
no checks, and `pr` pushes to a bare repository that has no forge.
"""

import argparse
import asyncio
import shutil
import subprocess
from dataclasses import replace

from growth import GROWTH_TARGET, scripted
from scratch import FLEET, Cost, Scratch
from targets import Verdict

from board.cards import Branch, Progress
from board.events import CardRestored
from board.evidence import Evidence, Grade
from board.shapes import FileShape, Shape
from fleet.api import Fleet

GROUP = "--group=port"
ALIKE = f"approve --alike {GROUP}"
# Each series starts from a copy of the landed group.
SERIES = (
    ("status", "list", "diff", f"approve {GROUP}", "stats", "pr", "deliver"),
    ("approve c0000", ALIKE),
    ("decide Again --yes", "decisions"),
    (f"undo {GROUP}", f"retry {GROUP}"),
    (f"reject -m Again {GROUP}", f"say Hi {GROUP}", f"cancel {GROUP}"),
    (f"rm {GROUP}",),
)


async def finish_all(project: Scratch, ids: list[str]) -> None:
    """Each card adds one file. The first is the pilot, and the others are like it."""
    base, stream = project.git("rev-parse", "HEAD").strip(), ""
    paths = {each: f"src/{each[-2:]}/{each}" for each in ids}
    for each, path in paths.items():
        stream += (
            f"commit refs/heads/fleet/cards/{each}\ncommitter b <b@localhost> 0 +0000\n"
            f"data <<END\nWork\n\nFleet-Base: {base}\nEND\nfrom {base}\n"
            f"M 644 inline {path}\ndata <<END\n{each}\nEND\n\n"
        )
    fast_import = ["git", "fast-import", "--quiet"]
    await asyncio.to_thread(
        subprocess.run, fast_import, input=stream.encode(), cwd=project.root, check=True
    )
    async with Fleet.open(project.root) as fleet, fleet.store.write() as tx:
        heads = await fleet.project.repository.refs("refs/heads/fleet/cards")
        for card in (await tx.cards()).values():
            head, path = heads[f"refs/heads/fleet/cards/{card.id}"], paths[card.id]
            shape = Shape(base, head, (FileShape("{item}", path, "adds", 1, ()),))
            branch = Branch(True, base, head=head, evidence=Evidence(Grade.UNCHECKED, shape=shape))
            is_pilot = card.id == ids[0]
            card = replace(card, item=path, is_pilot=is_pilot, is_follower=not is_pilot)
            await tx.move(card, CardRestored, branch=branch, progress=Progress(claims=1))


async def require_approvals(project: Scratch) -> None:
    """`--alike` takes only cards that wait for a person."""
    async with Fleet.open(project.root) as fleet, fleet.store.write() as tx:
        for card in (await tx.cards()).values():
            await tx.update(card, landing=replace(card.landing, needs_approval=True))


def costs_with(count: int) -> dict[str, Cost]:
    ids, costs = [f"c{n:04}" for n in range(count)], {}

    def measure(project: Scratch, command: str) -> None:
        costs[command] = project.cost(*FLEET, *command.split())
        print(f"{count} cards, {command}: {costs[command]}", flush=True)

    with scripted({}) as (project, _):
        project.add_cards([{"id": each, "title": each, "group": "port"} for each in ids])
        asyncio.run(finish_all(project, ids))
        measure(project, "run")
        for number, series in enumerate(SERIES):
            copy = Scratch(project.root.with_name(f"copy-{number}"))
            shutil.copytree(project.root, copy.root)
            if "pr" in series:
                copy.git("init", "-q", "--bare", remote := f"{copy.root}.git")
                copy.git("remote", "add", "origin", remote)
                copy.git("push", "-q", "origin", "main")
            if ALIKE in series:
                asyncio.run(require_approvals(copy))
            for command in series:
                measure(copy, command)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, default=200, help="and then ten times as many")
    count = parser.parse_args().cards
    few, many = costs_with(count), costs_with(10 * count)
    for command in few:
        for what in ("cpu_seconds", "peak_megabytes"):
            ratio = getattr(many[command], what) / getattr(few[command], what)
            print(Verdict(f"`fleet {command}`, {what}", ratio, most=GROWTH_TARGET))


if __name__ == "__main__":
    main()
