"""The real OpenCode, through its preset. Its model is scripted."""

import json
import os
from pathlib import Path

import pytest

from tests.support.project import assert_none_left
from tests.support.scripted_server import Step, call, in_order

PROGRAM = os.environ.get("FLEET_TEST_OPENCODE")
pytestmark = [
    pytest.mark.offline,
    pytest.mark.skipif(not PROGRAM, reason="FLEET_TEST_OPENCODE does not name its program"),
]

_FETCHING = "MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS CLAUDE_CODE EXTERNAL_SKILLS PROJECT_CONFIG"


@pytest.fixture
def opencode(project, home, monkeypatch):
    """Set up so that it has nothing to fetch."""
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": project.server.url},
        "models": {"scripted": {"tool_call": True}},
    }
    settings = {"provider": {"local": provider}, "model": "local/scripted"}
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in _FETCHING.split()}
    env |= {"OPENCODE_PURE": "1", "OPENCODE_SERVER_PASSWORD": "x", "npm_config_offline": "true"}
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    files = {"package-lock.json": json.dumps(lock), "node_modules/.keep": ""}
    for name, text in files.items():
        (file := home / ".config/opencode" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    login = json.dumps([f"~/.config/opencode/{name}" for name in files])
    variables = "".join(f"env.{name} = '{value}'\n" for name, value in env.items())
    return f"[agents.opencode]\nlogin = {login}\n{variables}"


def say(text):
    return Step(text=text, finish_reason="stop")


def shell(command):
    return call("bash", command=command, description="Run it")


def test_a_card_through_a_check_a_refusal_an_approval_and_a_restart(project, opencode):
    project.configure(f'[permissions]\ndeny = "bash(rm *)"\nask = "bash(cp *)"\n{opencode}')
    todo = {"id": "1", "content": "Write the greeting", "status": "pending", "priority": "high"}
    project.server.scripts["summary"] = [say("A title")]
    project.server.scripts["Greet"] = in_order(
        call("todowrite", todos=[todo]),
        call("write", filePath="greeting.txt", content="hello\n"),
        call("fleet_add_card", title="Translate it", body="Into French."),
        shell("rm README.md"),
        say("Done."),
        shell("cp greeting.txt copy.txt"),
        shell("cp greeting.txt copy.txt"),
        say("Wrote and copied the greeting."),
    )
    project.fleet("add", "Greet", "--id", "card", "--agent", "opencode", "--verify", "cat copy.txt")

    project.fleet("run", code=3)
    assert project.card("card")["reason"] == 'bash(cp greeting.txt copy.txt) [ask = "bash(cp *)"]'
    assert project.text("greeting.txt", "fleet/cards/card") == "hello"
    project.fleet("approve", "card")
    assert "opencode has loaded its session" in project.fleet("run", code=3)

    print(log := project.fleet("log", "card"))
    assert project.statuses() == {"card": "done", "translate-it": "draft"}
    assert project.files() == {"README.md", "fleet.toml", "greeting.txt", "copy.txt"}
    assert project.card("card")["summary"] == "Wrote and copied the greeting."
    assert "Write the greeting" in log
    told = json.dumps(project.server.requests_of("Greet")[-1]["messages"])
    for news in ("Refused by the rule deny", "The check failed", "A person has approved"):
        assert told.count(news) == 1
    assert_none_left("opencode acp")
