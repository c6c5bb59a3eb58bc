"""The timeline's screen in a real Chromium. The model is scripted."""

import asyncio
import json
import re
import threading
from dataclasses import replace

import pytest
from playwright.async_api import expect

from board.events import Notice
from fleet.api import Fleet
from tests.support.scripted_server import bash, finish, write
from tests.web.using import add, assert_accessible, fleet

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser


async def test_it_has_the_figures_of_stats_and_says_how_the_run_ended(project, serve, visit):
    await add(project, "first", [write("a"), finish()], "--verify", "true")
    await add(project, "second", [write("b"), finish()], "--after", "first")
    await fleet(project, "run")
    async with Fleet.open(project.root) as board, board.store.write() as change:
        for _ in range(2100):  # more than a live board reads at its start
            await change.record(Notice("later"))
    stats = json.loads(await fleet(project, "stats", "--json"))
    page = await visit(serve())
    async with page.expect_response("**/timeline") as answer:
        await page.get_by_label("Screens").get_by_role("link", name="Timeline").click()
    run, usage = (await (await answer.value).json())["run"], stats["total"]["usage"]
    assert run["parts"] == pytest.approx(stats["critical_path"]["seconds"], abs=0.001)
    assert run["spent"]["tokens"] == usage["prompt_tokens"] + usage["completion_tokens"]

    ending, lanes = page.locator(".heading .run-ending"), page.locator(".lanes li.critical .name")
    await expect(ending).to_contain_text("Finished2 cards landed.")
    await expect(lanes).to_contain_text(["first", "second"])
    track = page.locator(".lanes li .track").last
    start, end, _ = max(run["lanes"][-1]["spans"], key=lambda span: span[1] - span[0])
    x = (await track.bounding_box())["width"] * (start + end) / 2 / run["seconds"]
    await track.hover(position={"x": x, "y": 10})
    await expect(track).to_have_attribute("data-value", re.compile(r"\w+ · [\d.]+ s from 0:\d\d"))
    plot = page.get_by_role("slider", name="Cards at work")
    await plot.press("ArrowRight")
    await expect(plot).to_have_attribute("aria-valuetext", re.compile(r"[\d.]+ · 0:0.* to 0:0"))
    await assert_accessible(page)

    await fleet(project, "run")
    await expect(page.locator(".where")).to_contain_text("The latest run worked on no card.")
    await expect(lanes).to_have_count(2)

    project.configure("budget.tokens = 1")
    slow = replace(bash("ls"), stall=threading.Event())
    await add(project, "third", [slow, write("c"), finish()])
    running = asyncio.create_task(fleet(project, "run", code=4))
    await expect(ending).to_contain_text("Running")
    await expect(page.locator(".where")).to_contain_text("So far")
    slow.stall.set()
    await running
    await expect(ending).to_contain_text("Stopped at its budget (budget.tokens")
    await expect(lanes).to_contain_text(["third"])
