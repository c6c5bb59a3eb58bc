"""Draw the README's picture from the real board, in the middle of the replayed demo.

.venv/bin/python scripts/picture.py
"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from fleet.demo import Demo
from fleet.tui.app import BoardApp

PICTURE = Path(__file__).parents[1] / "docs/board.svg"


async def main() -> None:
    async with Demo.create() as demo:
        app = BoardApp(demo.fleet, runner=("fleet.cli.demo_runner",))
        async with app.run_test(size=(130, 24)) as pilot:
            await pilot.pause()
            await pilot.press("r")
            while not all(card in app.state.steps for card in ("schedule", "explain")):
                await pilot.pause()
            await pilot.pause(2)
            await pilot.press("h")
            svg = app.export_screenshot(title="fleet")
        await demo.fleet.stop()
    # The fonts would be fetched from a third party. Any monospace font will do.
    PICTURE.write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL), "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(FLEET_HOME=home, FLEET_BASE_URL="")
        asyncio.run(main())
