"""A card's page and its actions, in a real Chromium. The model is scripted."""

import json
import threading

import pytest
from playwright.async_api import expect

from tests.support.scripted_server import Step, bash, finish, write
from tests.web.using import (
    MARKUP,
    add,
    assert_accessible,
    card,
    confirm,
    fleet,
    go,
    is_told,
    press,
    sees,
)

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser


async def stage_is(page, stage):
    await expect(page.locator(".card-head .badge")).to_have_text(stage)


async def test_a_held_key_approves_one_card_and_a_skipped_one_stays_away(project, serve, visit):
    names = ("one", "two", "three")
    for name in names:
        await add(project, name, [write(f"{name}.txt"), finish()], "--review")
    await fleet(project, "run", code=3)
    page = await visit(serve())
    await page.get_by_role("link", name="Review in turn").click()
    await sees(page, "one.txt", "2 more cards to review")
    await page.keyboard.press("n")
    await expect(page.locator(".fold")).to_have_text("two.txt")
    await expect(page.get_by_role("button", name="Approve and next")).to_be_enabled()
    await page.keyboard.down("y")
    await is_told(page, "Approved two")
    await expect(page.get_by_role("button", name="Approve", exact=True)).to_be_enabled()
    await page.keyboard.down("y")
    await page.keyboard.up("y")
    await page.keyboard.press("2")
    await page.get_by_role("link", name="Read the changes").click()
    assert (await card(project, "three"))["status"] == "review"
    await press(page, "Approve")
    await expect(page.locator("main.view-inbox")).to_be_visible()
    found = [(await card(project, name))["status"] for name in names]
    assert found == ["review", "merging", "merging"]


async def test_a_card_is_sent_back_and_then_shows_what_changed(busy, serve, visit):
    page = await visit(serve())
    await go(page, "cards/parse")
    await page.locator("[id='file-parse.py'] .number").first.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        await page.keyboard.press(key)
    await page.keyboard.type("Strip the name.")
    await press(page, "Save")
    await sees(page, "1 comment not sent yet")
    await press(page, "Approve")
    await expect(page.locator("dialog")).to_contain_text("This does not send your 1 comment")
    await page.keyboard.press("Escape")
    await press(page, "Send back")
    await confirm(page, "")
    await is_told(page, "Sent parse back", "Run now")
    await fleet(busy, "run", "parse", code=3)
    told = json.dumps(busy.server.requests_of("Parse the new header")[-1]["messages"])
    assert told.count("parse.py:3") == told.count("Strip the name.") == 1

    await go(page, "cards/parse")
    await page.get_by_role("link", name="Changes since your review").click()
    await expect(page.locator(".lines code.added")).to_have_text(["# mended"])
    await page.keyboard.press("2")
    await expect(page.locator(".reply strong")).to_have_text("split")
    await expect(page.locator(".entry:not(:has(time))")).to_have_count(0)
    await assert_accessible(page)


async def test_answer_refuse_retry_and_undo(busy, serve, visit):
    page = await visit(serve())
    await go(page, "cards/flaky/checks")
    await sees(page, "2 failed")
    await press(page, "Retry")
    await stage_is(page, "ready")
    await expect(page.locator(".standing button")).to_have_text("Run now")
    for card_id, label, text in (("colour", "Answer", "Blue"), ("fetch", "Refuse", "Use ours")):
        await go(page, f"cards/{card_id}")
        await press(page, label)
        await confirm(page, text)
        await stage_is(page, "ready")
        await expect(page.locator(".person")).to_contain_text(text)
    await go(page, "cards/config")
    await page.get_by_text("More", exact=True).click()
    await press(page, "Undo")
    await confirm(page)
    await stage_is(page, "cancelled")


async def test_a_running_card_streams_and_can_be_steered(project, serve, visit, marker):
    stall = threading.Event()
    command = f"echo step $((1 + 1)); sleep {marker}"
    steps = [Step(bash(command).calls, text=f"Thinking of {MARKUP}", stall=stall)]
    await add(project, "slow", steps)
    page = await visit(serve())
    await go(page, "cards/slow")
    await press(page, "Run now")
    await expect(page.locator(".live pre")).to_contain_text(f"Thinking of {MARKUP}")
    stall.set()
    await expect(page.locator(".live pre")).to_have_text("step 2")
    await press(page, "Steer")
    await confirm(page, "Be quick")
    await expect(page.locator(".person")).to_contain_text("Be quick")
    await press(page, "Stop")
    await confirm(page)
    await stage_is(page, "ready")
