"""`fleet deliver`, `fleet pr` and `fleet sync`."""

from collections.abc import Sequence

from board.actions import Action
from board.cards import State
from board.errors import Refused
from board.groups import members
from fleet.api.bases import pin_base
from fleet.api.choosing import Group, choose
from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.delivery import to_base
from fleet.delivery.preparing import note_what_is_left
from fleet.delivery.pull_requests import joint
from fleet.delivery.pull_requests import sync as syncing
from fleet.delivery.pull_requests.session import Synced
from fleet.delivery.result import Delivery
from fleet.delivery.unfinished import push_unfinished
from fleet.git.remote import Remote

__all__ = ["Delivery", "Synced", "deliver", "pull_request", "sync"]


async def deliver(fleet: OpenBoard, config: Config, which: Sequence[str] | Group = ()) -> Delivery:
    if isinstance(which, Group):
        which = [card.id for card in await choose(fleet.store, which, Action.DELIVER)]
    ids = await fleet.store.exact_ids(which)
    async with fleet.stacks(config, beside_a_run=True) as parts:
        return await to_base.deliver(parts, ids)


async def pull_request(
    fleet: OpenBoard, which: Sequence[str] | Group, *, unfinished: bool
) -> Delivery:
    cards = await choose(fleet.store, which, Action.DELIVER)
    group = which.name.lower() if isinstance(which, Group) else None
    async with fleet.stacks() as parts:
        await Remote.of(parts.base)  # raises if there is none
        # These go first, so that they are safe even if the rest is refused.
        delivery = Delivery(notes=await push_unfinished(parts) if unfinished else [])
        try:
            await joint.offer_stacks(parts, delivery, cards, group)
        except Refused as refusal:
            raise Refused("\n".join([*delivery.notes, refusal.cause]), refusal.fix) from refusal
        await note_what_is_left(parts, delivery, None)
        return delivery


async def _finished(fleet: OpenBoard, group: Group) -> list[str]:
    """A card needs no approval for a request of its own, since it can be reviewed there."""
    cards = members(await fleet.store.cards(), group.name)
    if ids := [card.id for card in cards if card.is_stacked or card.state is State.MERGING]:
        return ids
    raise Refused(f"No card of the group {group.name!r} is on a stack.", "Run `fleet run` first.")


async def sync(
    fleet: OpenBoard, offering: Sequence[str] | Group | None = None, *, unfinished: bool = False
) -> Synced:
    if isinstance(offering, Group):
        offering = await _finished(fleet, offering)
    async with fleet.store.write() as tx:
        await pin_base(fleet.project, tx)
    async with fleet.stacks(beside_a_run=not unfinished) as parts:
        notes = await push_unfinished(parts) if unfinished else []
        synced = await syncing.sync(parts, offering)
    synced.lines[:0] = notes
    return synced
