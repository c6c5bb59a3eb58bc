"""`fleet web` in a real Chromium: how soon a diff of 5,000 lines is on the screen.

    python benchmarks/web_diff.py

The code is fleet's own, and the model is scripted. Each time is in a new browser profile, from the
click in the inbox until a frame has been painted with every line of the diff in the page.
"""

import asyncio
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.async_api import Browser
from scratch import FLEET, repository

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
from tests.support.browser import chromium  # noqa: E402
from tests.support.scripted_server import ScriptedServer, bash, finish  # noqa: E402

OPENINGS, TARGET_MS, FILES = 10, 1000, 10
# By card, how many lines of each file it changes. Each is a removed and an added line.
CHANGED = {"small": 2, "large": 250}
_PAINTED = """async ([selector, count]) => {
  const frame = () => new Promise(requestAnimationFrame);
  while (document.querySelectorAll(selector).length < count) await frame();
  await frame();
  return Date.now();
}"""


async def opening(browser: Browser, address: str, card: str) -> tuple[float, float]:
    """Milliseconds until the lines show, and until their colours do."""
    async with await browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        await page.goto(address)
        link = page.get_by_role("link", name=card, exact=True)
        await link.wait_for()
        began = time.time() * 1000
        await link.dispatch_event("click")
        changed = ".lines code:not([data-sign=' '])", 2 * FILES * CHANGED[card]
        shown = await page.evaluate(_PAINTED, changed)
        return shown - began, await page.evaluate(_PAINTED, (".lines code span", 1)) - began


async def measure(address: str) -> dict[str, list[tuple[float, float]]]:
    async with chromium() as browser:
        times = {card: list[tuple[float, float]]() for card in CHANGED}
        for card in [*CHANGED] * OPENINGS:  # in turns, so that both meet the same load
            times[card].append(await opening(browser, address, card))
        return times


def main() -> int:
    code = "".join(path.read_text("utf-8") for path in sorted(ROOT.glob("board/*.py")))
    lines, size = code.splitlines(keepends=True), CHANGED["large"]
    files = {f"part{n}.py": "".join(lines[n * size : (n + 1) * size]) for n in range(FILES)}
    model = ScriptedServer()
    with repository(files) as project:
        env = project.env | {"FLEET_BASE_URL": model.url}
        for card, count in CHANGED.items():
            model.scripts[card] = [bash(f"sed -i '1,{count}s/$/  # changed/' part*.py"), finish()]
            project.fleet("add", card, "--review")
        subprocess.run([*FLEET, "run"], cwd=project.root, env=env, capture_output=True, check=False)
        model.stop()
        command, pipe = [*FLEET, "web", "--port", "0"], subprocess.PIPE
        with subprocess.Popen(command, cwd=project.root, env=env, stdout=pipe, text=True) as server:
            try:
                assert server.stdout
                times = asyncio.run(measure(server.stdout.readline().strip()))
            finally:
                server.terminate()
    medians = {}
    for card, found in times.items():
        shown, coloured = zip(*found, strict=True)
        medians[card] = statistics.median(shown)
        print(
            f"{2 * FILES * CHANGED[card]:,} lines: median {medians[card]:.0f} ms, "
            f"worst {max(shown):.0f}; with colours {statistics.median(coloured):.0f}"
        )
    ratio = medians["large"] / medians["small"]
    print(f"Large is {ratio:.1f} times small  (target: under {TARGET_MS} ms)")
    return 0 if medians["large"] < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
