"""The inbox, groups and decisions in a real Chromium. The model is scripted."""

import json
import threading

import pytest
from playwright.async_api import expect

from board.events import Notice
from fleet.api import Fleet
from tests.support.scripted_server import Step, bash, call, finish, write
from tests.web.using import add, card, confirm, fleet, go, is_told, press, row, sees

pytestmark = pytest.mark.asyncio(loop_scope="module")  # the tests share one browser


async def test_it_puts_questions_first_and_each_action_says_what_is_next(busy, serve, visit):
    await fleet(busy, "edit", "idea", "--verify", "echo `id`")
    page = await visit(serve())
    names = page.locator(".lists h2")
    await expect(names).to_have_text(
        ["Questions2", "Failures1", "To read1", "Drafts1", "To deliver"]
    )
    await sees(page, "1 landed, 1 failed", "Cache hits60%", "checks", "exited with 1")

    await press(row(page, "Pick a colour"), "Answer")
    await page.locator("dialog").get_by_label("Make this a decision for all cards").check()
    await sees(page, "1 landed, to be reopened: config")
    await confirm(page, "Blue")
    await is_told(page, "Answered colour.", "Decided d1", "will start with the next run")

    await press(row(page, "Cache the results"), "Approve")
    await expect(page.locator("dialog pre")).to_have_text("echo `id`")
    await fleet(busy, "edit", "idea", "--verify", "echo unseen")
    await page.locator("dialog button.primary").click()
    await sees(page, "has changed since you looked")
    await press(page, "Close")
    assert (await card(busy, "idea"))["status"] == "draft"

    await press(row(page, "Mend the flaky test"), "Retry")
    await is_told(page, "Queued flaky again.")
    await press(page, "Run now")
    await is_told(page, "Started a run")


async def test_a_second_tap_does_not_reach_the_row_that_moves_up(project, serve, visit):
    for name in ("one", "two"):
        await fleet(project, "add", name, "--draft")
    page = await visit(serve())
    await page.clock.install()
    await expect(row(page, "two").get_by_role("button", name="Approve")).to_be_enabled()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 1"))
    await row(page, "one").get_by_role("button", name="Approve").dispatch_event("click")
    while await row(page, "one").count():
        await page.clock.run_for(20)
    await expect(row(page, "two").get_by_role("button", name="Approve")).to_be_disabled()
    await page.clock.resume()
    await expect(row(page, "two").get_by_role("button", name="Approve")).to_be_enabled()
    assert (await card(project, "two"))["status"] == "draft"


