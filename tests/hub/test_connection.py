"""Servers over HTTP, which refuse things as those of each SDK do."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mcp.shared.exceptions import MCPError

from mcp_servers.hub.connection import Connection
from mcp_servers.hub.transports import over_http
from tests.support.scripted_server import call, finish

FILTER = {"type": "object", "properties": {"$filter": {"type": "string"}}}
TOOLS = [
    {"name": "list", "inputSchema": FILTER},
    {"name": "nested", "inputSchema": {"properties": {"all": {"anyOf": [FILTER]}}}},
    {"name": "plain", "inputSchema": {"properties": {"max-results": {"type": "integer"}}}},
]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self._answer(asked.get("params", {}), asked["method"])
        is_json = isinstance(answer, dict)
        body = (
            json.dumps({"jsonrpc": "2.0", "id": asked.get("id"), **answer}) if is_json else answer
        )
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "text/plain")
        self.send_header("Mcp-Session-Id", str(self.server.sessions))
        self.end_headers()
        self.wfile.write(body.encode())

    def _answer(self, params, method):
        match method:
            case "initialize":
                self.server.sessions += 1
                info = {"serverInfo": {"name": "mail", "version": "1"}}
                return 200, {"result": {**params, **info, "capabilities": {"tools": {}}}}
            case "tools/list":
                return 200, {"result": {"tools": TOOLS}}
            case "tools/call" if self.server.refusals:
                return self.server.refusals.pop()
            case "tools/call":
                said = {"type": "text", "text": json.dumps(params.get("arguments"))}
                return 200, {"result": {"content": [said]}}
        return 202, ""


@pytest.fixture
def mail():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.sessions, server.refusals = 0, []
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def error(code, message):
    return {"error": {"code": code, "message": message}}


async def call_once(mail):
    connection = Connection("mail", lambda: over_http(mail.url, {}))
    try:
        return await connection.use(lambda client: client.call_tool("plain", {}))
    finally:
        await connection.close()


@pytest.mark.parametrize(
    "refusal",
    [
        (404, error(-32001, "Unbekannte Sitzung")),
        (404, ""),
        (400, error(-32000, "Bad Request: Server not initialized")),
        (400, "Bad Request: No valid session ID provided"),
    ],
)
async def test_a_call_in_a_lost_session_is_made_in_a_new_one(mail, refusal):
    mail.refusals.append(refusal)
    assert not (await call_once(mail)).is_error and mail.sessions == 2


@pytest.mark.parametrize(("status", "code"), [(200, -32000), (400, -32602), (500, -32603)])
async def test_a_call_that_only_speaks_of_a_session_is_not_repeated(mail, status, code):
    mail.refusals.append((status, error(code, "The bank's session expired after the payment")))
    with pytest.raises(MCPError, match="after the payment"):
        await call_once(mail)
    assert mail.sessions == 1


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_a_tool_whose_argument_names_an_api_refuses_is_searched_for(agent, server, mail, api):
    agent.configure(f'models.default.api = "{api}"\nmcp.mail.url = "{mail.url}"')
    unread = {"$filter": "unread"}
    search = call("find_tools", query="list")
    server.scripts["a"] = [search, call("call_tool", name="mail__list", arguments=unread), finish()]
    agent.run()
    found, answer = server.results("a")
    offered = {tool["function"]["name"] for tool in server.requests[0]["tools"]}
    assert {name for name in offered if "__" in name} == {"mail__plain"} and not server.refusals
    assert "$filter" in found and json.loads(answer) == unread


def test_the_listing_says_which_tools_are_searched_for(project, mail):
    project.configure(f'[mcp.mail]\nurl = "{mail.url}"')
    said = " ".join(project.fleet("mcp", "list").split())
    assert "argument names of mail__list, mail__nested, so" in said
