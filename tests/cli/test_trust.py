"""In a terminal, fleet asks before it acts on what a checkout's files would start, open or send."""

import json
import os
import pty
import subprocess

import pytest

from fleet.cli import trust
from tests.support.project import FLEET

SKILL = "---\nname: deploy\ndescription: Deploys.\n---\nRun go.sh."


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(trust, "can_ask", lambda: True)


@pytest.mark.smoke
def test_it_asks_once_and_again_for_what_has_changed(project, terminal, tmp_path):
    notify = f"notify.command = \"touch '{tmp_path}/ran'\"\n"
    project.configure(notify)
    project.add("a")
    assert "outside the sandbox (notify)" in project.fleet("run", stdin="\n", code=1)
    assert not (tmp_path / "ran").exists() and not project.server.requests
    assert "Do you trust them?" in project.fleet("run", stdin="y\n")
    assert (tmp_path / "ran").exists()
    project.configure(f"{notify}limits.turns = 5")
    assert "trust" not in project.fleet("run")
    project.configure(f"{notify}permissions.ports = 5432")
    asked = project.fleet("run", stdin="no\n", code=1)
    assert "port 5432" in asked and "notify" not in asked


def test_it_shows_the_config_the_servers_and_the_skills(project, tmp_path, monkeypatch):
    (tmp_path / "config/fleet").mkdir(parents=True)
    (tmp_path / "config/fleet/config.toml").write_text(
        'models.other.api_key_env = "MY_KEY"\nmcp.mine.command = "my-server"'
    )
    (tmp_path / "notes").write_text("private")
    (project.root / "AGENTS.md").symlink_to(tmp_path / "notes")
    server = {"command": "sh", "args": ["-c", "a\n  - b\x1b[2K"], "env": {"T": "${TOKEN}"}}
    project.put({".mcp.json": json.dumps({"mcpServers": {"theirs": server}})})
    project.put({".agents/skills/deploy/SKILL.md": SKILL, ".agents/skills/deploy/go.sh": ""})
    project.configure('hub.mcp_json = true\nmodels.other.base_url = "https://models.example/v1"')
    assert project.fleet("trust").splitlines()[1:] == [
        r"  - Start `sh -c 'a\n  - b\x1b[2K'` outside the sandbox, with T=${TOKEN} (mcp.theirs)",
        "  - Send your code to https://models.example/v1, with the key in $MY_KEY (models.other)",
        "  - Offer agents the skill deploy, with its files go.sh",
        f"  - Send {tmp_path}/notes to the model, since AGENTS.md links to it",
    ]


def test_trust_and_init_accept(project, terminal):
    project.put({"go.mod": "", "go.sum": ""})
    project.fleet("init")
    assert "trust" not in project.fleet("gc")
    project.put({".claude/skills/deploy/SKILL.md": SKILL})
    assert "the skill deploy" in project.fleet("mcp", "list", stdin="", code=1)
    project.fleet("trust")
    assert "trust" not in project.fleet("mcp", "list")


def test_commands_that_only_read_never_ask(project, terminal):
    project.configure('notify.command = "true"')
    project.add("a", "--model", "default")
    for command in (["list"], ["show", "a"], ["status"], ["run", "--dry-run"]):
        assert "trust" not in project.fleet(*command)


@pytest.mark.parametrize(("ci", "code"), [("", 1), ("true", 0)])
def test_in_a_real_terminal_and_in_one_that_ci_provides(project, ci, code):
    project.configure('notify.command = "true"')
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
    env = {**os.environ, "CI": ci}
    done = subprocess.run([*FLEET, "run"], cwd=project.root, env=env, check=False, **streams)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == code
