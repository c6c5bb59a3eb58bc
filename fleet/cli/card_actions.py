"""A command for each action on a card. One with no options is made from its description."""

from board.actions import Action
from fleet.api import Fleet, performing
from fleet.api.choosing import which_of
from fleet.api.retracting import reporting
from fleet.cli import add, approve, deliver, undo
from fleet.cli.command import Command
from fleet.cli.many import Yes, name_the_rest, warn_of_effects
from fleet.cli.options import CardId, CardIds, GroupName, NoSandbox, Text
from fleet.cli.output import complain, say
from fleet.views.actions import FOR_ANY_CARD
from fleet.views.stages import Stage


async def remove(
    card_ids: CardIds = None,
    group: GroupName = None,
    yes: Yes = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Take cards off the board. Their work stays in git."""
    which = which_of(card_ids, group)
    async with Fleet.open(sandbox=not no_sandbox) as fleet, reporting(fleet, complain):
        schedules = {each.id.lower() for each in await fleet.schedules()}
        if recurring := [each for each in card_ids or () if each.lower() in schedules]:
            which = [each for each in card_ids or () if each not in recurring]
        await fleet.check_removable(which)
        if any(card.is_stacked for card in await fleet.look_up(which, Action.REMOVE)):
            await warn_of_effects(fleet, which, Action.REMOVE, ask=not yes)
        for card in await fleet.remove_all(which):
            kept = f" Its work stays under refs/fleet/archive/cards/{card.id}/."
            say(f"Removed {card.id}.{kept if card.branch.started else ''}")
        for each in recurring:
            await fleet.remove_schedule(each)
            say(f"{each} no longer recurs. The cards that it has added stay.")


async def retry(card_ids: CardIds = None, group: GroupName = None) -> None:
    """Queue failed or cancelled cards again."""
    which = which_of(card_ids, group)
    async with Fleet.open() as fleet:
        say(performing.done_to(cards := await fleet.retry_all(which), Action.RETRY))
        await name_the_rest(fleet, which, cards)
        approve.say_how_to_run(fleet)


async def cancel(card_ids: CardIds = None, group: GroupName = None) -> None:
    """Cancel cards, and keep their work."""
    which = which_of(card_ids, group)
    async with Fleet.open() as fleet, reporting(fleet, say):
        say(performing.done_to(cards := await fleet.cancel_all(which), Action.CANCEL))
        await name_the_rest(fleet, which, cards)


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
    Action.RETRY: retry,
    Action.CANCEL: cancel,
    Action.REMOVE: remove,
    Action.UNDO: undo.undo,
    Action.DELIVER: deliver.deliver,
}
COMMANDS = {
    "rm" if action is Action.REMOVE else action.value: _WRITTEN_OUT.get(action)
    or _described(action)
    for action in Action
}
