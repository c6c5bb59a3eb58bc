"""A command for each action on a card. One with no options is made from its description."""

from board.actions import Action
from fleet.api import Fleet, performing
from fleet.api.retracting import reporting
from fleet.cli import add, approve, deliver, undo
from fleet.cli.command import Command
from fleet.cli.options import CardId, NoSandbox, Text
from fleet.cli.output import complain, say
from fleet.views.actions import FOR_ANY_CARD
from fleet.views.stages import Stage


async def remove(card_id: CardId, yes: undo.Yes = False, no_sandbox: NoSandbox = False) -> None:
    """Take a card off the board. Its work stays in git."""
    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        if await fleet.remove_schedule(card_id):
            say(f"{card_id} no longer recurs. The cards that it has added stay.")
            return
        await fleet.check_removable([card_id])
        if (await fleet.card(card_id)).card.is_stacked:
            await undo.warn_of_effects(fleet, card_id, ask=not yes)
        card = await fleet.remove(card_id)
        kept = f" Its work stays under refs/fleet/archive/cards/{card.id}/."
        say(f"Removed {card.id}.{kept if card.branch.started else ''}")


def _described(action: Action) -> Command:
    async def plain(card_id: CardId) -> None:
        await _perform(action, card_id)

    async def with_text(card_id: CardId, text: Text) -> None:
        await _perform(action, card_id, text)

    row = FOR_ANY_CARD[action]
    command: Command = with_text if row.field else plain
    command.__doc__ = f"{row.help}."
    return command


async def _perform(action: Action, card_id: str, text: str = "") -> None:
    async with Fleet.open() as fleet:
        result = await performing.on_card(fleet, await fleet.card(card_id), action, text)
        say(str(result))
        if result.title:
            return
        view = await fleet.card(card_id)
        if view.stage in (Stage.READY, Stage.WAITING, Stage.TO_MERGE):
            approve.say_how_to_run(fleet)
        elif view.next_step:
            say(f"Next: {view.next_step}")


_WRITTEN_OUT: dict[Action, Command] = {
    Action.APPROVE: approve.approve,
    Action.REJECT: approve.reject,
    Action.ANSWER: approve.answer,
    Action.SAY: approve.say_to_agent,
    Action.EDIT: add.edit,
    Action.REMOVE: remove,
    Action.UNDO: undo.undo,
    Action.DELIVER: deliver.deliver,
}
COMMANDS = {
    "rm" if action is Action.REMOVE else action.value: _WRITTEN_OUT.get(action)
    or _described(action)
    for action in Action
}
