"""The graph's screen in a real Chromium. The model is scripted."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE
from tests.web.using import assert_accessible, fleet

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser

FAMILY = "👩‍👩‍👧‍👦"
CAMERA = """scene => {
  const { a: scale, e: x, f: y } = scene.transform.baseVal.consolidate().matrix;
  return [scale, x, y];
}"""


async def opened(visit, site, *device):
    page = await visit(site, *device)
    await page.get_by_role("link", name="Graph", exact=True).click()
    await page.locator(".node").first.wait_for()
    return page


def node(page, key):
    return page.locator(f'.node[data-key="{key}"]')


async def lit(page):
    return set(await page.locator(".node.lit").evaluate_all("all => all.map(e => e.dataset.key)"))


async def camera(page):
    return await page.locator(".scene").evaluate(CAMERA)


async def test_it_says_why_a_card_waits(busy, serve, visit):
    plan = [
        {"id": "one", "title": FAMILY * 40},
        {"id": "two", "title": "Two", "after": "one"},
        {"id": "three", "title": "Three", "after": "two"},
        {"id": "port", "title": "Port {item}", "each": list("abcdefghi")},
    ]
    busy.put({"plan.json": json.dumps(plan)})
    await fleet(busy, "add", "--from", "plan.json")
    page = await opened(visit, serve())
    why = page.get_by_role("region", name="Why cards wait")
    await expect(page.locator(".run-ending")).to_contain_text(re.compile("Finished.*1 failed"))
    await expect(why.locator("li").first).to_contain_text("Parse the new headerreview · holds up 2")
    assert re.fullmatch(f"({FAMILY})+…", await node(page, "one").locator(".name").text_content())

    await node(page, "docs").click()
    assert await lit(page) == {"config", "parse", "docs", "release"}
    await page.keyboard.press("ArrowRight")
    await expect(why.locator(".callout")).to_contain_text("Parse the new header needs your review.")
    await expect(node(page, "parse")).to_contain_text("root blocker")
    await assert_accessible(page)
    await page.keyboard.press("Enter")
    await page.wait_for_url("**/cards/release")
    await page.go_back()
    await expect(node(page, "release")).to_have_attribute("aria-selected", "true")

    await page.keyboard.press("/")
    await page.keyboard.type("three\n")
    place = await node(page, "three").bounding_box()
    await fleet(busy, "cancel", "two")
    await expect(why.locator(".callout")).to_contain_text("Two was cancelled.")
    assert await lit(page) == {"two", "three"}
    assert await node(page, "three").bounding_box() == pytest.approx(place, abs=1)

    await page.keyboard.press("0")
    await node(page, "group port").dblclick()
    await expect(why).to_contain_text("It waits for its pilot port-a.")
    await expect(page.locator(".scene .edges.pilot.lit")).to_have_count(1)
    await page.get_by_role("button", name="Fold port").click()
    await expect(node(page, "group port")).to_contain_text("8 cards")


async def test_mouse_keys_and_fingers_pan_and_zoom(busy, serve, visit):
    page = await opened(visit, serve(), PHONE)
    scale, x, y = fitted = await camera(page)
    box = await node(page, "docs").bounding_box()
    left, top = round(box["x"]) + 5, round(box["y"]) + 5

    await page.mouse.move(left, top)
    await page.mouse.down()
    await page.mouse.move(left - 40, top + 20)
    await page.mouse.up()
    assert await camera(page) == pytest.approx([scale, x - 40, y + 20], abs=0.1)
    assert not await lit(page)
    await page.mouse.wheel(0, -300)
    await page.wait_for_function(f"({CAMERA})(document.querySelector('.scene'))[0] > {scale * 1.2}")

    await page.keyboard.press("0")
    await page.keyboard.press("Shift+ArrowDown")
    assert (await camera(page))[2] < y
    await page.keyboard.press("+")
    assert (await camera(page))[0] > scale
    await page.keyboard.press("0")
    assert await camera(page) == fitted

    screen = await page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", [-30, 30]), ("touchMove", [-60, 60]), ("touchEnd", [])]:
        fingers = [{"x": 195 + each, "y": top, "id": n} for n, each in enumerate(spread)]
        await screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert (await camera(page))[0] == pytest.approx(2 * scale, rel=0.01)
