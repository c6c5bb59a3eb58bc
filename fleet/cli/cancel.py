"""`fleet cancel`, `retry` and `rm`."""

from fleet.api import Fleet
from fleet.cli.options import CardId, NoSandbox
from fleet.cli.output import say
from fleet.cli.undo import Yes, warn_of_effects


async def remove(card_id: CardId, yes: Yes = False, no_sandbox: NoSandbox = False) -> None:
    """Take a card off the board. Its work stays in git."""
    async with Fleet.open(sandbox=not no_sandbox) as fleet:
        if await fleet.remove_schedule(card_id):
            say(f"{card_id} no longer recurs. The cards that it has added stay.")
            return
        await fleet.check_removable(card_id)
        if (await fleet.card(card_id)).card.is_stacked:
            await warn_of_effects(fleet, card_id, ask=not yes)
        card = await fleet.remove(card_id)
    kept = (
        f" Its work stays under refs/fleet/archive/cards/{card.id}/." if card.branch.started else ""
    )
    say(f"Removed {card.id}.{kept}")


async def retry(card_id: CardId) -> None:
    """Queue a failed or cancelled card again."""
    async with Fleet.open() as fleet:
        say(f"Queued {(await fleet.retry(card_id)).id} again. Next: fleet run")


async def cancel(card_id: CardId) -> None:
    """Stop a card, and keep its work."""
    async with Fleet.open() as fleet:
        card = await fleet.cancel(card_id)
    say(f"Cancelled {card.id}. `fleet retry {card.id}` queues it again.")
