"""The MCP files of other clients, in their own dialects."""

import json
import sys

import pytest

from board.errors import InvalidInput
from fleet.config.loading import load
from tests.hub.test_servers import AWKWARD, DONE
from tests.support.scripted_server import call

VS_CODE = """{
\t// Shared by the team.
\t"inputs": [{"id": "api-key", "type": "promptString"}, {"id": "zone", "default": "eu"}],
\t"servers": {
\t\t"s": {
\t\t\t"type": "stdio", "command": "run", /* see https://example.com */
\t\t\t"args": ["${workspaceFolder}${/}x", "http://a//b", 8080,],
\t\t\t"env": {"KEY": "${input:api-key}", "ZONE": "${input:zone}", "A": "${env:A}", "B": null},
\t\t},
\t\t"off": {"command": "x", "disabled": true, "envFile": ".env"},
\t},
}
"""


def loaded(root, files, config=""):
    for name, content in files.items():
        (root / name).write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
    (root / "fleet.toml").write_text(f"hub.mcp_json = {json.dumps(list(files))}\n{config}")
    return load(root).servers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_vs_codes_comments_and_variables(tmp_path, encoding):
    (server,) = loaded(
        tmp_path, {"m.json": VS_CODE.replace("\n", "\r\n").encode(encoding)}
    ).values()
    assert server.args == [f"{tmp_path}/x", "http://a//b", "8080"]
    assert server.env == {"KEY": "${API_KEY}", "ZONE": "${ZONE:-eu}", "A": "${A}"}


def test_every_wrapper_is_read_and_the_first_of_a_name_wins(tmp_path):
    def entry(name):
        return {name: {"url": f"http://localhost/{name}/sse"}, "all": {"command": name}}

    files = {
        "cursor.json": {"mcpServers": entry("a")},
        "settings.json": {"editor.tabSize": 2, "mcp": {"servers": entry("b")}},
        "claude.json": {"projects": {str(tmp_path): {"mcpServers": entry("c")}, "/x": entry("x")}},
        "plugin.json": entry("d"),
    }
    servers = loaded(tmp_path, files, "mcp.d.enabled = false")
    assert servers.keys() == {"a", "b", "c", "all"}
    assert servers["all"].command == "a" and servers["a"].sse


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "${config:python.path}"},
        {"command": "x", "envFile": ".env"},
        {"type": "ws", "url": "ws://localhost"},
    ],
)
def test_what_cannot_be_honoured_names_the_file_and_can_be_turned_off(tmp_path, entry):
    files = {"team.json": {"servers": {"s": entry}}}
    with pytest.raises(InvalidInput, match=r"team\.json: the server 's'"):
        loaded(tmp_path, files)
    assert loaded(tmp_path, files, "mcp.s.enabled = false") == {}


def test_a_teammates_server_is_skipped_and_a_missing_variable_is_not(project, monkeypatch):
    ours = {"command": sys.executable, "args": [AWKWARD], "cwd": "tools", "env": {"A": "${NEEDED}"}}
    theirs = {"command": "./design-tool", "env": {"KEY": "${ONLY_THEIRS}"}}
    project.commit({".mcp.json": json.dumps({"odd": ours, "design": theirs}), "tools/x": ""})
    project.configure("hub.mcp_json = true")
    project.add("a", steps=[call("odd__whoami"), *DONE])
    assert "in .mcp.json needs the variable NEEDED" in project.fleet("run", code=2)
    monkeypatch.setenv("NEEDED", "1")
    assert "'design' in .mcp.json is skipped" in project.fleet("run")
    assert project.server.results("a")[0].endswith("/tools")
