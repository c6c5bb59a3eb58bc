"""`fleet approve`, `reject`, `answer` and `say`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from board.actions import Action
from board.cards import Card, Need, State
from board.errors import InvalidInput
from fleet.api import Fleet
from fleet.api.choosing import which_of
from fleet.api.retracting import reporting
from fleet.cli.decide import Decide, also_deciding
from fleet.cli.groups import show_group
from fleet.cli.many import Yes, name_the_rest, warn_of_effects
from fleet.cli.options import CardId, CardIds, GroupName, NoSandbox, Text, id_argument
from fleet.cli.output import complain, say
from fleet.formatting import count, listed


async def approve(
    card_ids: CardIds = None,
    group: GroupName = None,
    proven: Annotated[
        bool,
        typer.Option("--proven", help="Approve each landed card that is proven, with no finding."),
    ] = False,
    alike: Annotated[
        bool,
        typer.Option("--alike", help="With --group: approve the cards that are like the pilot."),
    ] = False,
) -> None:
    """Approve drafts, work in review, or requests for permission."""
    if alike:
        if card_ids or proven or not group:
            raise InvalidInput("--alike goes with --group alone.", "Use --group NAME --alike.")
        await _approve_alike(group)
        return
    if (proven and card_ids) or not (proven or card_ids or group):
        raise InvalidInput("Say what to approve.", "Give the cards' ids, --group or --proven.")
    which = () if proven and not group else which_of(card_ids, group)
    async with Fleet.open() as fleet:
        if not (cards := await (fleet.approve_proven(group) if proven else fleet.approve(which))):
            say("No card that awaits approval is proven with no finding.")
            return
        for card in cards:
            say(f"Approved {_what_was_decided(card)}")
        await name_the_rest(fleet, which, cards)
        if all(card.is_stacked for card in cards):
            say("Next: fleet deliver")
        else:
            say_how_to_run(fleet)


async def _approve_alike(name: str) -> None:
    async with Fleet.open() as fleet:
        cards = await fleet.approve_alike(name)
        say(f"Approved {count(len(cards), 'card')} like the pilot.")
        show_group(group := (await fleet.groups())[name.lower()], with_steps=True)
        if group.alike:
            say(f"Left out, since you have edited them: {listed([v.id for v in group.alike])}")
        if any(not card.is_stacked for card in cards):
            say_how_to_run(fleet)
        elif cards:
            say("Next: fleet deliver")


async def reject(
    card_ids: CardIds = None,
    group: GroupName = None,
    message: Annotated[
        str,
        typer.Option(
            "--message", "-m", metavar="TEXT", help="The reason, which the agent is told."
        ),
    ] = "",
    decide: Decide = False,
    yes: Yes = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Send work back to its agent, or reject a draft or a request."""
    which = which_of(card_ids, group)
    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        cards = await fleet.look_up(which, Action.REJECT)
        if any(card.is_stacked for card in cards) and not decide:
            await warn_of_effects(fleet, which, Action.REJECT, ask=not yes)
        async with also_deciding(fleet, message, cards, decides=decide, ask=not yes):
            for card in (cards := await fleet.reject_all(which, message, rebuild=not decide)):
                say(f"Rejected {_what_was_decided(card)}")
        if not decide:
            await name_the_rest(fleet, which, cards)
        if any(card.state is not State.DRAFT for card in cards):
            say_how_to_run(fleet)


async def answer(card_id: CardId, text: Text, decide: Decide = False, yes: Yes = False) -> None:
    """Answer an agent's question."""
    async with Fleet.open() as fleet, reporting(fleet, complain) if decide else nullcontext():
        cards = await fleet.look_up([card_id], Action.ANSWER)
        async with also_deciding(fleet, text, cards, decides=decide, ask=not yes):
            say(f"Answered {_what_was_decided(await fleet.answer(card_id, text))}")
        say_how_to_run(fleet)


async def say_to_agent(
    words: Annotated[list[str], id_argument("[ID] TEXT")], group: GroupName = None
) -> None:
    """Send a message to a card's agent, or to those of a group."""
    *card_ids, text = words
    if len(card_ids) != (0 if group else 1):
        raise InvalidInput(
            "Say who is to hear what.",
            'Use `fleet say ID "TEXT"` or `fleet say --group NAME "TEXT"`.',
        )
    which = which_of(card_ids, group)
    async with Fleet.open() as fleet:
        cards = await fleet.say_to_all(which, text)
        for is_running, when in (True, "with its next tool result"), (False, "when it next runs"):
            if ids := [card.id for card in cards if (card.state is State.RUNNING) == is_running]:
                who = f"{'Each' if ids[1:] else 'The'} agent of {listed(ids)}"
                say(f"{who} will get the message {when}.")
        await name_the_rest(fleet, which, cards)


def _what_was_decided(card: Card) -> str:
    if card.need:
        kind = "question" if card.need is Need.ANSWER else "request"
        return f"the {kind} of {card.id}: {card.reason}"
    return f"the {'draft' if card.state is State.DRAFT else 'work of'} {card.id}: {card.spec.title}"


def say_how_to_run(fleet: Fleet) -> None:
    from fleet.api.background import is_running  # slow to load

    if not is_running(fleet):
        say("Next: fleet run")
