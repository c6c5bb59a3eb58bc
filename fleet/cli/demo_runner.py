"""The demo's runner, as the board starts it: slowed down, so that there is something to watch."""

from fleet.api import Fleet, running
from fleet.cli.command import as_command
from fleet.demo import Demo
from fleet.runner.run import RunOptions

SECONDS_A_REPLY = 1.5


async def run() -> None:
    async with Fleet.open() as fleet:
        demo = Demo.on(fleet, SECONDS_A_REPLY)
        await running.run(
            fleet, demo.config, lambda _: None, RunOptions(replay_model=demo.replay_model)
        )


if __name__ == "__main__":
    as_command(run)()
