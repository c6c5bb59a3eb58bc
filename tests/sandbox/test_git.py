"""An agent's git works on a private copy of the metadata, and no edit is dropped in silence."""

import shutil

import pytest

from tests.sandbox.commands import outputs
from tests.support.project import Scratch
from tests.support.scripted_server import bash, call, finish, write

BASE = "trunk/é"


def test_everyday_commands_work_and_leave_the_users_repository_alone(project, sandbox):
    project.commit({"old": "moved\n", "gone": "", "kept": "as it was\n"})
    project.git("tag", "-a", "v1", "-m", "One")
    config = (project.root / ".git/config").read_text()
    *changes, status, history = outputs(
        project,
        "git mv old new && git rm -q gone && echo spoiled | tee kept >README.md",
        "git restore kept && git checkout -q -- README.md && git config a.b c && echo more >>kept",
        "git stash -q && cat kept",
        "git stash pop -q && git config a.b",
        "git add -A && git status --short",
        "git describe && git commit -qm mine && git branch side && git log --format=%s -1",
    )
    assert changes[2].startswith("as it was\n[What is in git's stash is not part of your work")
    assert changes[3] == "c" and status == "D  gone\nM  kept\nR  old -> new"
    assert history == "v1\nmine"
    assert project.files() == {"README.md", "new", "kept", "done"}
    assert project.text("kept") == "as it was\nmore" and project.text("README.md") == "hello"
    assert (project.root / ".git/config").read_text() == config
    assert "side" not in project.git("branch") and project.git("stash", "list") == ""


def test_the_whole_change_shows_as_uncommitted_after_a_pause(project):
    project.put({".env": "A=1"})
    project.configure('workspace.copy = ".env"')
    steps = [bash("echo more >>README.md; touch new"), call("ask", question="Go on?")]
    project.add("a", steps=[*steps, bash("git status --short"), finish()])
    project.fleet("run", code=3)
    project.fleet("answer", "a", "Yes.")
    project.fleet("run")
    assert project.server.results("a")[2] == " M README.md\n?? new"


def test_a_check_sees_the_work_committed_and_the_base_by_name(project, tmp_path):
    project.git("update-ref", f"refs/remotes/origin/{BASE}", "HEAD")
    project.git("branch", "private")
    affected = f'test "$(git diff --name-only {BASE}...HEAD)" = done'
    check = f'{affected} && git rev-parse origin/{BASE} && test -z "$(git status --short)"'
    (branches,) = outputs(
        project,
        "git branch --format='%(refname:short)' --list '[a-z]*'; "
        f"git update-ref -d refs/heads/{BASE}; git config diff.noSuchKey 1",
        options=("--verify", check),
    )
    assert BASE in branches and "private" not in branches and project.landed() == ["a"]


def test_a_base_on_a_remote_also_goes_by_its_plain_name(project, tmp_path):
    project.git("-C", tmp_path, "clone", "-q", project.root, "clone")
    clone = Scratch(tmp_path / "clone", project.server)
    clone.git("switch", "-q", "-c", "work")
    clone.git("branch", "-D", BASE)
    clone.put({"fleet.toml": f'base = "origin/{BASE}"'})
    assert outputs(clone, f"git log -1 --format=%s {BASE}") == ["A person's commit"]


def test_staging_that_would_not_be_committed_is_pointed_out(project):
    project.commit({".gitignore": "*.log\n", "settings": ""})
    forced, untracked = outputs(
        project, "touch a.log; git add -f a.log", "git reset -q; git rm -q --cached settings"
    )
    assert "Ignored files are not committed, even if staged: a.log" in forced
    assert "for as long as it exists: settings" in untracked


@pytest.mark.parametrize("config", ["", 'permissions.sandbox = "off"'])
def test_an_edit_inside_a_submodule_is_refused_or_pointed_out(project, tmp_path, config):
    library = Scratch(tmp_path / "library", project.server).create()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    project.configure(config)
    edited, later = outputs(project, "echo changed >lib/README.md", "true")
    assert "ubmodule" in edited and later == "[It succeeded, with no output.]"
    assert (project.root / "lib/README.md").read_text() == "hello\n"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_can_be_compared_and_restored(project, sandbox):
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.commit(
        {".gitattributes": (project.root / ".gitattributes").read_text(), "a.bin": "big"}
    )
    touched, restored = outputs(
        project,
        "touch -d 2020-01-01 a.bin; git status --short",
        "echo other >a.bin; git restore a.bin; cat a.bin",
    )
    assert (touched, restored) == ("[It succeeded, with no output.]", "big")
    assert project.card("a")["files"] == ["done"]


@pytest.mark.skipif(not shutil.which("git-crypt"), reason="needs git-crypt")
def test_git_crypt_files_are_plain_for_the_agent_and_encrypted_in_commits(project):
    project.git("crypt", "init")
    project.commit({".gitattributes": "*.key filter=git-crypt\n", "a.key": "one\n", "b.key": "2\n"})
    status, text = outputs(
        project,
        "touch -d 2020-01-01 *.key; git status -s; git restore .; ls $(git rev-parse --git-dir)",
        "echo two >>a.key; cat a.key b.key",
    )
    assert ".key" not in status and "git-crypt" not in status and text == "one\ntwo\n2"
    assert project.card("a")["files"] == ["a.key", "done"] and "GITCRYPT" in project.text("a.key")
    project.fleet("deliver")
    assert (project.root / "a.key").read_text() == "one\ntwo\n"


def test_a_sparse_blobless_clone_stays_small(project, tmp_path):
    project.commit({"web/app.py": "", **{f"assets/{n}.py": f"n = {n}\n" for n in range(5)}})
    project.git("config", "uploadpack.allowFilter", "true")
    options = ("-q", "--filter=blob:none", "--sparse", project.root.as_uri(), "clone")
    project.git("-C", tmp_path, "clone", *options)
    clone = Scratch(tmp_path / "clone", project.server)
    clone.git("sparse-checkout", "set", "web")
    stash = bash("echo x >web/app.py; git stash -q && git stash pop -q && git status --short; ls")
    steps = [
        stash,
        write("tools/new.py"),
        call("ask", question="Go on?"),
        bash("ls tools"),
        finish(),
    ]
    clone.add("a", "--verify", "test -e tools/new.py -a ! -e assets", steps=steps)
    clone.fleet("run", code=3)
    clone.fleet("answer", "a", "Yes.")
    clone.fleet("run")
    results = clone.server.results("a")
    assert results[0] == " M web/app.py\nREADME.md\nweb" and results[3] == "new.py"
    assert {"assets/0.py", "tools/new.py"} < clone.files()
    assert clone.git("rev-list", "--objects", "--missing=print", "HEAD").count("?") == 5
