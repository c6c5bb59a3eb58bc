"""`fleet deliver`, `fleet pr` and `fleet sync`."""

from collections.abc import Sequence

from fleet.api.bases import pin_base
from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.delivery import pull_request as whole_stack
from fleet.delivery import to_base
from fleet.delivery.pull_requests import sync as syncing
from fleet.delivery.pull_requests.session import Synced
from fleet.delivery.result import Delivery

__all__ = ["Delivery", "Synced", "deliver", "pull_request", "sync"]


async def deliver(fleet: OpenBoard, config: Config, ids: Sequence[str] = ()) -> Delivery:
    ids = [(await fleet.store.card(each)).id for each in ids]
    since = await fleet.store.last_event_id()
    async with fleet.stacks(config, beside_a_run=True) as parts:
        return await to_base.deliver(parts, ids, since)


async def pull_request(fleet: OpenBoard, *, unfinished: bool) -> Delivery:
    since = await fleet.store.last_event_id()
    async with fleet.stacks() as parts:
        return await whole_stack.pull_request(parts, since, unfinished=unfinished)


async def sync(
    fleet: OpenBoard, offering: Sequence[str] | None = None, *, unfinished: bool = False
) -> Synced:
    async with fleet.store.write() as tx:
        await pin_base(fleet.project, tx)
    async with fleet.stacks(beside_a_run=not unfinished) as parts:
        notes = await whole_stack.push_unfinished(parts) if unfinished else []
        synced = await syncing.sync(parts, offering)
    synced.lines[:0] = notes
    return synced
