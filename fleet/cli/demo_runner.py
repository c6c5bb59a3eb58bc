"""The runner that the demo's board starts. It is slowed down so that a person can watch."""

from fleet.api import Fleet
from fleet.cli.command import as_command
from fleet.demo import Demo

SECONDS_PER_REPLY = 1.5


async def run() -> None:
    async with Fleet.open() as fleet:
        demo = Demo.on(fleet, SECONDS_PER_REPLY)
        await demo.run(lambda _: None)


if __name__ == "__main__":
    as_command(run)()
