"""`fleet pr`, with a bare repository as the remote and a scripted `gh`."""

import shutil

import pytest

from fleet.delivery.forges.location import Address
from fleet.delivery.forges.without_api import compare_link
from tests.support.project import INTEGRATION
from tests.support.remote import BASE, push_to
from tests.support.scripted_server import bash, finish, write

pytestmark = pytest.mark.usefixtures("gh")

SCRIPTED_GH = """#!/bin/sh
echo "$*" >> "$0.log"
case $2 in
  view) test -f "$0.body" && echo '{"url": "https://forge.example/pull/1", "state": "OPEN"}' ;;
  create | edit) cat > "$0.body"; echo https://forge.example/pull/1 ;;
esac
"""


def run_and_push(project, card_id, **more):
    project.add(card_id, **more)
    project.fleet("run")
    return project.fleet("pr")


def test_a_pull_request_is_opened_and_then_updated(project, forge, gh):
    gh.write_text(SCRIPTED_GH)
    gh.chmod(0o755)
    steps = [write("a"), finish("Ask @everyone <b>now</b>")]
    assert "Opened https://forge.example/pull/1" in run_and_push(project, "a", steps=steps)
    assert "Updated" in run_and_push(project, "b")
    assert (
        f"create --head {INTEGRATION} --base {BASE} --title a" in gh.with_suffix(".log").read_text()
    )
    body = gh.with_suffix(".body").read_text()
    assert "`b`, unchecked" in body and "@everyone" not in body and "<b>" not in body
    assert "Fleet-Card: b" in body
    assert forge.landed() == ["a", "b"] and forge.landed(BASE) == []


def test_gh_is_told_the_repository_and_its_failure_is_fleets(project, forge, gh):
    gh.write_text('#!/bin/sh\necho "$*" >> "$0.log"; exit 1')
    gh.chmod(0o755)
    project.git("remote", "set-url", "origin", "git@work:me/app.git")
    project.git("remote", "add", "upstream", "git@work:them/app.git")
    project.git("config", f"url.{forge.root}.insteadOf", "git@work:me/app.git")
    project.add("a")
    project.fleet("run")
    assert "No pull request was opened" in project.fleet("pr", code=1)
    assert gh.with_suffix(".log").read_text().endswith("--repo work/me/app\n")


def test_with_no_forge_another_persons_branch_is_known_by_its_author(project, forge, reviewer):
    run_and_push(project, "a")
    reviewer.git("config", "user.email", "sam@example.com")
    assert "fleet/by/sam/integration" in run_and_push(reviewer, "b")
    assert (forge.landed(), forge.landed("fleet/by/sam/integration")) == (["a"], ["b"])


def test_without_gh_the_link_is_printed(project, forge):
    project.git("remote", "set-url", "origin", "https://me:secret@forge.example/team/app.git")
    project.git(
        "config", f"url.{forge.root}.insteadOf", "https://me:secret@forge.example/team/app.git"
    )
    said = run_and_push(project, "a")
    assert "https://forge.example/team/app/compare/" in said and "secret" not in said


@pytest.mark.parametrize(
    ("url", "link"),
    [
        (
            "git@github.com:a/b.git",
            "https://github.com/a/b/compare/main...fleet/integration?expand=1",
        ),
        ("ssh://git@gitlab.example:22/a/b", "https://gitlab.example/a/b/-/merge_requests/new?"),
    ],
)
def test_links(url, link):
    assert compare_link(Address.of(url), "main", INTEGRATION).startswith(link)


def test_with_no_remote(project):
    assert "git remote add" in project.fleet("pr", code=2)


@pytest.mark.slow
def test_reviewers_commits_are_taken_in_and_never_overwritten(project, forge, reviewer):
    run_and_push(project, "a")
    first = push_to(reviewer, INTEGRATION, {"a.txt": "reviewed\n"})
    project.fleet("pr")
    second = push_to(reviewer, INTEGRATION, {"note": ""})
    run_and_push(project, "b")
    project.commit({"the base moved": ""})
    run_and_push(project, "c")
    assert {first, second} < set(forge.git("rev-list", INTEGRATION).split())
    assert forge.text("a.txt") == "reviewed"
    assert forge.files() == project.files() >= {"note", "b.txt", "c.txt", "the base moved"}


@pytest.mark.slow
def test_a_reviewers_conflicting_commit_becomes_a_card(project, forge, reviewer):
    run_and_push(project, "a")
    theirs = push_to(reviewer, INTEGRATION, {"a.txt": "theirs\n"})
    project.add("b", steps=[write("a.txt", "ours\n"), finish()])
    project.fleet("run")
    assert "conflict-" in project.fleet("pr", code=1)
    assert forge.git("rev-parse", INTEGRATION) == theirs
    project.server.scripts["Bring over: A reviewer's commit"] = [
        bash(r"sed -i '/^[<=>]\{7\}/d' a.txt"),
        finish(),
    ]
    project.fleet("run")
    project.fleet("pr")
    assert forge.text("a.txt") == "ours\ntheirs" and theirs in forge.git("rev-list", INTEGRATION)


@pytest.mark.slow
def test_a_reviewers_commit_that_breaks_the_checks_does_not_reach_the_branch(
    project, forge, reviewer
):
    project.configure('verify = "test ! -f broken"')
    run_and_push(project, "a")
    theirs = push_to(reviewer, INTEGRATION, {"broken": ""})
    assert "test ! -f broken" in project.fleet("pr", code=1)
    assert "broken" not in project.files() and forge.git("rev-parse", INTEGRATION) == theirs
    project.server.scripts["Bring over: A reviewer's commit"] = [bash("mv broken mended"), finish()]
    project.fleet("run")
    project.fleet("pr")
    assert "mended" in forge.files() and theirs in forge.git("rev-list", INTEGRATION)


def test_a_protected_main_is_fetched_at_each_run(project, forge, reviewer):
    project.put({"fleet.toml": f'base = "origin/{BASE}"'})
    head = project.git("rev-parse", "HEAD")
    run_and_push(project, "a")
    assert "fleet pr" in project.fleet("land", code=1)
    push_to(reviewer, INTEGRATION, {"note": ""})
    reviewer.git("switch", "-q", BASE)
    reviewer.git("merge", "--squash", f"origin/{INTEGRATION}")
    reviewer.git("commit", "-qm", "Squashed on the forge")
    reviewer.git("revert", "--no-edit", "HEAD")
    reviewer.git("push", "-q")

    run_and_push(project, "b")
    assert forge.git("log", "--format=%s", f"{BASE}..{INTEGRATION}") == "b"
    assert forge.files() == {"README.md", "b.txt"} and project.git("rev-parse", "HEAD") == head


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_are_worked_on_landed_and_pushed(project, forge):
    project.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    project.add(
        "a",
        "--verify",
        "grep -q weights new.bin",
        steps=[bash("cp old.bin new.bin; echo >> new.bin"), finish()],
    )
    assert "git lfs install" in project.fleet("run", code=2)
    project.git("lfs", "install", "--local")
    project.commit({"old.bin": "weights"})
    project.fleet("run")
    project.fleet("pr")
    project.fleet("land")
    assert project.text("new.bin").startswith("version https://git-lfs")
    assert (project.root / "new.bin").read_text() == "weights\n"
    assert "weights\n" in {file.read_text() for file in forge.root.glob("lfs/objects/*/*/*")}
