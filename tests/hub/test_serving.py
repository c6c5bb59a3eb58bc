"""Fleet's own servers, as an outside MCP client sees them over stdio."""

import json
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.support.project import FLEET
from tests.support.scripted_server import bash, finish, write


def client(project, *args):
    command = {"command": FLEET[0], "args": [*FLEET[1:], "mcp", *args, str(project.root)]}
    return Client(StdioServerParameters(**command, env=dict(os.environ)))


async def text(session, tool, /, **arguments):
    return (await session.call_tool(tool, arguments)).content[0].text


async def test_a_client_adds_cards_runs_them_follows_and_reads_the_diff(project):
    project.server.scripts["Greet"] = [write("hi.txt", "hi\n"), finish()]
    async with client(project, "serve") as session:
        assert await text(session, "add_card", title="Greet", verify=["test -f hi.txt"]) == "greet"
        assert "Did you mean 'greet'" in await text(session, "add_card", title="x", after=["gret"])
        cursor, types = json.loads(await text(session, "start_run"))["cursor"], []
        while "run_finished" not in types:
            news = json.loads(await text(session, "follow_run", cursor=cursor))
            cursor, types = news["cursor"], types + [event["type"] for event in news["events"]]
        assert types == [
            "run_started",
            "card_started",
            "card_finished",
            "card_landed",
            "run_finished",
        ]
        assert "+hi" in await text(session, "read_diff", id="greet")
        assert [card["status"] for card in json.loads(await text(session, "list_cards"))] == [
            "done"
        ]


async def test_a_run_that_cannot_start_says_why(project):
    project.put({"fleet.toml": "jbos = 1"})
    async with client(project, "serve") as session:
        assert "Did you mean 'jobs'" in await text(session, "start_run")


async def test_the_workspace_server_stands_alone(project):
    async with client(project, "workspace") as session:
        await text(session, "write", path="new.txt", content="needle")
        assert await text(session, "search", pattern="need.e") == "new.txt\n1:needle"
        assert await text(session, "bash", command="cat new.txt") == "needle"
        assert (await session.call_tool("read", {"path": "../gitconfig"})).is_error


@pytest.fixture
def secrets(project, monkeypatch):
    monkeypatch.setenv("PLAIN", "open sesame")
    project.configure('hub.secrets = ["PLAIN"]')
    project.commit({"keys": (secrets := f"open sesame glpat-{'x' * 20}")})
    project.add("a", steps=[bash("cp keys copy"), finish()])
    project.fleet("run", code=3)
    return secrets


async def test_neither_server_shows_a_secret(project, secrets):
    shown = "[REDACTED:PLAIN] [REDACTED:gitlab-token]"
    async with client(project, "serve") as session:
        assert f"+{shown}" in await text(session, "read_diff", id="a")
    async with client(project, "workspace") as session:
        assert shown in await text(session, "read", path="keys")
        assert await text(session, "bash", command="cat keys") == shown
        assert "not shown" in await text(session, "write", path="keys", content=shown)
    assert (project.root / "keys").read_text() == secrets


async def test_absurd_arguments_get_an_error_that_names_the_fix(project):
    calls = [
        ("follow_run", {"cursor": 2**63}, "out of range"),
        ("follow_run", {"cursor": -1}, "out of range"),
        ("follow_run", {"wait": -1}, "0 or more"),
        ("follow_run", {"wait": "nan"}, "0 or more"),
        ("show_card", {"id": "x" * 100_000}, "too long"),
        ("read_diff", {"id": "a\0"}, "no card"),
        ("start_run", {"ids": ["x" * 100_000]}, "too long"),
        ("add_card", {"title": "x", "after": ["x" * 100_000]}, "too long"),
        ("add_card", {"title": "x", "id": "a\0"}, "letters, digits"),
        ("add_card", {"title": "x\0"}, "NUL"),
    ]
    async with client(project, "serve") as session:
        for tool, arguments, message in calls:
            result = await session.call_tool(tool, arguments)
            assert result.is_error and message in result.content[0].text
        assert await text(session, "list_cards") == "[]"
        assert await text(session, "list_decisions") == "[]"
        names = [tool.name for tool in (await session.list_tools()).tools]
        assert [name for name in names if "deci" in name] == ["list_decisions"]
