"""Absurd tool arguments from a model, and absurd listings from a server."""

import json

import pytest
from mcp_types import Tool

from mcp_servers.builtin import relay_server
from mcp_servers.errors import ToolFailure
from mcp_servers.hub.arguments import ArgumentValidator
from mcp_servers.hub.connection import Connection
from mcp_servers.hub.tools import discover
from mcp_servers.permissions.policy import Policy, Verdict
from tests.support.scripted_server import call, finish, write


async def listed(*schemas):
    async def listing():
        return [Tool(name="t", input_schema={"type": "object", **each}) for each in schemas]

    connection = Connection.in_process("odd", lambda: relay_server("odd", listing, None))
    try:
        return await discover(connection)
    finally:
        await connection.close()


def nested(levels):
    return json.loads('{"not":' * levels + "{}" + "}" * levels)


@pytest.mark.parametrize(
    "arguments", ['{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud800"}', {"a": "\ud800"}, nested(300)]
)
def test_arguments_that_no_server_can_be_sent_are_refused(arguments):
    with pytest.raises(ToolFailure, match=r"Call it again as t\(\)"):
        ArgumentValidator("t", {"properties": {}}).parse(arguments, may_ignore=False)


def test_absurd_numbers_and_texts_do_not_stop_a_card(project):
    steps = [
        call("read", path="a", offset=-(10**30), limit=10**30),
        call("read", path="a", offset=10**30),
        call("bash", command="echo ran", timeout=10**30),
        call("search", pattern="a\0b"),
        call("search", pattern="a" * 200_000),
        call("read", path="a" * 5000),
        call("read", path="a\0"),
    ]
    project.add("a", steps=[write("a", "text"), *steps, finish()])
    project.fleet("run")
    wanted = ["text", "smaller offset", "ran", "NUL", "too long", "too long", "relative"]
    for part, result in zip(wanted, project.server.results("a")[1:], strict=False):
        assert part in result
    assert project.landed() == ["a"]


@pytest.mark.parametrize("line", ["eval " * 400, "env " * 40_000, "a;" * 50_000], ids=len)
def test_a_line_too_large_to_judge_is_denied_where_a_rule_could_apply(line):
    decision = Policy(deny=["bash(rm *)"]).decide("bash", {"command": line}, read_only=False)
    assert decision.verdict is Verdict.DENY and "too" in decision.rule


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": None},
        {"required": None},
        {"$ref": "#"},
        {"properties": {"a": {"pattern": r"\p{L}"}}},
    ],
)
async def test_a_tool_with_a_faulty_schema_can_still_be_called(schema):
    (tool,) = await listed(schema, schema)
    assert tool.checker.parse({"a": "x", "b": None}, may_ignore=False) == ({"a": "x"}, "")


async def test_a_tool_whose_schema_is_too_deep_is_left_out():
    assert await listed(nested(150)) == []
