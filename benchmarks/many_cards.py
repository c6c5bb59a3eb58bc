"""How the commands that take a group grow with its size. Times are CPU time, children included.

No agent runs: the cards are given their finished work directly, and then land as usual.
"""

import argparse
import asyncio
import subprocess

from growth import GROWTH_TARGET, scripted
from scratch import FLEET, Cost, Scratch
from targets import Verdict

from board.cards import Branch
from board.events import CardRestored
from fleet.api import Fleet

COMMANDS = ("list", "approve", "undo", "retry", "run", "reject -m Again", "say Hi", "cancel", "rm")


async def finish_all(project: Scratch, ids: list[str]) -> None:
    base, stream = project.git("rev-parse", "HEAD").strip(), ""
    for each in ids:
        stream += (
            f"commit refs/heads/fleet/cards/{each}\ncommitter b <b@localhost> 0 +0000\n"
            f"data <<END\nWork\n\nFleet-Base: {base}\nEND\nfrom {base}\n"
            f"M 644 inline src/{each[-2:]}/{each}\ndata <<END\n{each}\nEND\n\n"
        )
    fast_import = ["git", "fast-import", "--quiet"]
    await asyncio.to_thread(
        subprocess.run, fast_import, input=stream.encode(), cwd=project.root, check=True
    )
    async with Fleet.open(project.root) as fleet, fleet.store.write() as tx:
        heads = await fleet.project.repository.refs("refs/heads/fleet/cards")
        for card in (await tx.cards()).values():
            branch = Branch(True, base, head=heads[f"refs/heads/fleet/cards/{card.id}"])
            await tx.move(card, CardRestored, branch=branch)


def costs_with(count: int) -> dict[str, Cost]:
    ids, costs = [f"c{n:04}" for n in range(count)], {}
    with scripted({}) as (project, _):
        project.add_cards([{"id": each, "title": each, "group": "port"} for each in ids])
        asyncio.run(finish_all(project, ids))
        project.cost(*FLEET, "run")
        for command in COMMANDS:
            group = [] if command == "run" else ["--group=port"]
            costs[command] = project.cost(*FLEET, *command.split(), *group)
            print(f"{count} cards, {command}: {costs[command]}", flush=True)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, default=200, help="and then ten times as many")
    count = parser.parse_args().cards
    few, many = costs_with(count), costs_with(10 * count)
    for command in COMMANDS:
        for what in ("cpu_seconds", "peak_megabytes"):
            ratio = getattr(many[command], what) / getattr(few[command], what)
            print(Verdict(f"`fleet {command}`, {what}", ratio, most=GROWTH_TARGET))


if __name__ == "__main__":
    main()
