"""`fleet land` and `fleet pr`."""

from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.delivery import deliver
from fleet.delivery.deliver import Delivery
from fleet.runner.components import Components

__all__ = ["Delivery", "land", "pull_request"]


async def land(fleet: OpenBoard, config: Config) -> Delivery:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await deliver.land(parts)


async def pull_request(fleet: OpenBoard, config: Config, *, unfinished: bool = False) -> Delivery:
    async with Components.open(fleet.project, fleet.store, config) as parts:
        return await deliver.pull_request(parts, unfinished=unfinished)
