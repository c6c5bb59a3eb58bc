"""The demo's runner, as the board starts it: slowed down, so that there is something to watch."""

from fleet.api import Fleet
from fleet.cli.command import as_command
from fleet.demo import Demo

SECONDS_A_REPLY = 1.5


async def run() -> None:
    async with Fleet.open() as fleet:
        demo = Demo.on(fleet, SECONDS_A_REPLY)
        await demo.run(lambda _: None)


if __name__ == "__main__":
    as_command(run)()
