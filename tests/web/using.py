"""What a person does in the page, and beside it in a terminal."""

import asyncio
import json

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


async def fleet(project, *args, code=0):
    with project.started(*args) as process:
        said, _ = await asyncio.to_thread(process.communicate)
    assert process.returncode == code, said
    return said


async def add(project, card_id, steps, *options):
    project.server.scripts[card_id] = steps
    await fleet(project, "add", card_id, *options)


async def card(project, card_id):
    return json.loads(await fleet(project, "show", card_id, "--json"))


async def go(page, view):
    """With no view, to the inbox."""
    origin = "/".join(page.url.split("/")[:3])
    await page.goto(f"{origin}/b/my-project/{view}" if view else origin)


async def sees(page, *texts):
    for text in texts:
        await expect(page.locator("body")).to_contain_text(text)


async def is_told(page, *texts):
    for text in texts:
        await expect(page.locator(".messages")).to_contain_text(text)


def row(page, title):
    return page.locator("li.row").filter(has=page.get_by_role("link", name=title, exact=True))


async def press(within, label):
    await within.get_by_role("button", name=label, exact=True).last.click()


async def confirm(page, text=None):
    if text is not None:
        await page.locator("dialog textarea").fill(text)
    await page.locator("dialog button.primary").click()
    await expect(page.locator("dialog")).to_have_count(0)


async def assert_accessible(page):
    found = (await Axe().run(page)).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], node["html"]) for each in serious for node in each["nodes"]], page.url
