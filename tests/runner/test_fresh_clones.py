"""CI: each job is a shallow clone of a bare repository, on a detached HEAD and with no board."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.project import INTEGRATION, Scratch
from tests.support.scripted_server import Step, bash, call, finish, title_of, write

PLAN = [{"id": "a", "title": "First"}, {"id": "b", "title": "Second", "after": "a"}]
SCRIPTED_GH = """#!/bin/sh
case "$1 $2" in
  "pr view") exit 1 ;;
  *) echo https://forge.example/pull/1 ;;
esac
"""


@pytest.fixture(autouse=True)
def gh(tmp_path, monkeypatch):
    (path := tmp_path / "bin/gh").parent.mkdir()
    path.write_text(SCRIPTED_GH)
    path.chmod(0o755)
    monkeypatch.setenv(
        "PATH", f"{path.parent}{os.pathsep}{Path(sys.executable).parent}", prepend=os.pathsep
    )
    return path


@pytest.fixture
def job(project, tmp_path):
    """Starts one. `project` is a person's own clone."""
    project.git("clone", "-q", "--bare", ".", tmp_path / "forge.git")
    project.git("remote", "add", "origin", tmp_path / "forge.git")
    project.server.scripts = {
        "First": [write("a"), finish()],
        "Second": [bash("cp a b"), finish()],
        "Third": [bash("cp b c"), finish()],
    }
    numbers = itertools.count()

    def start(plan=None):
        clone = Scratch(tmp_path / f"job{next(numbers)}", project.server)
        project.git("push", "-q", "origin", "HEAD")
        project.git("clone", "-q", "--depth", "1", (tmp_path / "forge.git").as_uri(), clone.root)
        clone.git("switch", "-q", "--detach")
        project.server.requests.clear()
        if plan:
            clone.fleet("add", "--from", "-", stdin=json.dumps(plan))
        return clone

    return start


def worked_on(project):
    return {title_of(request) for request in project.server.requests}


def deliver(job, project, how):
    first = job(PLAN)
    first.fleet("run")
    first.fleet("pr")
    project.git("fetch", "-q")
    if how != "open":
        project.git(
            "merge", "-q", "--no-ff" if how == "merged" else "--squash", f"origin/{INTEGRATION}"
        )
        if how != "merged":
            project.git(
                "commit", "-q", *(["--no-edit"] if how == "squashed" else ["-m", "Work (#1)"])
            )
        project.git("push", "-q", "origin", f":{INTEGRATION}")
    project.commit({"later": "The base goes on."})


@pytest.mark.parametrize("how", ["open", "merged", "squashed", "squashed with no trailers"])
def test_a_fresh_clone_does_not_redo_landed_cards(job, project, how):
    deliver(job, project, how)
    second = job([*PLAN, {"id": "c", "title": "Third", "after": "b"}])
    last = json.loads(second.fleet("run", "--json").splitlines()[-1])
    assert worked_on(project) == {"Third"} and last["landed"] == ["c"]
    assert set(second.statuses().values()) == {"done"}
    second.fleet("pr")
    project.git("fetch", "-q")
    assert project.files(f"origin/{INTEGRATION}") == {"README.md", "later", "a", "b", "c"}
    new = project.landed(f"HEAD..origin/{INTEGRATION}")
    assert new == (["a", "b", "c"] if how == "open" else ["c"])


@pytest.mark.parametrize("how", ["open", "squashed"])
def test_an_id_used_again_for_other_work_is_not_done(job, project, how):
    deliver(job, project, how)
    project.server.scripts["Second"] = [write("again"), finish()]
    second = job([{"id": "a", "title": "Second"}])
    second.fleet("run")
    assert worked_on(project) == {"Second"}
    second.fleet("pr")
    project.git("fetch", "-q")
    assert {"a", "again"} <= project.files(f"origin/{INTEGRATION}")


def test_work_that_was_offered_and_turned_down_is_done_again(job, project):
    deliver(job, project, "open")
    project.git("push", "-q", "origin", f":{INTEGRATION}")
    job(PLAN).fleet("run")
    assert worked_on(project) == {"First", "Second"}


def test_a_job_that_stops_short_does_not_pay_twice(job, project):
    project.configure("models.default.patience = 0\njobs = 1")
    plan = [{"id": "risky", "title": "Third"}, *PLAN]
    project.server.scripts["Third"] = [write(".github/workflows/x.yml"), finish()]
    project.server.scripts["Second"] = [write("half"), Step(status=503)]
    first = job(plan)
    first.fleet("run", code=4)
    said = first.fleet("pr", "--unfinished")
    assert "Pushed fleet/cards/b." in said and "Did not push fleet/cards/risky" in said

    project.server.scripts["Second"] = [bash("cat half a > whole"), finish()]
    second = job(PLAN)
    second.fleet("run")
    assert second.text("whole") == "x\nx" and "First" not in worked_on(project)
    assert "started before" in project.server.requests[-1]["messages"][1]["content"]

    other = job([{"id": "b", "title": "First"}])
    other.fleet("run", code=3)
    assert "half" not in other.files("fleet/cards/b")


def test_a_shallow_clone_that_cannot_be_deepened_redoes_nothing(job, project, tmp_path):
    clone = job(PLAN)
    shutil.rmtree(tmp_path / "forge.git")
    assert "shallow" in clone.fleet("run", code=2) and not worked_on(project)


def test_unfinished_work_is_pushed_without_what_its_checkpoints_held(job, project):
    steps = [write("password.txt"), bash("mv password.txt kept.txt"), call("ask", question="?")]
    project.server.scripts["First"] = [*steps, write("more.txt"), call("ask", question="??")]
    clone = job(PLAN[:1])
    for _ in range(2):
        clone.fleet("run", code=3)
        assert "Pushed fleet/cards/a." in clone.fleet("pr", "--unfinished")
        clone.fleet("answer", "a", "Go on.")
    project.git("fetch", "-q")
    assert project.files("origin/fleet/cards/a") >= {"kept.txt", "more.txt"}
    assert "password" not in project.git("log", "-m", "--name-only", "origin/fleet/cards/a")
