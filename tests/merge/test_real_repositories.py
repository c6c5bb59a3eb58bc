"""Each kind of repository works, or is refused before any work with the cause."""

import os
import shutil
import subprocess

import pytest

from tests.support.project import INTEGRATION, Scratch
from tests.support.scripted_server import after, bash, finish, write

LOOK = "git status --short && git log -1 --format=%H"


def round_trip(project):
    project.add("a", "--verify", LOOK)
    project.add("b", "--verify", LOOK)
    project.fleet("run")
    project.commit({"meanwhile": ""})
    project.fleet("land")
    assert sorted(project.landed("HEAD")) == ["a", "b"]
    assert (project.root / "a.txt").exists() and project.git("status", "--porcelain") == ""
    project.git("fsck", "--no-dangling")


@pytest.mark.slow
def test_sha256(tmp_path, server):
    round_trip(Scratch(tmp_path / "sha", server).create("--object-format=sha256"))


@pytest.mark.parametrize(
    "option", ["--depth=1", "--shared", "--sparse", "--separate-git-dir=apart"]
)
def test_clones(project, tmp_path, option):
    project.commit({"deep/file": ""})
    source = project.root if option == "--shared" else project.root.as_uri()
    project.git("-C", tmp_path, "clone", "-q", option, source, "clone")
    clone = Scratch(tmp_path / "clone", project.server)
    round_trip(clone)
    assert "deep/file" in clone.files()


def test_a_linked_worktree_as_the_checkout(project, tmp_path):
    head = project.git("rev-parse", "HEAD")
    project.git("worktree", "add", "-q", "-b", "feature", tmp_path / "linked")
    round_trip(Scratch(tmp_path / "linked", project.server))
    assert project.git("rev-parse", "HEAD") == head and project.git("status", "--porcelain") == ""


def test_a_detached_head(project):
    project.git("switch", "-q", "--detach")
    round_trip(project)


def test_no_configured_identity(project, tmp_path):
    (tmp_path / "gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    project.add("a")
    project.fleet("run")
    assert project.git("log", "-1", "--format=%an", INTEGRATION) == "fleet"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_required_signing(project, tmp_path):
    for name, value in {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "user.signingKey": tmp_path / "key",
    }.items():
        project.git("config", name, value)
    project.add("a")
    assert "cannot sign" in project.fleet("run", code=2) and not project.server.requests
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True
    )
    project.fleet("run")
    project.commit({"meanwhile": ""})
    project.fleet("land")
    assert "gpgsig" in project.git("cat-file", "commit", "HEAD")


def test_no_hook_but_commit_msg_runs(project, tmp_path):
    hooks = (
        "pre-commit",
        "post-commit",
        "post-checkout",
        "post-merge",
        "reference-transaction",
        "post-index-change",
    )
    for name in hooks:
        project.put({f".git/hooks/{name}": f"#!/bin/sh\ntouch '{tmp_path}/ran'"})
        (project.root / ".git/hooks" / name).chmod(0o755)
    project.add("a")
    project.fleet("run")
    project.fleet("land")
    assert not (tmp_path / "ran").exists()


def test_modes_links_renames_and_odd_names(project):
    project.commit(
        {"old": "kept\n" * 20, "folder/inner": "", "file": "", "linked/inner": "", "kind": "1"}
    )
    commands = [
        "mv old new; touch tool; chmod +x tool; ln -s README.md link",
        "rm -r folder file linked kind; touch folder; mkdir file; touch file/inner",
        "ln -s file linked; ln -s a kind",
        r"touch -- -rf ':(top)*' 'é \"q\"' $'line\nbreak' $'latin\xe9'",
    ]
    project.add("a", "--verify", "test -x tool -a -L link", steps=[*map(bash, commands), finish()])
    project.add("child", "--after", "a")
    project.fleet("run")
    odd = {"-rf", ":(top)*", r"é \"q\"", "line\nbreak", "latin\udce9"}
    plain = {
        "README.md",
        "new",
        "tool",
        "link",
        "folder",
        "file/inner",
        "linked",
        "kind",
        "child.txt",
    }
    assert project.files() == odd | plain
    project.fleet("show", "a")
    project.fleet("land")
    assert os.access(project.root / "tool", os.X_OK) and (project.root / "linked").is_symlink()


def test_git_init_in_a_subfolder_loses_no_file(project):
    commit = "git add . && git -c user.name=a -c user.email=a@a commit -qm x"
    steps = [
        bash("git init -q sub && git init -q sub/deep && touch sub/deep/b"),
        bash(f"git init -q other && cd other && touch a && {commit}"),
        write("other/later"),
        finish(),
    ]
    project.add("a", steps=steps)
    project.fleet("run")
    assert project.files() == {"README.md", "sub/deep/b", "other/a", "other/later"}


def test_submodules_are_there_to_read_and_are_left_as_they_are(project, tmp_path):
    library = Scratch(tmp_path / "library", project.server).create()
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor/lib"
    )
    project.git("commit", "-qm", "Add a submodule")
    steps = [write("vendor/lib/README.md"), bash("cp vendor/lib/README.md copy"), finish()]
    project.add("a", "--verify", "cmp copy vendor/lib/README.md", steps=steps)
    project.add("b", "--after", "a", "--verify", "test -f vendor/lib/README.md")
    project.fleet("run")
    assert "submodule" in project.server.results("a")[0]
    assert project.card("a")["files"] == ["copy"] and "vendor/lib" in project.files()


def test_a_branch_named_fleet_is_in_the_way(project):
    project.git("branch", "fleet")
    project.add("a")
    assert "git branch -m" in project.fleet("run", code=2)


def test_worktrees_never_go_inside_the_checkout(project, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", str(project.root / "state"))
    project.add("a")
    assert "outside" in project.fleet("run", code=2)
    assert project.git("status", "--porcelain") == ""


def test_a_worktree_that_cannot_be_made_fails_its_card_and_no_agent_runs_elsewhere(project):
    def break_checkouts():
        project.put({".git/info/attributes": "a filter=broken\n"})
        for name, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
            project.git("config", f"filter.broken.{name}", value)

    project.add("parent", "--review", steps=[write("a"), finish()])
    project.fleet("run", code=3)
    break_checkouts()
    project.fleet("reject", "parent", "-m", "Again")
    assert "smudge filter" in project.fleet("run", code=1)
    assert len(project.server.requests) == 2 and project.git("status", "--porcelain") == ""


def test_files_that_git_cannot_commit_are_kept(project, tmp_path):
    project.put({".git/info/attributes": "*.odd filter=broken\n"})
    project.git("config", "filter.broken.clean", "false")
    project.git("config", "filter.broken.required", "true")
    project.add("a", steps=[write("precious.odd", "only copy")])
    assert "files are kept" in project.fleet("run", code=1)
    assert "rescued" in project.fleet("gc")
    assert [file.read_text() for file in tmp_path.rglob("precious.odd")] == ["only copy"]


def test_the_users_own_git_lock_is_neither_needed_nor_removed(project):
    lock = project.root / ".git/index.lock"
    project.add("a", steps=[after(lock.touch, write("a")), finish()])
    project.fleet("run")
    project.add("b")
    project.fleet("run")
    assert "+x" in project.fleet("diff", "a") and lock.exists()
