"""What holds on every screen, in a real Chromium. The model is scripted."""

import contextlib
import json
import sqlite3

import pytest
from playwright.async_api import expect

from fleet.api import Fleet
from fleet.views.actions import offered
from tests.support.browser import DESKTOP, PHONE
from tests.support.scripted_server import finish, text, write
from tests.web.using import MARKUP, add, assert_accessible, confirm, fleet, go, is_told, press, sees

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser


@pytest.mark.parametrize(
    "device", [DESKTOP, PHONE | {"color_scheme": "dark"}], ids=["desktop", "dark phone"]
)
async def test_each_screen_fits_is_accessible_and_keeps_text_as_text(busy, serve, visit, device):
    await fleet(busy, "add", "long" * 40, "--draft")
    await fleet(busy, "add", MARKUP + " {item}", "--each", "*", "--id", "odd", "--draft")
    await fleet(busy, "decide", MARKUP, "--from-now", "--yes")
    page = await visit(serve(), device)
    screens = {
        "": MARKUP,
        "board": MARKUP,
        "groups": MARKUP,
        "groups/odd": MARKUP,
        "decisions": MARKUP,
        "plan": "What should be achieved?",
        "add?group": "Pilots",
        "cards/idea/edit": "Keep it as a draft",
        "elsewhere": "nothing at this address",
    }
    for view, shown in screens.items():
        await go(page, view)
        await sees(page, shown)
        await expect(page.locator("main :is(img, b)")).to_have_count(0)
        width = await page.evaluate("document.documentElement.scrollWidth")
        assert width <= device["viewport"]["width"], view
        await assert_accessible(page)


async def test_every_open_action_of_a_card_has_its_key(busy, serve, visit):
    async with Fleet.open(busy.root) as board:
        cards = await board.cards()
    page = await visit(serve())
    for card_id, view in cards.items():
        await go(page, f"cards/{card_id}")
        for row in offered(view).values():
            keyed = page.locator(f"main [aria-keyshortcuts='{row.key}']")
            await expect(keyed.filter(has_text=row.label)).to_have_count(1)


async def test_back_returns_to_the_row_and_closes_a_dialog(busy, serve, visit):
    page = await visit(serve(), {"viewport": {"width": 1280, "height": 300}})
    await sees(page, "Cache hits")
    await page.keyboard.type("jjj")
    place = await page.evaluate("scrollY")
    await page.keyboard.press("Enter")
    await expect(page.locator("[aria-keyshortcuts=x]")).not_to_have_attribute(
        "aria-disabled", "true"
    )
    await page.keyboard.press("x")
    await expect(page.locator("dialog button")).to_have_text(["Close", "Cancel card"])
    await page.go_back()
    await expect(page.locator("dialog")).to_have_count(0)
    await expect(page.get_by_role("link", name="Mend the flaky test")).to_be_focused()
    assert await page.evaluate("scrollY") == place > 0


async def test_a_dialog_says_what_would_be_refused_and_an_answer_stays(busy, serve, visit):
    page = await visit(serve())

    async def start(key):
        keyed = page.locator(f"main [aria-keyshortcuts={key}]")
        await expect(keyed).not_to_have_attribute("aria-disabled", "true")
        await page.keyboard.press(key)

    await go(page, "cards/config")
    await start("d")
    await expect(page.locator("dialog")).to_contain_text("is needed by parse")
    await expect(page.locator("dialog")).to_contain_text("change their parents with “Edit”")
    await expect(page.locator("dialog button")).to_have_text(["Close"])

    busy.server.scripts["Pick a colour"] = [text("Because **both** fit.")]
    await go(page, "cards/colour")
    await start("i")
    await confirm(page, "Why do you ask?")
    await page.reload()
    await is_told(page, "colour answers: Why do you ask?", "Because both fit.")
    other = await visit(serve())
    await go(other, "cards/colour")
    await sees(other, "Why do you ask? · just now", "Because both fit.")


async def test_only_a_failing_base_offers_to_run_on_it(project, serve, visit):
    await add(project, "one", [write("one.txt"), finish()])
    project.put({"fleet.toml": "--allow-failing-base"})
    page = await visit(serve())
    await press(page, "Run")
    await expect(page.get_by_role("alert").first).to_contain_text("fleet.toml")
    await expect(page.get_by_role("button", name="Run on a failing base")).to_have_count(0)
    project.put({"fleet.toml": "verify = 'test -f one.txt'"})
    await press(page, "Run")
    await sees(page, "Stopped by an error")
    await press(page, "Run on a failing base")
    await sees(page, "1 card can go")


async def test_a_board_that_cannot_be_read_says_why(project, serve, visit):
    await fleet(project, "add", "one")
    with contextlib.closing(sqlite3.connect(project.root / ".git/fleet/board.db")) as db, db:
        db.execute("UPDATE cards SET spec = json_set(spec, '$.novelty', 1)")
    await sees(await visit(serve()), "saved by a newer fleet")


async def test_the_token_stays_with_its_origin_and_a_link_waits_for_it(project, serve, visit):
    site, other = serve(), serve()
    page = await visit(site)
    assert site.token not in page.url
    tab = await page.context.new_page()
    await tab.goto(f"{site.origin}/b/my-project/plan?token=wrong")
    await sees(tab, "What should be achieved?")

    sent = []
    tab.on("request", sent.append)
    await tab.goto(f"{other.origin}/b/my-project/decisions")  # the same host, on another port
    await sees(tab, "This page needs its token")
    headers = [await each.all_headers() for each in sent if each.url.startswith(other.origin)]
    assert headers and site.token not in json.dumps(headers)
    assert not await page.context.cookies()
    await tab.goto(other.login)
    await expect(tab.locator("h1")).to_have_text("Decisions")
