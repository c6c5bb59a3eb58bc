"""The page in a real Chromium. The model is scripted."""

import asyncio
import base64
import contextlib
import io
import json
import sqlite3
import threading

import pytest
from PIL import Image
from playwright.async_api import expect

from fleet.api import Fleet, review
from fleet.views.actions import BoardAction, offered, offered_on_board
from tests.support.browser import DESKTOP, PHONE
from tests.support.scripted_server import Step, bash, call, finish, write
from tests.views import full_card

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PASTE = """(field, data) => {
  const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
  field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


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
    await page.goto("/".join([*page.url.split("/")[:3], "b/my-project", view]))


async def sees(page, *texts):
    for text in texts:
        await expect(page.locator("body")).to_contain_text(text)


async def press(page, label):
    await page.locator("#page").get_by_role("button", name=label, exact=True).click()


async def confirm(page, text=None):
    if text is not None:
        await page.locator("dialog textarea").fill(text)
    await page.locator("dialog button.primary").click()
    await expect(page.locator("dialog")).to_have_count(0)


async def stage_is(page, stage):
    await expect(page.locator("main > .meta .badge")).to_have_text(stage)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
async def test_each_view_has_an_address_and_fits_the_screen(busy, serve, visit, device):
    await fleet(busy, "add", "long" * 40, "--after", "parse")
    page = await visit(serve(), device)
    groups = page.locator("section.column")
    await expect(groups.locator("h2")).to_have_text(["Needs you4", "Failed1", "Landed1"])
    await sees(page, "Red or blue?", "60% cache hits")
    views = {
        "board": "waits for parse",
        "graph": "Cut a release",
        "plots": "Prompt tokens from the cache",
        "plan": "What should be achieved?",
        "cards/parse": "as `List<int>` does",
        "cards/parse/diff": "Split a header",
        "cards/flaky/checks": "2 failed",
        "cards/idea/edit": "Edit idea",
        "cards/absent": "no such card",
        "elsewhere": "nothing at this address",
    }
    for view, text in views.items():
        await go(page, view)
        await sees(page, text)
        width = await page.evaluate("document.documentElement.scrollWidth")
        assert width <= device["viewport"]["width"], view


async def test_a_card_is_added_with_a_pasted_image_and_then_run(project, serve, visit):
    project.server.scripts["Draw it"] = [write("drawn.txt"), finish("Drawn.")]
    page = await visit(serve())
    await sees(page, "This board is empty")
    await page.keyboard.type("aDraw it")
    Image.new("RGB", (8, 8), "red").save(image := io.BytesIO(), "PNG")
    await page.locator("[name=body]").evaluate(PASTE, base64.b64encode(image.getvalue()).decode())
    await sees(page, "Remove shot.png")
    await page.locator("[name=after]").fill("absent")
    await press(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("absent")

    await page.reload()
    await expect(page.locator("[name=title]")).to_have_value("Draw it")
    await page.locator("[name=after]").fill("")
    await page.keyboard.press("Control+Enter")
    await stage_is(page, "ready")
    await page.keyboard.press("4")
    await expect(page.get_by_alt_text("shot.png")).to_have_js_property("naturalWidth", 8)
    async with page.expect_popup() as opened:
        await page.get_by_alt_text("shot.png").click()
    tab = await opened.value
    await tab.reload()
    await expect(tab.locator("main img")).to_have_js_property("naturalWidth", 8)
    await tab.close()

    await page.keyboard.type("or")
    await expect(page.locator("[data-name=Done]")).to_contain_text("Drawn.")
    await page.get_by_text("Deliver", exact=True).click()
    await press(page, "Deliver all the cards that may go")
    await confirm(page)
    assert "drawn.txt" in project.files("trunk/é")


async def test_the_form_sets_every_field(project, serve, visit):
    await full_card.prepare(project)
    page = await visit(serve())
    await go(page, "add")
    await page.get_by_text("More", exact=True).click()
    for name, typed in full_card.TYPED.items():
        box = page.locator(f"form [name={name}]")
        if name == "attachments":
            await box.set_input_files(project.root / typed)
            await sees(page, f"Remove {typed}")
        else:
            await (box.check() if typed is True else box.fill(typed))
    await press(page, "Save")
    await stage_is(page, "draft")
    await full_card.assert_saved(project)


async def test_every_open_action_has_a_button_with_its_key(busy, serve, visit):
    async with Fleet.open(busy.root) as board:
        cards = await board.cards()
    page = await visit(serve())
    rows = offered_on_board(cards, is_running=False)
    del rows[BoardAction.RUN_ON_FAILING_BASE]
    expected = {"board": rows} | {f"cards/{key}": offered(view) for key, view in cards.items()}
    for address, rows in expected.items():
        await go(page, address)
        for row in rows.values():
            keyed = page.locator(f"[aria-keyshortcuts='{row.key}']")
            await expect(
                keyed.filter(has_text=row.label).or_(keyed.get_by_text(row.help))
            ).to_have_count(1)


async def test_only_a_failing_base_offers_to_run_on_it(project, serve, visit):
    await add(project, "one", [write("one.txt"), finish()])
    project.put({"fleet.toml": "--allow-failing-base"})
    page = await visit(serve())
    await press(page, "Run")
    await expect(page.get_by_role("alert").first).to_contain_text("fleet.toml")
    await expect(page.get_by_role("button", name="Run on a failing base")).to_have_count(0)
    project.put({"fleet.toml": "verify = 'test -f one.txt'"})
    await press(page, "Run")
    await press(page, "Run on a failing base")
    await sees(page, "Landed1")


async def test_a_board_that_cannot_be_read_says_why(project, serve, visit):
    await fleet(project, "add", "one")
    with contextlib.closing(sqlite3.connect(project.root / ".git/fleet/board.db")) as db, db:
        db.execute("UPDATE cards SET spec = json_set(spec, '$.novelty', 1)")
    await sees(await visit(serve()), "saved by a newer fleet")


async def test_review_by_touch_with_comments_and_then_what_changed(busy, serve, visit):
    page = await visit(serve(), PHONE)
    await page.get_by_role("link", name="Review 1 card").tap()
    await expect(page.locator(".lines .k").first).to_have_text("def")
    async with Fleet.open(busy.root) as board:  # as from the terminal, behind the page's back
        other = review.Comment("parse.py", 1, False, "def parse(line):", "Rename it.")
        await review.save_comment(board, (await board.card("parse")).card, other)
    await page.get_by_role("button", name="Comment on line 3").tap()
    await confirm(page, "Strip the name.\nAnd test it.")
    await page.reload()
    await sees(page, "And test it.", "2 comments")
    await press(page, "Send back")
    await confirm(page, "")
    await fleet(busy, "run", "parse", code=3)
    told = json.dumps(busy.server.requests_of("Parse the new header")[-1]["messages"])
    assert told.count("parse.py:3") == told.count("Strip the name.\\nAnd test it.") == 1

    await page.get_by_role("link", name="Review 1 card").tap()
    await page.get_by_role("link", name="Changes since your review").tap()
    await expect(page.locator(".lines code.added")).to_have_text(["# mended"])


async def test_approving_goes_to_the_next_card_and_diffs_are_side_by_side(project, serve, visit):
    for name, path in (("one", "README.md"), ("two", "two.txt")):
        await add(project, name, [bash(f"echo {name} > {path}"), finish()], "--review")
    await fleet(project, "run", code=3)
    page = await visit(serve())
    await page.keyboard.press("v")
    old, new = [await page.locator(f"code.{kind}").bounding_box() for kind in ("removed", "added")]
    assert old["y"] == new["y"]
    assert old["x"] < new["x"]
    await page.keyboard.press("y")
    await sees(page, "two.txt")
    await page.keyboard.press("y")
    await sees(page, "Nothing waits for you")
    assert not any([(await card(project, name))["status"] == "review" for name in ("one", "two")])


async def test_a_diff_that_changed_behind_the_page_is_shown_and_not_approved(busy, serve, visit):
    page = await visit(serve())
    await go(page, "cards/parse/diff")
    await sees(page, "Split a header")
    async with Fleet.open(busy.root) as board:
        (await board.open_worktree("parse") / "unseen.txt").write_text("x\n")
    await page.keyboard.press("1")
    await press(page, "Approve")
    await sees(page, "has changed since you looked")
    await page.keyboard.press("2")
    await sees(page, "unseen.txt")
    await press(page, "Approve")
    await expect(page.locator("section.repository")).to_be_visible()
    assert (await card(busy, "parse"))["status"] == "merging"


async def test_answer_allow_edit_retry_and_undo(busy, serve, visit):
    page = await visit(serve())
    steps = [
        ("colour", "Answer", "Blue", "ready"),
        ("fetch", "Refuse", "Use the copy here", "ready"),
        ("config", "Undo", None, "cancelled"),
    ]
    for card_id, label, text, stage in steps:
        await go(page, f"cards/{card_id}")
        await press(page, label)
        if label == "Undo":
            await expect(page.locator("dialog")).to_contain_text("No other card is affected")
        await confirm(page, text)
        await stage_is(page, stage)
    assert "Blue" in await fleet(busy, "log", "colour")

    await go(page, "cards/flaky/edit")
    await page.locator("[name=verify]").fill("true")
    await fleet(busy, "edit", "flaky", "--title", "Renamed elsewhere")
    await press(page, "Save")
    await press(page, "Retry")
    await stage_is(page, "ready")
    edited = await card(busy, "flaky")
    assert (edited["title"], edited["verify"]) == ("Renamed elsewhere", ["true"])


async def test_a_running_card_streams_and_can_be_steered_and_stopped(project, serve, visit, marker):
    stall = threading.Event()
    command = f"echo step $((1 + 1)); sleep {marker}"
    steps = [Step(bash(command).calls, text=f"Thinking of {MARKUP}", stall=stall)]
    await add(project, "slow", steps)
    page = await visit(serve())
    await press(page, "Run")
    await page.get_by_role("link", name="slow").click()
    await expect(page.locator(".live pre")).to_contain_text(f"Thinking of {MARKUP}")
    stall.set()
    await expect(page.locator(".live pre")).to_have_text("step 2")
    await press(page, "Steer")
    await confirm(page, "Be quick")
    await expect(page.locator(".person")).to_contain_text("Be quick")
    await page.keyboard.type("os")
    await confirm(page)
    await expect(page.locator("[data-name=Ready]")).to_contain_text("slow")


async def test_markup_in_titles_diffs_and_replies_stays_text(project, serve, visit):
    project.server.scripts[MARKUP] = [write("<b>.html", MARKUP), finish(MARKUP)]
    await fleet(project, "add", MARKUP, "--id", "odd", "--body", MARKUP)
    await fleet(project, "run")
    await fleet(project, "add", "Next", "--after", "odd")
    page = await visit(serve())
    for view in ("board", "graph", "cards/odd", "cards/odd/diff", "cards/odd/about"):
        await go(page, view)
        await sees(page, MARKUP, "<b>.html" if view.endswith("diff") else "")
        await expect(page.locator("img, b")).to_have_count(0)


async def test_it_reconnects_and_keeps_what_was_typed(busy, serve, visit, monkeypatch):
    monkeypatch.setenv("FLEET_WEB_TOKEN", "a-token-that-outlives-a-restart")
    site = serve()
    page = await visit(site)
    await go(page, "cards/colour")
    await press(page, "Answer")
    await page.keyboard.type("Blue")
    site.process.kill()
    await page.keyboard.press("Control+Enter")
    await sees(page, "Reconnecting", "The server did not answer")

    await fleet(busy, "edit", "colour", "--title", "Pick a shade")
    serve(port=site.origin.rpartition(":")[2])
    await sees(page, "Pick a shade")
    await expect(page.locator(".banner")).to_have_count(0)
    await expect(page.locator("dialog textarea")).to_have_value("Blue")


async def test_the_token_stays_with_its_origin_and_serves_every_tab(busy, serve, visit):
    site, other = serve(), serve()
    page = await visit(site)
    assert site.token not in page.url
    tab = await page.context.new_page()
    await tab.goto(f"{site.origin}/b/my-project/cards/parse/diff")
    await sees(tab, "Split a header")

    sent = []
    tab.on("request", sent.append)
    await tab.goto(other.origin)  # the same host, on another port
    await sees(tab, "Open the address that `fleet web` printed")
    headers = [await each.all_headers() for each in sent if each.url.startswith(other.origin)]
    assert headers and site.token not in json.dumps(headers)
    assert not await page.context.cookies()


async def test_a_plan_asks_its_question_and_leaves_drafts(project, serve, visit):
    project.server.scripts["plan"] = [
        call("ask", question="Which format?"),
        call("add_card", title="Write the exporter", body="As CSV.", verify=["true"]),
        finish("One card."),
    ]
    page = await visit(serve())
    await page.get_by_role("link", name="Plan").click()
    await page.keyboard.type("Export the data")
    await press(page, "Plan")
    await sees(page, "Which format?")
    await page.locator("textarea").fill("CSV")
    await press(page, "Answer")
    await page.get_by_role("link", name="Write the exporter").click()
    await stage_is(page, "draft")
    await press(page, "Approve")
    await stage_is(page, "ready")
