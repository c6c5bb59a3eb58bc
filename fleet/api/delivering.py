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
from fleet.runner import lock
from fleet.runner.components import Components

__all__ = ["Delivery", "Synced", "deliver", "pull_request", "push_unfinished", "sync"]


async def deliver(fleet: OpenBoard, config: Config, ids: Sequence[str] = ()) -> Delivery:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await to_base.deliver(parts, ids)


async def pull_request(fleet: OpenBoard, config: Config, *, unfinished: bool = False) -> Delivery:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await whole_stack.pull_request(parts, unfinished=unfinished)


async def sync(fleet: OpenBoard, config: Config, offering: Sequence[str] | None = None) -> Synced:
    async with fleet.store.write() as tx:
        await pin_base(fleet.project, tx)
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await syncing.sync(parts, offering)


async def push_unfinished(fleet: OpenBoard, config: Config) -> list[str]:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        with lock.exclusive(fleet.project):
            await parts.recover()
            return await whole_stack.push_unfinished(parts)
