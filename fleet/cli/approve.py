"""`fleet approve`, `reject`, `answer` and `say`."""

from typing import Annotated

import typer

from board.cards import Card, Need, State
from board.errors import InvalidInput
from fleet.api import Fleet
from fleet.api.retracting import reporting
from fleet.cli.options import CardId, CardIds, NoSandbox, Text
from fleet.cli.output import complain, say
from fleet.cli.undo import Yes, warn_of_effects


async def approve(
    card_ids: CardIds = None,
    proven: Annotated[
        bool,
        typer.Option("--proven", help="Approve each landed card that is proven, with no finding."),
    ] = False,
) -> None:
    """Approve drafts, work in review, or requests for permission."""
    if bool(card_ids) == proven:
        raise InvalidInput("Say what to approve.", "Give either the cards' ids, or --proven.")
    async with Fleet.open() as fleet:
        if not (cards := await (fleet.approve(card_ids) if card_ids else fleet.approve_proven())):
            say("No card that awaits approval is proven with no finding.")
            return
        for card in cards:
            say(f"Approved {_what_was_decided(card)}")
        if all(card.is_stacked for card in cards):
            say("Next: fleet deliver")
        else:
            say_how_to_run(fleet)


async def reject(
    card_id: CardId,
    message: Annotated[
        str,
        typer.Option(
            "--message", "-m", metavar="TEXT", help="The reason, which the agent is told."
        ),
    ] = "",
    yes: Yes = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Send work back to its agent, or reject a draft or a request."""
    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        if (await fleet.card(card_id)).card.is_stacked:
            await warn_of_effects(fleet, card_id, ask=not yes)
        card = await fleet.reject(card_id, message)
        say(f"Rejected {_what_was_decided(card)}")
        if card.state is not State.DRAFT:
            say_how_to_run(fleet)


async def answer(card_id: CardId, text: Text) -> None:
    """Answer an agent's question."""
    async with Fleet.open() as fleet:
        say(f"Answered {_what_was_decided(await fleet.answer(card_id, text))}")
        say_how_to_run(fleet)


async def say_to_agent(card_id: CardId, text: Text) -> None:
    """Send a message to a card's agent."""
    async with Fleet.open() as fleet:
        card = await fleet.say(card_id, text)
    when = "with its next tool result" if card.state is State.RUNNING else "when it next runs"
    say(f"The agent of {card.id} will get the message {when}.")


def _what_was_decided(card: Card) -> str:
    if card.need:
        kind = "question" if card.need is Need.ANSWER else "request"
        return f"the {kind} of {card.id}: {card.reason}"
    return f"the {'draft' if card.state is State.DRAFT else 'work of'} {card.id}: {card.spec.title}"


def say_how_to_run(fleet: Fleet) -> None:
    from fleet.api.background import is_running  # slow to load

    if not is_running(fleet):
        say("Next: fleet run")
