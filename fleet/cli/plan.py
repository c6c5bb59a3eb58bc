"""`fleet plan`."""

import asyncio
import os
import select
import sys
from typing import Annotated

import typer

from board.cards import Card
from board.errors import InvalidInput
from board.events import Event, Notice, ToolCalled
from board.groups import by_group, group_of
from fleet.api import Fleet
from fleet.cli.add import Model
from fleet.cli.board import in_a_terminal
from fleet.cli.options import NoSandbox
from fleet.cli.output import complain, indented, say
from fleet.exit_codes import Exit
from fleet.formatting import count, listed
from fleet.views import event_text


async def plan(
    goal: Annotated[str, typer.Argument(metavar="GOAL")],
    model: Model = None,
    no_sandbox: NoSandbox = False,
) -> Exit:
    """Have an agent explore the repository, and propose draft cards."""
    from fleet.api import planning
    from subagents.agent import GaveUp

    if not goal.strip():
        raise InvalidInput("The goal is empty.", "Say what the cards should achieve.")
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        proposal = await planning.plan(
            fleet,
            fleet.config(),
            goal,
            _show_step,
            model,
            ask=_ask if in_a_terminal() else None,
        )
    groups = by_group({card.id: card for card in proposal.cards})
    for card in proposal.cards:
        if not card.is_follower:
            _show_card(card, groups.get(group_of(card) or "", [])[1:])
    if isinstance(proposal.outcome, GaveUp):
        complain(f"error: The plan is unfinished: {proposal.outcome.reason}")
    else:
        say(f"\n{proposal.outcome.summary}")
    if proposal.cards:
        say(f"{count(len(proposal.cards), 'draft')}. Change them with `fleet edit` and `fleet rm`.")
        single = " ".join(card.id for card in proposal.cards if not card.spec.group)
        steps = filter(None, [single, *(f"--group {name}" for name in groups)])
        say(("Next: ", "bold"), "\n      ".join(f"fleet approve {each}" for each in steps))
    return Exit.FAILED if isinstance(proposal.outcome, GaveUp) else Exit.DONE


async def _ask(question: str) -> str:
    say(("\nThe planner asks: ", "bold"), question)
    say(("Type your answer, or press Enter to let it decide.", "dim"))
    # `input` would block the event loop, which handles Ctrl-C.
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    # All that is waiting is read, so that the rest of a pasted answer does not reach the shell.
    lines = []
    while select.select([sys.stdin], [], [], 0)[0] and (line := os.read(sys.stdin.fileno(), 4096)):
        lines.append(line)
    return b"".join(lines).decode(errors="replace").replace("\0", "")


def _show_step(event: Event) -> None:
    if event.card is None and isinstance(event, ToolCalled) and event.tool != "ask":
        say((event_text.step(event) or "", "dim"))
    elif event.card is None and isinstance(event, Notice):
        say(event_text.headline(event) or "")


def _show_card(card: Card, followers: list[Card]) -> None:
    spec = card.spec
    say((f"\n{card.id}: {spec.title}", "bold"))
    if spec.body.strip():
        say(indented(spec.body.strip()))
    lists = {
        "after": spec.after,
        "verify": spec.verify,
        "accept": spec.accept,
        "touches": spec.touches,
        "then": [f"the same for {listed([str(c.item) for c in followers])}"] if followers else [],
    }
    for label, values in lists.items():
        for value in values:
            say((f"    {label:<8}", "dim"), value)
