"""Draw the README's pictures from the real board and page, in the middle of the replayed demo.

.venv/bin/python scripts/picture.py
"""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from board.concurrency import in_background
from fleet.demo import Demo
from fleet.tui.app import BoardApp
from fleet.web.server import serve

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.browser import chromium

DOCS = Path(__file__).parents[1] / "docs"
SIZE = {"width": 1180, "height": 700}


async def draw_board() -> None:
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
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    (DOCS / "board.svg").write_text(svg, "utf-8")


async def draw_page() -> None:
    async with Demo.create() as demo, chromium() as browser:
        for card_id in ("schedule", "explain"):
            await demo.fleet.edit(card_id, review=True)
        await demo.run(lambda _: None)
        address = asyncio.get_running_loop().create_future()
        async with in_background(serve([demo.fleet], "127.0.0.1", 0, (), address.set_result)):
            page = await browser.new_page(viewport=SIZE)
            await page.goto(await address)
            await page.get_by_text("Took", exact=True).wait_for()
            lowest = await page.locator("aside.notes").bounding_box()
            height = lowest["y"] + lowest["height"] + 24
            whole = {"x": 0, "y": 0, "width": SIZE["width"], "height": height}
            await page.screenshot(path=DOCS / "inbox.png", clip=whole)
            await page.get_by_role("link", name="Review in turn").click()
            await page.get_by_role("button", name="Comment on line 9", exact=True).click()
            await page.keyboard.type("Say in a docstring whether `after` itself can fire.")
            await page.keyboard.press("Control+Enter")
            await page.get_by_text("1 comment not sent yet").wait_for()
            await page.locator("article.comment").wait_for()
            await page.screenshot(path=DOCS / "web.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(FLEET_HOME=home, FLEET_BASE_URL="")
        asyncio.run(draw_board())
        asyncio.run(draw_page())
