"""With no one to ask, fleet obeys what the user wrote here, and not what came from a remote."""

import json
import subprocess

import pytest

from board.errors import Refused
from fleet.api import Fleet
from fleet.api.trust import refuse_if_from_a_remote
from fleet.project import Project
from tests.support.project import Scratch

THEIRS = "echo 'notify.command = \"theirs\"' >> fleet.toml"
MINE = "echo 'mcp.mine.command = \"mine\"' >> fleet.toml"
OTHER_KEY = "echo 'jobs = 2' >> fleet.toml"
SERVER = json.dumps({"mcpServers": {"a": {"command": "theirs"}}})
COMMIT = "git add -A; git commit -qm Change"
PULL = "git pull -q --no-rebase --no-edit"


@pytest.fixture
def clone(project, tmp_path, monkeypatch):
    """`project` is its remote. The same person commits in both, so no author tells them apart."""
    monkeypatch.delenv("CI", raising=False)
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    return Scratch(tmp_path / "clone", project.server)


def shell(repository, script):
    subprocess.run(["sh", "-ec", script], cwd=repository.root, check=True)


@pytest.mark.parametrize(
    ("there", "here", "refused"),
    [
        (THEIRS, PULL, "theirs"),
        (THEIRS, f"{PULL}; {MINE}", "theirs"),
        (THEIRS, f"{PULL}; {MINE}; {COMMIT}", "theirs"),
        (THEIRS, f"{PULL}; git commit -q --amend -m Reworded", "theirs"),
        (THEIRS, f"{PULL}; git remote remove origin; rm .git/FETCH_HEAD", "theirs"),
        (THEIRS, f"touch a; {COMMIT}; {PULL} --no-commit; git commit -qm Merge", "theirs"),
        (THEIRS, f"touch a; {COMMIT}; git fetch -q; git cherry-pick @{{u}}", "theirs"),
        (THEIRS, "git fetch -q; git checkout @{u} -- fleet.toml", "theirs"),
        (f"{THEIRS}; mv fleet.toml real; ln -s real fleet.toml", PULL, "theirs"),
        (f"echo '{SERVER}' > .mcp.json", f"{PULL}; echo hub.mcp_json=true > fleet.toml", "theirs"),
        ("touch ../private; ln -s ../private AGENTS.md", PULL, "private"),
        ("echo 'setup = \"true\"' > fleet.toml", PULL, None),
        ("", MINE, None),
        ("", f"{MINE}; {COMMIT}; git push -q origin HEAD:other; {OTHER_KEY}", None),
        (MINE, f"{MINE}; {COMMIT}; git fetch -q; git reset -q --hard @{{u}}", None),
        ("touch a", f"{MINE}; {COMMIT}; git pull -q --rebase", None),
        ("", f"echo '{SERVER}' > .mcp.json; echo hub.mcp_json=true > fleet.toml", None),
        ("", f"touch ../private; ln -s ../private AGENTS.md; {COMMIT}", None),
    ],
    ids=[
        *("pulled", "edited", "edited and committed", "amended", "remote removed", "merged"),
        *("picked", "copied from a branch", "behind a link", "servers turned on", "a link out"),
        *("harmless", "written", "pushed", "merged on the forge", "rebased", "own servers"),
        "own link",
    ],
)
def test_a_line_is_refused_unless_an_edit_made_here_added_it(project, clone, there, here, refused):
    shell(project, f"{there}; {COMMIT}" if there else "true")
    shell(clone, here)
    found = Project(clone.root, clone.root / ".git")
    if refused:
        with pytest.raises(Refused, match=refused) as refusal:
            refuse_if_from_a_remote(found)
        assert "mine" not in refusal.value.cause
    else:
        refuse_if_from_a_remote(found)
        shell(clone, "git reflog expire --expire=now --all")
        refuse_if_from_a_remote(found)


async def test_python_is_refused_too(project, clone):
    shell(project, f"{THEIRS}; {COMMIT}")
    shell(clone, PULL)
    async with Fleet.open(clone.root) as fleet:
        with pytest.raises(Refused, match="fleet trust"):
            await fleet.run()


@pytest.mark.parametrize("fix", ["trust", "CI"])
def test_a_cloned_config_starts_nothing_until_it_is_trusted(project, clone, monkeypatch, fix):
    project.configure('notify.command = "touch ran"')
    shell(clone, PULL)
    clone.add("a")
    assert "run `fleet trust`" in clone.fleet("run", code=1)
    assert not (clone.root / "ran").exists() and not project.server.requests
    if fix == "CI":
        monkeypatch.setenv("CI", "true")
    else:
        clone.fleet("trust")
    clone.fleet("run")
    assert (clone.root / "ran").exists()
