"""Forms and dialogs in a real Chromium: nothing that is typed or attached is lost."""

import asyncio
import base64
import io
import json

import pytest
from PIL import Image
from playwright.async_api import expect

from tests.views import full_card
from tests.web.using import card, confirm, fleet, go, is_told, press, row, sees

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser

PASTE = """(field, data) => {
  const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
  field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


async def paste_image(page, colour):
    Image.new("RGB", (8, 8), colour).save(image := io.BytesIO(), "PNG")
    await page.locator("[name=body]").evaluate(PASTE, base64.b64encode(image.getvalue()).decode())


async def test_the_form_sets_every_field(project, serve, visit):
    await full_card.prepare(project)
    page = await visit(serve())
    await go(page, "add")
    await page.get_by_text("More", exact=True).click()
    for name, typed in full_card.TYPED.items():
        box = page.locator(f"form [name={name}]").first
        if name == "attachments":
            await box.set_input_files(project.root / typed)
        else:
            await (box.check() if typed is True else box.fill(typed))
    await press(page, "Save")
    await is_told(page, "Added full.", "It starts once you approve it.")
    await full_card.assert_saved(project)


async def test_a_card_keeps_its_images_and_is_added_once(project, serve, visit):
    page = await visit(serve())
    await sees(page, "This board is empty")
    await page.keyboard.press("a")
    await page.locator("[name=title]").fill("Draw it")
    await paste_image(page, "red")
    await sees(page, "Remove shot.png")
    await page.locator("[name=after]").fill("absent")
    await press(page, "Save")
    await expect(page.locator("form [role=alert]")).to_contain_text("absent")
    await fleet(project, "gc")
    await page.reload()
    await page.locator("[name=after]").fill("")

    may_upload = asyncio.Event()

    async def slowly(route):
        await may_upload.wait()
        await route.continue_()

    async def losing_the_reply(route):
        await route.fetch()
        await route.abort()

    await page.route("**/attachments?*", slowly)
    await page.route("**/api/b/*/add", losing_the_reply, times=1)
    await paste_image(page, "blue")
    await press(page, "Save")
    await sees(page, "Uploading 1 file")
    may_upload.set()
    await sees(page, "The server did not answer")
    page = await page.context.new_page()  # as after a restart, whose address opens a new tab
    await page.goto(page.context.pages[0].url)
    await press(page, "Save")
    await is_told(page, "Added draw-it.")
    (added,) = json.loads(await fleet(project, "list", "--json"))
    assert len(added["attachments"]) == 2

    await go(page, f"files/{added['attachments'][0]['path']}")
    await expect(page.locator("main img")).to_have_js_property("naturalWidth", 8)


async def test_an_edit_keeps_long_checks_and_shows_a_change_from_elsewhere(project, serve, visit):
    check = "if true\nthen true\nfi"
    await fleet(project, "add", "one", "--verify", check)
    page = await visit(serve())
    other = await visit(serve())
    for each, title in ((page, "Mine"), (other, "Theirs")):
        await go(each, "cards/one/edit")
        await each.locator("[name=title]").fill(title)
    await page.get_by_label("Verify 2").fill("true")
    await other.locator("[name=body]").fill("Their body")
    await press(other, "Save")
    await sees(page, "changed elsewhere while you were editing")
    await press(page, "Save")
    await expect(page.locator("form [role=alert]")).to_contain_text("Title changed elsewhere")
    await press(page, "Keep mine")
    await press(page, "Save")
    await is_told(page, "Saved one.")
    saved = await card(project, "one")
    assert (saved["title"], saved["body"], saved["verify"]) == (
        "Mine",
        "Their body",
        [check, "true"],
    )


async def test_text_that_is_too_long_to_store_is_refused_and_stays(project, serve, visit):
    page = await visit(serve())
    await go(page, "add")
    await page.locator("[name=title]").fill("Long")
    await page.locator("[name=body]").fill("short")
    await page.locator("[name=body]").evaluate(
        """box => {
          box.hidden = true;
          box.value = "x".repeat(6e6);
          box.dispatchEvent(new Event("input"));
        }"""
    )
    await press(page, "Save")
    await sees(page, "over the limit of 5 MB", "Unsaved")
    assert await fleet(project, "list", "--json") == "[]\n"


async def test_a_dialog_keeps_its_text_until_it_is_sent_or_discarded(
    busy, serve, visit, monkeypatch
):
    monkeypatch.setenv("FLEET_WEB_TOKEN", "a-token-that-outlives-a-restart")
    page = await visit(site := serve())
    await press(row(page, "Pick a colour"), "Answer")
    await page.locator("dialog textarea").fill("Blue")
    await press(page, "Discard")  # the question that it asks is dismissed
    await press(page, "Close")
    await page.reload()
    await sees(page, "1 unsaved")
    await press(row(page, "Pick a colour"), "Answer")
    await expect(page.locator("dialog textarea")).to_have_value("Blue")

    site.process.kill()
    await page.keyboard.press("Control+Enter")
    await sees(page, "Reconnecting", "The server did not answer")
    await fleet(busy, "edit", "later", "--draft")
    serve(port=site.origin.rpartition(":")[2])
    await sees(page, "Drafts2")
    await confirm(page)
    await expect(page.locator(".unsaved")).to_have_count(0)
    assert "Blue" in await fleet(busy, "log", "colour")
