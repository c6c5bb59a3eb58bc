"""Crashes, rate limits, logins, and what a poll costs."""

import itertools
import os
import shutil
import time
from pathlib import Path

import pytest

from fleet.delivery.forges.http import Http
from tests.forges.doomed_sync import killed_at_first_write
from tests.forges.gitea import installed
from tests.forges.team import on, on_each_forge
from tests.support.waiting import until


@pytest.fixture
def calls(monkeypatch):
    made, call = [], Http._call

    async def counted(self, method, path, **content):
        made.append(path)
        return await call(self, method, path, **content)

    monkeypatch.setattr(Http, "_call", counted)
    return made


@on_each_forge
def test_a_kill_after_any_push_or_post_doubles_and_loses_nothing(team, project, site):
    def kills_until_done(*args):
        return next(n for n in itertools.count() if not killed_at_first_write(project, args))

    project.add("a")
    project.fleet("run")
    assert kills_until_done("pr", "--each") == 2
    site.review(1, "Not yet", "changes", ("a.txt", 1, "Mend this"))
    project.fleet("sync")
    team.next_attempt("a")
    project.fleet("run")
    assert kills_until_done("sync") == 3
    assert len(site.pulls()) == 1 and project.text("a.txt", team.branch("a")) == "mended"
    assert team.told("a").count("Mend this") == 1 and len(site.said_by("author", 1)) == 2
    assert project.statuses() == {"a": "done"} and "someone" not in project.fleet("log", "a")


@on_each_forge
@pytest.mark.slow
def test_an_idle_poll_does_not_ask_about_each_request(team, project, site, calls):
    team.offer(*(f"card{number}" for number in range(8)))

    def poll():
        calls.clear()
        project.fleet("sync")
        return len(calls)

    # The first polls read the comments of what has only just been opened.
    assert until(lambda: poll() <= 6)
    site.fail_check(8, "tests", "wrong")
    for _ in range(3):
        project.fleet("sync")
    assert list(project.statuses().values()).count("ready") == 1


@pytest.mark.parametrize(
    "limit",
    [
        (429, {"Retry-After": "0"}, ""),
        (403, {"Retry-After": "0"}, "secondary rate limit"),
    ],
)
def test_a_short_rate_limit_is_waited_out(team, site, limit):
    site.next_answers = [limit]
    assert "pull request opened" in team.offer("a")


def test_a_long_rate_limit_stops_the_command(team, project, site):
    team.offer("a")
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1800)}
    site.next_answers = [(200, spent, {"errors": [{"type": "RATE_LIMITED", "message": "No"}]})]
    assert "30 min" in project.fleet("sync", code=4)


def test_a_request_that_the_forge_refuses_is_no_success(team, project, site):
    project.add("a")
    project.fleet("run")
    answer = site.answer
    refusal = 200, {}, {"data": None, "errors": [{"message": "Not permitted"}]}
    site.answer = lambda *call: refusal if "mutation" in call[-1]["query"] else answer(*call)
    assert "Not permitted" in project.fleet("pr", code=1)
    assert "Not permitted" in project.fleet("pr", "--each", code=1)
    assert project.card("a")["pull_request"] is None


def test_a_wrong_or_missing_login_is_explained(team, project, site, monkeypatch):
    project.add("a")
    project.fleet("run")
    monkeypatch.setenv("FORGE_LOGIN", "a-wrong-token")
    assert "token is wrong" in project.fleet("pr", "--each", code=2)
    monkeypatch.delenv("FORGE_LOGIN")
    assert "FORGE_LOGIN" in project.fleet("pr", "--each", code=2)
    assert project.card("a")["pull_request_state"] is None


def test_the_token_reaches_no_command(team, project, site):
    project.add("a", "--verify", 'test -z "$FORGE_LOGIN"')
    project.fleet("run")
    assert project.landed() == ["a"]


@pytest.mark.skipif(not installed("gh"), reason="needs gh: run scripts/install-forges")
def test_the_login_is_taken_from_the_real_gh(team, project, site, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(installed("gh")).parent), prepend=os.pathsep)
    assert shutil.which("gh")
    for name in ("GH_NO_UPDATE_NOTIFIER", "DO_NOT_TRACK"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path / "gh"))
    (project.root / "fleet.toml").unlink()
    project.add("a")
    project.fleet("run")
    assert "gh auth login" in project.fleet("pr", "--each", code=2)
    (tmp_path / "gh").mkdir(exist_ok=True)
    (tmp_path / "gh/config.yml").write_text('version: "1"\n')
    host, token = site.url.removeprefix("http://"), site.tokens["author"]
    (tmp_path / "gh/hosts.yml").write_text(f'"{host}":\n  user: author\n  oauth_token: {token}\n')
    assert "pull request opened" in project.fleet("pr", "--each")


@on("gitlab")
def test_the_login_is_taken_from_glab(team, project, site, gh):
    (glab := gh.with_name("glab")).write_text(f"#!/bin/sh\necho {site.tokens['author']}")
    glab.chmod(0o755)
    project.put({"fleet.toml": 'forge.kind = "gitlab"'})
    assert "pull request opened" in team.offer("a")
