"""The action's steps and GitLab's job, against the mock forges. The model is scripted."""

import asyncio
import base64
import json
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from scripts import ci_job
from tests.ci.runners import Job
from tests.forges.team import on
from tests.support.scripted_server import Step, after, bash, call, finish, title_of, write

PLAN = "$(touch pwned) -x.yaml"
TITLE = "`touch pwned` ##[error]no"
SECRET = "ghp_" + "a1B2" * 9


def job_with(team, *cards):
    job = Job(team)
    job.clone.put({PLAN: json.dumps([{"id": card, "title": card} for card in cards])})
    return job


def counts(job):
    return [int(job.outputs[name]) for name in ("exit-code", "done", "failed", "left")]


@on("github", "gitlab")
def test_a_plan_and_an_issue_become_pull_requests_and_nothing_is_lost(team, project, site):
    issue = site.open_issue(TITLE, "'\"; touch pwned")
    site.open_issue("A stranger's", by="stranger")
    project.server.scripts = {
        "a": [bash("env > a.txt; git config --list >> a.txt"), finish()],
        "asks": [write("half"), call("ask", question="Which?")],
        "held": [write("kept"), bash(f"echo {SECRET[:9]}''{SECRET[9:]} > key"), finish()],
        TITLE: [write("issue.txt"), finish()],
    }
    first = job_with(team, "a", "asks", "held").run(plan=PLAN, label="fleet")
    assert (first.code, counts(first)) == (0, [3, 2, 0, 3]), first.log
    own, joint = site.pulls()
    assert f"Closes #{issue}" in own["body"] and joint["branch"] == "fleet/integration"
    assert "2 done" in first.summary and f"/{joint['number']}\n" in first.summary
    assert (first.reports / "junit.xml").exists() and not list(first.clone.root.glob("pwned"))

    token, seen = site.tokens["author"], site.git("show", "fleet/integration:a.txt")
    assert "PATH=" in seen and "FLEET_FORGE" not in seen and "extraheader" not in seen
    assert token not in seen + first.log + json.dumps(project.server.requests)

    assert site.git("show", "fleet/cards/asks:half") and not site.git("branch", "-l", "*/held")
    assert {path.stem for path in first.reports.glob("*.patch")} == {"asks", "held"}
    assert not any(SECRET in path.read_text() for path in first.reports.iterdir())
    project.git("apply", first.reports / "held.patch")
    assert (project.root / "kept").exists()

    if site.kind == "github":
        assert len(first.outputs["pull-requests"].split()) == 2
        assert first.log.index("::stop-commands::") < first.log.index("issue-1")

    project.server.scripts["asks"] = [bash("cp half whole"), finish()]
    second = job_with(team, "a", "asks").run(plan=PLAN, label="fleet", strict="true")
    assert (second.code, counts(second)) == (3, [3, 3, 0, 1]), second.log
    assert {title_of(request) for request in project.server.requests} == {"asks"}
    assert len(site.pulls()) == 2 and site.git("show", "fleet/integration:whole")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("site", "how"), [("github", signal.SIGINT), ("gitlab", signal.SIGKILL)], indirect=["site"]
)
def test_a_cancelled_job_pushes_its_work(team, project, site, how):
    def cancel():
        job.process.send_signal(how)

    job = job_with(team, "a")
    project.server.scripts["a"] = [write("half"), after(cancel, Step(stall=threading.Event()))]
    job.run(plan=PLAN, each="true")
    assert job.code and counts(job) == [130, 0, 0, 1], job.log
    assert site.git("show", "fleet/cards/a:half") and "interrupted" in job.summary


@pytest.mark.slow
@on("github")
def test_a_new_version_that_its_pull_request_lacks_is_saved(team, project, tmp_path, monkeypatch):
    team.offer("a", "b:a")
    team.next_attempt("b")
    project.fleet("reject", "b", "-m", "Again")
    project.fleet("run")
    monkeypatch.chdir(project.root)
    asyncio.run(ci_job._save_cards(tmp_path))
    assert [path.name for path in tmp_path.glob("*.patch")] == ["b.patch"]
    assert "+mended" in (tmp_path / "b.patch").read_text()


@pytest.mark.slow
def test_a_job_with_no_issue_to_work_on_passes(team):
    job = Job(team).run(label="fleet")
    assert (job.code, counts(job)) == (0, [0, 0, 0, 0]), job.log


@pytest.mark.slow
def test_a_job_that_is_out_of_minutes_passes(team, project):
    project.server.scripts["a"] = [Step(stall=threading.Event())]
    job = job_with(team, "a").run(plan=PLAN, minutes="0.001")
    assert (job.code, counts(job)) == (0, [4, 0, 0, 1]), job.log


@pytest.mark.parametrize(
    ("ran", "pushed", "strict", "verdict"),
    [
        *((code, 0, "", code) for code in (0, 1, 2, 130)),
        *((code, 0, "", 0) for code in (3, 4)),
        *((code, 0, "True", code) for code in (3, 4)),
        *((ran, pushed, "false", pushed) for ran in (0, 3, 4) for pushed in (1, 4)),
    ],
)
def test_what_fails_the_job(tmp_path, monkeypatch, ran, pushed, strict, verdict):
    async def nothing(*_):
        return []

    for name in ("_stop_the_run", "_save_cards"):
        monkeypatch.setattr(ci_job, name, nothing)
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(ci_job, "_fleet", lambda *_: pushed)
    monkeypatch.setenv("FLEET_STRICT", strict)
    (tmp_path / "exit-code").write_text(str(ran))
    assert ci_job.publish(tmp_path) == verdict


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("each", "yes"),
        ("strict", "1"),
        *(("minutes", v) for v in ("0", "-1", "2h", "inf", "99999")),
    ],
)
def test_a_bad_input_is_named_before_any_work(tmp_path, monkeypatch, capsys, name, value):
    monkeypatch.setattr(ci_job, "_fleet", None)
    monkeypatch.setenv(f"FLEET_{name.upper()}", value)
    ci_job.run(tmp_path)
    assert f"The input {name} " in capsys.readouterr().out
    assert (tmp_path / "exit-code").read_text() == "2"


def test_git_sends_the_token_in_place_of_the_checkouts(tmp_path, monkeypatch):
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.extend(self.headers.get_all("Authorization"))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        with (tmp_path / "gitconfig").open("a") as config:
            config.write(f'[http "{url}/"]\nextraheader = AUTHORIZATION: basic old\n')
        monkeypatch.setenv("FLEET_FORGE_URL", url)
        monkeypatch.setenv("FLEET_FORGE_TOKEN", "new")
        for name, value in ci_job.git_login().items():
            monkeypatch.setenv(name, value)
        with subprocess.Popen(["git", "ls-remote", f"{url}/team/app.git"], cwd=tmp_path):
            server.handle_request()
    assert sent == [f"Basic {base64.b64encode(b'x-access-token:new').decode()}"]
