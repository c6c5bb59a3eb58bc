"""`fleet web` in a real Chromium: how soon the first view shows, and how soon a change does.

    python benchmarks/web.py

The board and the scripted agents are those of responsiveness.py. Each first view is in a new
browser profile. A change is an edit by another process, timed from before it is written.
"""

import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.async_api import Browser, Page
from responsiveness import AGENTS, agents_at_work, full_board
from scratch import FLEET

from fleet.api import Fleet

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.browser import DESKTOP, chromium

VIEWS, CHANGES = 20, 100
TARGETS_MS = {"First view": 1000, "A change": 300}
_SHOWN = "text => document.body?.textContent.includes(text) && Date.now()"


async def shown_at(page: Page, text: str) -> float:
    """It is checked at each frame, in the page."""
    return float(await (await page.wait_for_function(_SHOWN, arg=text)).json_value())


async def first_view(browser: Browser, address: str) -> float:
    async with await browser.new_page(**DESKTOP) as page:
        began = time.time() * 1000
        await page.goto(address, wait_until="commit")
        return await shown_at(page, "Nothing waits for you") - began


async def change(fleet: Fleet, page: Page) -> float:
    await asyncio.sleep(random.uniform(0.05, 0.3))
    began = time.time() * 1000
    await fleet.edit("c0", title=f"Changed at {began}")
    return await shown_at(page, f"Changed at {began}") - began


async def measure(fleet: Fleet, browser: Browser, address: str) -> dict[str, list[float]]:
    views = [await first_view(browser, address) for _ in range(VIEWS)]
    async with await browser.new_page(**DESKTOP) as page:
        await page.goto(address)
        await page.get_by_role("link", name="Board", exact=True).click()
        changes = [await change(fleet, page) for _ in range(CHANGES)]
    return dict(zip(TARGETS_MS, (sorted(views), sorted(changes)), strict=True))


async def main(folder: Path) -> int:
    command, met = [*FLEET, "web", "--port", "0"], True
    async with full_board(folder) as fleet, chromium() as browser:
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().strip()
                quiet = await measure(fleet, browser, address)
                async with agents_at_work(fleet):
                    busy = await measure(fleet, browser, address)
            finally:
                server.terminate()
    for what, target in TARGETS_MS.items():
        for load, times in (("no agents", quiet[what]), (f"{AGENTS} agents", busy[what])):
            p95 = times[len(times) * 95 // 100 - 1]
            spread = f"95% {p95:.0f}, worst {times[-1]:.0f}"
            print(f"{what}, {load}: median {statistics.median(times):.0f} ms, {spread}")
            met &= p95 < target
        ratio = statistics.median(busy[what]) / statistics.median(quiet[what])
        print(f"Busy is {ratio:.1f} times quiet  (target: 95% under {target} ms)")
    return 0 if met else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