async def test_the_keyboard_goes_on_from_a_row_that_has_left(project, serve, visit):
    for name in ("one", "two", "three"):
        await fleet(project, "add", name, "--draft")
    page = await visit(serve())
    await expect(row(page, "two").get_by_role("button", name="Approve")).to_be_enabled()
    for key in ("j", "j", "Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(row(page, "two")).to_have_count(0)
    await page.keyboard.press("j")
    await expect(page.get_by_role("link", name="three")).to_be_focused()


async def test_it_says_why_a_run_stopped_and_what_it_cost(project, serve, visit):
    project.configure("budget.tokens = 150\njobs = 1")
    for name in ("one", "two"):
        await add(project, name, [write(name), finish()])
    await fleet(project, "run", code=4)
    async with Fleet.open(project.root) as board, board.store.write() as tx:
        await tx.record(Notice("Said before the server started."))
    page = await visit(serve())
    await sees(page, "Stopped at its budget (budget.tokens = 150)", "Said before the server")
    tokens = page.locator(".numbers div", has_text="Tokens")
    before = await tokens.text_content()
    await fleet(project, "rm", "one", "two", "--yes")
    await page.reload()
    await expect(tokens).to_have_text(before)
    await press(page, "Run")
    await is_told(page, "No card is ready to run.")


async def test_it_says_that_the_models_server_is_down(project, serve, visit):
    is_back = threading.Event()
    await add(project, "one", [lambda _: finish() if is_back.is_set() else Step(status=503)])
    page = await visit(serve())
    await press(page, "Run")
    await expect(page.locator(".repository .callout")).to_contain_text("Agents are paused")
    await sees(page, "waiting for the model")
    is_back.set()
    await expect(page.locator(".repository .callout")).to_have_count(0)


async def test_one_action_approves_the_proven_cards_that_it_listed(project, serve, visit):
    project.configure('review = "after"')
    for name in ("one", "two", "late"):
        await add(project, name, [write(name), finish()], "--verify", f"test -f {name}")
    await fleet(project, "run", "one", "two")
    page = await visit(serve())
    await press(page, "Approve 2 proven")
    await fleet(project, "run")
    await confirm(page)
    await is_told(page, "Approved 2 cards", "2 cards can be delivered.")
    assert not (await card(project, "late"))["approved"]
    await press(page.locator("main"), "Deliver")
    await confirm(page)
    assert project.files("trunk/é") >= {"one", "two"}
    await page.reload()
    await is_told(page, "Delivery")


async def test_a_group_is_made_decided_for_and_approved_as_one_row(project, serve, visit):
    project.configure('review = "after"')
    project.commit({f"src/{name}.txt": "old\n" for name in "abc"})
    for path in (f"src/{name}.txt" for name in "abc"):
        project.server.scripts[f"Renew {path}"] = [bash(f"echo new > {path}"), finish()]
    page = await visit(serve())
    await go(page, "add?group")
    await page.locator("[name=each]").fill("src/*.txt")
    await page.locator("[name=title]").fill("Renew {item}")
    await press(page, "Save")
    await is_told(page, "Added 3 cards to the group")

    await page.get_by_role("link", name="Renew {item}").click()
    await page.get_by_role("link", name="Decide", exact=True).click()
    await page.locator("textarea").fill("Keep it **short**.")
    await press(page, "Decide")
    await sees(page, "This binds every card of the group")
    await confirm(page)
    await expect(page.locator(".row strong")).to_have_text("short")
    await press(page, "Drop")
    await confirm(page)
    assert await fleet(project, "decisions", "--json") == "[]\n"

    await fleet(project, "run", code=3)
    await fleet(project, "approve", json.loads(await fleet(project, "list", "--json"))[0]["id"])
    await fleet(project, "run")
    await go(page, "")
    await expect(page.locator(".lists h2")).to_have_text(["Groups1", "To deliver"])
    await press(page, "Approve 2 alike")
    await confirm(page)
    await sees(page, "3 cards can go")

    await page.get_by_role("link", name="Renew {item}").click()
    await page.get_by_text("All cards").click()
    await press(page, "Undo 3 cards")
    await confirm(page)
    await sees(page, "3 cancelled")


async def test_a_planners_question_is_in_the_inbox_and_its_goal_is_kept(project, serve, visit):
    project.server.scripts["plan"] = [
        call("ask", question="Which format?"),
        call("add_card", title="Write the exporter", body="As CSV.", verify=["true"]),
        finish("One card."),
    ]
    page = await visit(site := serve())
    await page.get_by_role("link", name="Plan", exact=True).click()
    await page.locator("textarea").fill("Export the data")
    await press(page, "Plan")
    await press(page, "Stop the planner")
    await sees(page, "The planner was stopped")
    site.process.kill()

    page = await visit(serve())
    await go(page, "plan")
    await expect(page.locator("textarea")).to_have_value("Export the data")
    await press(page, "Plan")
    await page.get_by_role("link", name="Inbox").click()
    await row(page, "The planner asks").get_by_role("link", name="Answer").click()
    await page.locator("textarea").fill("CSV")
    await press(page, "Answer")
    await page.get_by_role("link", name="Read and approve the drafts").click()
    await press(row(page, "Write the exporter"), "Approve")
    await confirm(page)
    await is_told(page, "Approved write-exporter")
