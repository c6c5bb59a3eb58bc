"""Recurring cards, with a scripted model and a set clock."""

from contextlib import aclosing
from datetime import datetime

import pytest

from board.concurrency import in_background
from fleet.api import Fleet
from fleet.runner import recurring
from tests.support.scripted_server import call, finish, write

PLAN = "- {id: deps, title: Update, every: '0 6 * * 1'}"


@pytest.fixture
def run_at(project, monkeypatch):
    monkeypatch.delenv("CI", raising=False)

    def run(time, *steps, code=0):
        monkeypatch.setattr(recurring, "now", lambda: datetime.fromisoformat(time))
        project.server.scripts[f"Update ({time[:10]})"] = steps or [write(time), finish()]
        project.fleet("run", code=code)
        return list(project.statuses())

    return run


def test_missed_times_give_one_card_and_an_open_one_holds_the_next(project, run_at):
    project.fleet("add", "--from", "-", stdin=PLAN)
    assert "recurring" in project.fleet("list") and run_at("2000-01-03 07:00") == []
    assert run_at("2100-01-04 06:00") == run_at("2100-01-04 06:01") == ["deps-2100-01-04"]
    project.fleet("add", "--from", "-", stdin=PLAN)
    assert run_at("2100-01-11 05:59") == ["deps-2100-01-04"]
    assert run_at("2100-02-01 09:00", call("ask", question="?"), code=3)[1:] == ["deps-2100-02-01"]
    assert len(run_at("2100-02-08 09:00", code=3)) == 2
    project.fleet("cancel", "deps-2100-02-01")
    assert run_at("2100-02-08 09:01")[2:] == ["deps-2100-02-08"]
    project.fleet("rm", "deps")
    assert len(run_at("2100-03-01 09:00")) == 3


def test_a_new_board_in_ci_takes_the_latest_time(project, run_at, monkeypatch):
    monkeypatch.setenv("CI", "true")
    project.fleet("add", "--from", "-", stdin=PLAN)
    assert run_at("2000-01-03 07:00") == ["deps-2000-01-03"]


async def test_a_watching_run_adds_a_card_when_its_minute_comes(project, monkeypatch):
    project.put({"p.yaml": PLAN})
    project.elsewhere("add", "--from", "p.yaml")
    monkeypatch.setattr(recurring, "now", lambda: datetime(2100, 1, 4, 6, 0, 59, 999_000))
    async with (
        Fleet.open(project.root) as fleet,
        in_background(recurring.keep_adding(fleet.store)),
        aclosing(fleet.events(follow=True)) as events,
    ):
        assert (await anext(events)).card == "deps-2100-01-04"


@pytest.mark.parametrize("more", ["every: often", "every: '61 * * * *'", "every: '* * * * * *'"])
def test_a_wrong_cron_line_is_refused(project, more):
    assert "cron line" in project.fleet(
        "add", "--from", "-", stdin=f"- {{title: a, {more}}}", code=2
    )
