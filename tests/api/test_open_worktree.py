"""A `fleet open` worktree can run the card's tests, and outlasts what happens to its folders."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fleet.project import Project
from fleet.workspaces.pool import clear_abandoned
from mcp_servers.sandbox.fallbacks import Landlock
from tests.recovery.test_damaged_files import BRANCH, abandon_worktree
from tests.support.project import Scratch
from tests.support.scripted_server import bash, finish, write


def held(project, *steps):
    project.add("a", "--review", steps=[*steps, finish()] if steps else None)
    project.fleet("run", code=3)
    return open_card(project)


def open_card(project):
    path = next(line for line in project.fleet("open", "a").splitlines() if line.startswith("/"))
    return Scratch(Path(path), project.server)


def land(project):
    project.fleet("approve", "a")
    project.fleet("run")


def shell(folder, command):
    return subprocess.check_output(["bash", "-ec", command], cwd=folder, text=True).strip()


def renamed(project):
    return replace(project, root=project.root.rename(project.root.with_name("renamed")))


def copied(project):
    return replace(project, root=shutil.copytree(project.root, project.root.with_name("copy")))


@pytest.mark.slow
def test_an_editable_install_imports_the_cards_code(project, tmp_path):
    project = replace(project, root=project.root.rename(tmp_path / "plain"))
    project.commit({"src/app.py": "print('checkout')", ".gitignore": ".venv\n"})
    venv = project.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "app.pth").write_text(f"{project.root}/src\n")
    project.put({".venv/bin/tool": f"#!{venv}/bin/python\nimport app"})
    (venv / "bin/tool").chmod(0o755)
    opened = held(project, bash("echo \"print('card')\" >src/app.py"))
    assert project.elsewhere("open", "a") == f"{opened.root}\n"
    assert shell(opened.root, ". .venv/bin/activate; tool; rm .venv/bin/tool") == "card"
    assert shell(project.root, ".venv/bin/tool") == "checkout"


def test_links_in_node_modules_lead_to_the_cards_code(project, tmp_path):
    project.commit({"packages/lib/name": "checkout"})
    (modules := project.root / "node_modules").mkdir()
    (tmp_path / "outside").write_text("outside")
    (modules / "relative").symlink_to("../packages/lib")
    (modules / "absolute").symlink_to(project.root / "packages/lib")
    (modules / "outside").symlink_to("../../outside")
    opened = held(project, bash("printf 'card ' >packages/lib/name"))
    assert shell(opened.root / "node_modules", "cat */name outside") == "card card outside"


def test_copies_are_not_edits_even_if_committed_there(project):
    project.configure('[workspace]\ncopy = ["local.ini"]')
    project.put({"local.ini": "mine"})
    opened = held(project)
    opened.put({"local.ini": "changed"})
    assert (open_card(project).root / "local.ini").read_text() == "changed"
    opened.commit({"local.ini": "changed", "fix": ""})
    land(project)
    assert project.files() == {"README.md", "fleet.toml", "a.txt", "fix"}
    assert (project.root / "local.ini").read_text() == "mine"


def test_nothing_is_copied_through_a_link_and_setup_does_not_run(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    project.add("a", "--review", steps=[bash(f"ln -s {outside} conf"), finish()])
    project.fleet("run", code=3)
    project.configure(f'setup = "touch {outside}/ran"\n[workspace]\ncopy = ["conf/local"]')
    project.put({"conf/local": ""})
    assert "Run there: touch" in project.fleet("open", "a")
    assert not list(outside.iterdir())


def test_submodules_are_filled_in(project, tmp_path):
    library = Scratch(tmp_path / "library", project.server).create()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    project.git("commit", "-m", "Add a submodule")
    opened = held(project, write("b"))
    assert (opened.root / "lib/README.md").exists() and not opened.git("status", "--short")
    opened.git("submodule", "update", "--init")
    assert opened.git("-C", "lib", "remote", "get-url", "origin") == str(library.root)
    land(project)
    assert project.files() == {"README.md", ".gitmodules", "lib", "b"}
    opened.put({"lib/README.md": "mine"})
    assert "it has edits" in project.fleet("gc")
    opened.git("-C", "lib", "restore", ".")
    project.fleet("gc")
    assert not opened.root.exists() and (project.root / "lib/README.md").exists()


@pytest.mark.parametrize(
    "event",
    [
        "renamed",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("new home", "moved home", "moved", "pruned", "deleted")
        ),
    ],
)
def test_edits_land_whatever_happens_to_the_folders(project, tmp_path, monkeypatch, event):
    opened, home = held(project), Path(os.environ["FLEET_HOME"])
    opened.put({"a.txt": "my fix"})
    match event:
        case "renamed":
            project = renamed(project)
        case "new home":
            monkeypatch.setenv("FLEET_HOME", str(tmp_path / "new"))
        case "moved home":
            monkeypatch.setenv("FLEET_HOME", str(home.rename(tmp_path / "new")))
        case "moved":
            project.git("worktree", "move", opened.root, tmp_path / "nearer")
        case "pruned":
            shutil.rmtree(project.root / ".git/worktrees")
        case "deleted":
            opened.git("commit", "-am", "Mine")
            shutil.rmtree(home)
    assert "my fix" in project.fleet("diff", "a")
    opened = open_card(project)
    assert (opened.root / "a.txt").read_text() == "my fix"
    opened.put({"fleet.toml": "not the user's"})
    assert "a.txt" in opened.fleet("diff", "a") and "not the" not in opened.fleet("gc")
    (opened.root / "fleet.toml").unlink()
    opened.fleet("diff", "a")
    land(project)
    assert project.text("a.txt") == "my fix"
    project.fleet("land")
    project.fleet("gc")
    assert not opened.root.exists()


def test_approving_an_edited_landed_card_needs_no_sandbox(project, monkeypatch):
    def without_bubblewrap(name, *more, which=shutil.which, **options):
        return None if name == "bwrap" else which(name, *more, **options)

    monkeypatch.setattr(shutil, "which", without_bubblewrap)
    monkeypatch.setattr(Landlock, "find", lambda: None)
    project.configure('review = "after"\nverify = "true"\njobs = 1')
    project.add("a")
    project.add("b")
    project.fleet("run", "--no-sandbox")
    open_card(project).put({"a.txt": "my fix"})
    project.fleet("approve", "a", "b")
    project.fleet("deliver", "--no-sandbox")
    assert project.text("a.txt", "HEAD") == "my fix"


def test_a_copy_of_the_repository_leaves_the_originals_worktree_alone(project):
    opened = held(project)
    opened.put({"a.txt": "my fix"})
    copy = copied(project)
    land(copy)
    copy.fleet("gc")
    assert copy.text("a.txt") != "my fix" and open_card(copy).root != opened.root
    land(project)
    assert project.text("a.txt") == "my fix"


def test_a_new_repository_at_the_old_path_leaves_the_worktree_alone(project):
    opened = held(project)
    opened.put({"a.txt": "my fix"})
    moved = renamed(project)
    assert held(project.create()).root != opened.root
    land(moved)
    assert moved.text("a.txt") == "my fix"


async def test_a_stopped_runs_files_go_to_the_moved_repository_and_not_to_a_copy(project):
    owner = await abandon_worktree(project, f'["{BRANCH}", {{}}]')
    (owner.home / "pools/0123abcd/repository").symlink_to(owner.git_dir)
    for each, is_owner in ((copied, False), (renamed, True)):
        root = (found := each(project)).root
        await clear_abandoned(Project(root, root / ".git"))
        assert ("work" in found.files(BRANCH)) == is_owner


def test_a_home_of_an_unknown_user_is_an_error(project, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", "~nosuchuser/x")
    project.add("a")
    assert "FLEET_HOME is '~nosuchuser/x'" in project.fleet("run", code=2)
