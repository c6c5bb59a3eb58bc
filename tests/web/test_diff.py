"""A card's diff and the comments on it, in a real Chromium. The model is scripted."""

import json

import pytest
from playwright.async_api import expect

from fleet.api import Fleet
from tests.support.browser import PHONE
from tests.support.scripted_server import bash, finish, write
from tests.web.using import MARKUP, assert_accessible, card, confirm, fleet, go, press, sees

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser

WIDE = {"viewport": {"width": 1440, "height": 900}}
MONEY = '''def as_money(cents):
    """Such as 12.50."""
    whole, rest = divmod(cents, 100)
    return f"{whole}.{rest:02}"
'''
FEES = """def fee(total):
    return total * {} // 100


def is_free(total):
    return not total
"""
TEST = """import unittest

from shop.fees import fee


class Fees(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(fee(100), {})
"""


@pytest.fixture
def fees(project):
    """A card that changes an assertion, moves a function and writes a lock file."""
    before = {"shop/fees.py": f"{FEES.format(5)}\n\n{MONEY}", "test_fees.py": TEST.format(5)}
    project.commit(before | {".gitignore": "__pycache__\n"})
    project.fleet("decide", "Keep money in **cents**.", "--yes")
    summary = f"Raised the **fee**. {MARKUP}\n\nCriterion 1: test_fee\nReason: The task raises it."
    steps = [
        write("shop/money.py", MONEY),
        bash(f"printf '{FEES.format(6)}' > shop/fees.py; sed -i s/5/6/ test_fees.py"),
        write("web/page.html", MARKUP),
        bash(r"echo pinned > Gemfile.lock; printf 'caf\351\n' > menu.txt"),
        *[finish(summary)] * 4,
    ]
    options = ["--body", "Charge **6%** from now on.", "--verify", "python3 -m unittest"]
    criteria = ["--accept", "The fee on 100 is 6", "--accept", "Refunds are free"]
    project.add("fees", *options, *criteria, "--review", steps=steps)
    project.fleet("run", code=3)
    return project


def file(page, path):
    return page.locator(f"[id='file-{path}']")


async def comment(page, path, line, text):
    await file(page, path).get_by_label(f"Comment on line {line}", exact=True).click()
    await page.locator("textarea:focus").fill(text)
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("textarea")).to_have_count(0)


async def edit_by_hand(project, path, change):
    async with Fleet.open(project.root) as board:
        target = await board.open_worktree("fees") / path
    target.write_text(change(target.read_text() if target.exists() else ""))


async def test_the_request_and_the_evidence_stand_beside_the_diff(fees, serve, visit):
    page = await visit(serve(), WIDE)
    await go(page, "cards/fees")
    await expect(page.locator(".brief strong")).to_have_text(["6%", "fee", "cents"])
    await expect(page.locator(".criteria .badge")).to_have_text(["tested", "not mentioned"])
    await sees(page, "doubtful", MARKUP, "d1 · heard · just now")
    order = [
        "shop/fees.py",
        "shop/money.py",
        "web/page.html",
        "test_fees.py",
        "menu.txt",
        "Gemfile.lock",
    ]
    await expect(page.locator(".fold")).to_have_text(order)
    await expect(file(page, "web/page.html").locator("code.added")).to_have_text(MARKUP)
    await expect(page.locator("main :is(img, b)")).to_have_count(0)
    changed = file(page, "shop/fees.py").locator(".lines code", has_text="total *")
    old, new = [await side.bounding_box() for side in await changed.all()]
    assert (old["y"], old["x"] < new["x"]) == (new["y"], True)

    finding = file(page, "test_fees.py").locator("code.added + .finding")
    await expect(finding.locator(".sides mark")).to_have_text(["5", "6"])
    old, new = [await side.bounding_box() for side in await finding.locator(".sides > *").all()]
    assert (old["y"], old["x"] < new["x"]) == (new["y"], True)
    await expect(page.locator(".hunk.moved")).to_have_text(
        ["Moved to shop/money.py:1", "Moved from shop/fees.py:9"]
    )
    await expect(file(page, "shop/money.py").locator(".k").first).to_have_text("def")
    assert "pinned" not in await page.locator("main").text_content()
    await page.locator(".tree").get_by_role("button", name="Gemfile.lock").click()
    await sees(page, "pinned")
    await assert_accessible(page)

    await page.keyboard.press("v")
    await page.reload()
    await sees(page, "1 of 6 viewed")
    await expect(file(page, "shop/fees.py").locator(".lines")).to_have_count(0)
    await edit_by_hand(fees, "shop/fees.py", lambda text: f"{text}# More\n")
    await page.reload()
    await sees(page, "0 of 6 viewed", "changed again", "# More")


async def test_no_comment_is_lost_or_hidden(fees, serve, visit):
    site = serve()
    page, phone = await visit(site, WIDE), await visit(site, PHONE | {"color_scheme": "dark"})
    for each in (page, phone):
        await go(each, "cards/fees")
    await file(phone, "shop/money.py").get_by_text("divmod").tap()
    await phone.locator("textarea").fill("From the phone")
    await phone.reload()
    await comment(page, "shop/money.py", 3, "From the desk")
    await comment(page, "menu.txt", 1, "Use UTF-8")
    await sees(phone, "Saved meanwhile on another screen", "Unsaved")
    await assert_accessible(phone)
    assert await phone.evaluate("document.documentElement.scrollWidth") <= 390
    await expect(phone.get_by_role("button", name="Approve")).to_be_in_viewport()
    await press(phone, "Save")
    await expect(page.locator(".comment").first).to_contain_text("From the deskFrom the phone")

    await edit_by_hand(fees, "shop/money.py", lambda text: f"import math\n\n\n{text}")
    await comment(page, "shop/fees.py", 2, "Name the rate")
    await edit_by_hand(fees, "shop/fees.py", lambda text: text.replace("6", "RATE"))
    await page.reload()
    await expect(page.locator("code:has(+ .comment)").first).to_contain_text("divmod")
    await expect(page.locator(".comment time")).to_have_count(3)
    gone = page.locator(".comment", has_text="not among these lines")
    page.once("dialog", lambda asked: asked.accept())
    await press(gone, "Delete")
    await page.keyboard.press("2")
    await sees(page, "2 comments not sent yet")

    await page.locator(".jumps").get_by_text("Use UTF-8").click()
    await press(page.locator(".comment:focus"), "Make a decision")
    await expect(page.locator("dialog")).to_contain_text("to go back for another turn: fees")
    await confirm(page)
    await sees(page, "Decided d2", "d2 · not yet heard")
    told = await fleet(fees, "log", "fees")
    assert ("shop/money.py:6" in told, "Name the rate" in told) == (True, False)
    assert json.loads(await fleet(fees, "decisions", "--json"))[-1]["text"] == "Use UTF-8"


async def test_work_that_changed_behind_the_page_is_shown_before_it_is_approved(fees, serve, visit):
    page = await visit(serve())
    failures = iter([True])
    await page.route("**/diff?*", lambda r: r.abort() if next(failures, False) else r.continue_())
    await go(page, "cards/fees")
    await sees(page, "divmod")
    assert not next(failures, False)
    await edit_by_hand(fees, "unseen.txt", lambda _: "x\n")
    await press(page, "Approve")
    await sees(page, "has changed since you looked", "Changed while you were reading: unseen.txt")
    await expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    await press(page, "Show")
    await expect(file(page, "unseen.txt")).to_be_in_viewport()
    await press(page, "Approve")
    await sees(page, "Approved fees")
    assert (await card(fees, "fees"))["status"] == "merging"
