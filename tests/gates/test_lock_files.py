"""Lock files that two cards have changed, and files that `setup` has to mend."""

import json
import shutil
import subprocess

import pytest

from tests.support.scripted_server import bash, finish, in_order, together, write

# Stands in for uv. It pins each file of wants/ at the version that it has, or else at the latest.
UV = """#!/bin/sh
test -e wants/broken && { echo no such package; exit 1; }
for name in $(ls wants); do
  old=$(grep -A1 "^name = \\"$name\\"" uv.lock | tail -n +2)
  test -e wants/upgrades && old=
  printf '[[package]]\\nname = "%s"\\n%s\\n' $name "${old:-version = \\"latest\\"}"
  printf 'source = { registry = "r" }\\n\\n\\n'
done > new.tmp; mv new.tmp uv.lock
"""


def uv_lock(**versions):
    entry = '[[package]]\nname = "{}"\nversion = "{}"\nsource = {{ registry = "r" }}\n\n\n'
    return "".join(entry.format(*each) for each in sorted(versions.items()))


@pytest.fixture
def with_uv(project, tmp_path, monkeypatch):
    (uv := tmp_path / "bin/uv").parent.mkdir()
    uv.write_text(UV)
    uv.chmod(0o755)
    monkeypatch.setenv("PATH", str(uv.parent), prepend=":")
    project.commit({"wants/m": "", "wants/n": "", "uv.lock": uv_lock(m=1, n=1)})


def land_after_a_commit(project, work, files, *rework, code=0):
    """The card is finished when the base gets these files."""
    project.add("a", "--review", steps=in_order(work + finish(), *rework, finish()))
    project.fleet("run", code=3)
    project.commit(files)
    project.fleet("approve", "a")
    project.fleet("run", code=code)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_two_new_workspaces_land_and_one_is_undone_with_no_agent(project):
    npmrc = "offline=true\nupdate-notifier=false\n"
    project.commit({"package.json": '{"name": "p", "workspaces": ["w/*"]}', ".npmrc": npmrc})
    lock = "npm install --package-lock-only --no-audit"
    subprocess.run(lock.split(), cwd=project.root, check=True, capture_output=True)
    project.git("add", "package-lock.json")
    project.configure('review = "after"')
    both = together(2)
    for card in "ab":
        manifest = write(f"w/{card}/package.json", json.dumps({"name": card}))
        project.add(card, steps=[both(manifest + bash(lock) + finish())])
    project.fleet("run", "--jobs", "2")

    def members():
        return [p for p in json.loads(project.text("package-lock.json"))["packages"] if "w/" in p]

    assert members() == ["w/a", "w/b"]
    first, second = project.landed()
    assert "its agent" not in project.fleet("undo", first, "--yes")
    assert members() == [f"w/{second}"] and project.card(second)["status"] == "done"
    assert project.card(second)["attempts"] == 0


def test_an_upgrade_that_only_the_lock_file_shows_is_kept(project, with_uv):
    theirs = {"wants/a": "", "uv.lock": uv_lock(a=1, m=1, n=1)}
    land_after_a_commit(project, write("uv.lock", uv_lock(m=1, n=2)), theirs)
    assert project.text("uv.lock") == uv_lock(a=1, m=1, n=2).strip()


def test_an_approval_stands_when_the_lock_file_is_made_again(project, with_uv):
    own = write("wants/y") + write("uv.lock", uv_lock(m=1, n=1, y=1))
    land_after_a_commit(project, own, {"wants/z": "", "uv.lock": uv_lock(m=1, n=1, z=1)})
    assert project.text("uv.lock") == uv_lock(m=1, n=1, y="latest", z=1).strip()
    assert project.card("a")["approved"]


def test_after_a_conflict_the_agent_gets_a_lock_file_that_was_made_again(project, with_uv):
    own = write("wants/y") + write("uv.lock", uv_lock(m=1, n=1, y=1)) + write("README.md", "own")
    theirs = {"wants/z": "", "uv.lock": uv_lock(m=1, n=1, z=1), "README.md": "theirs"}
    land_after_a_commit(project, own, theirs, write("README.md", "both"), code=3)
    lock = project.text("uv.lock", "fleet/cards/a")
    assert lock == uv_lock(m=1, n=1, y="latest", z=1).strip()
    assert "uv.lock" not in project.card("a")["reason"]


@pytest.mark.parametrize(
    ("new", "told"), [("broken", "no such package"), ("upgrades", "uv.lock has been made again")]
)
def test_a_tool_that_fails_or_moves_other_versions_lands_nothing(project, with_uv, new, told):
    own = write(f"wants/{new}") + write("uv.lock", uv_lock(m=1, n=1, y=1))
    land_after_a_commit(project, own, {"uv.lock": uv_lock(m=2, n=1)}, code=3)
    assert project.landed() == [] and told in json.dumps(project.server.requests)


def test_a_tree_that_setup_has_to_mend_lands_only_once_it_is_mended(project):
    project.commit({"source": "1\n", "made": "1\n", "stamp": "", "same": ""})
    project.configure('setup = "cp source made; echo x >> stamp; touch same"')
    steps = in_order(write("source", "2\n") + finish(), bash("touch made"), finish())
    project.add("a", steps=steps)
    assert "`setup` has to change made on the merged tree" in project.fleet("run")
    assert (project.text("made"), project.text("stamp")) == ("2", "")
