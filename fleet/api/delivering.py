"""`fleet deliver` and `fleet pr`."""

from collections.abc import Sequence

from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.delivery import to_base
from fleet.delivery.pull_request import pull_request as push
from fleet.delivery.result import Delivery
from fleet.runner.components import Components

__all__ = ["Delivery", "deliver", "pull_request"]


async def deliver(fleet: OpenBoard, config: Config, ids: Sequence[str] = ()) -> Delivery:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await to_base.deliver(parts, ids)


async def pull_request(fleet: OpenBoard, config: Config, *, unfinished: bool = False) -> Delivery:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await push(parts, unfinished=unfinished)
