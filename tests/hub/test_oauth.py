"""Logging in to a remote MCP server. An HTTP client stands in for the browser."""

import os
import webbrowser
from pathlib import Path

import httpx
import pytest

from tests.hub.test_servers import DONE
from tests.support.oauth_server import GuardedServer
from tests.support.scripted_server import after, bash, call

ECHO = call("guarded__echo")


@pytest.fixture
def guarded(request, project, monkeypatch):
    sse = getattr(request, "param", False)
    server = GuardedServer(sse=sse)
    project.configure(f'[mcp.guarded]\nurl = "{server.url}"\nsse = {str(sse).lower()}\n')
    monkeypatch.setattr(
        webbrowser, "open", lambda url: httpx.get(url, follow_redirects=True, trust_env=False)
    )
    yield server
    server.stop()


@pytest.mark.parametrize("guarded", [False, True], indirect=True, ids=["http", "sse"])
def test_a_login_is_asked_for_used_refreshed_and_removed(project, guarded):
    project.add("a", steps=[ECHO, after(guarded.access.clear, ECHO), *DONE])
    assert "fleet mcp login guarded" in project.fleet("run", code=2)
    project.fleet("mcp", "login", "guarded")
    project.fleet("run")
    assert project.server.results("a")[:2] == ["you sent Bearer [REDACTED:guarded-token]"] * 2
    assert guarded.grants == ["authorization_code", "refresh_token"]
    project.fleet("mcp", "logout", "guarded")
    assert not guarded.access and "fleet mcp login" in project.fleet("mcp", "list", code=2)


@pytest.mark.bubblewrap
def test_a_login_that_ends_in_a_run_says_so_and_no_command_reads_it(project, guarded):
    def revoke():
        guarded.access.clear()
        guarded.refresh.clear()

    project.fleet("mcp", "login", "guarded")
    folder = f"{os.environ['FLEET_HOME']}/logins"
    project.add("a", steps=[bash(f"ls '{folder}'"), after(revoke, ECHO), *DONE])
    project.fleet("run")
    listing, refusal, _ = project.server.results("a")
    assert (
        any(Path(folder).iterdir()) and "No such file" in listing and "fleet mcp login" in refusal
    )


def test_client_credentials_need_no_login(project, guarded, monkeypatch):
    project.configure(
        f'[mcp.guarded]\nurl = "{guarded.url}"\n[mcp.guarded.oauth]\nissuer = "{guarded.issuer}"\n'
        'client_id = "ci"\nclient_secret_env = "FOR_CI"\ngrant = "client_credentials"\n'
    )
    monkeypatch.setenv("FOR_CI", "a-wrong-one")
    assert "invalid_grant" in project.fleet("mcp", "list", code=2)
    monkeypatch.setenv("FOR_CI", "its-secret")
    assert "you sent" in project.fleet("mcp", "call", "guarded__echo")
    assert "no login" in project.fleet("mcp", "login", "guarded", code=2)
    assert "Did you mean" in project.fleet("mcp", "login", "guard", code=2)


def test_a_login_asks_for_the_scope_that_a_tool_wanted(project, guarded):
    document = "https://example.com/fleet.json"
    settings = f'[mcp.guarded]\nurl = "{guarded.url}"\noauth.client_metadata_url = '
    project.configure(f'{settings}"http://example.com"')
    assert "must be HTTPS" in project.fleet("mcp", "login", "guarded", code=2)
    project.configure(f'{settings}"{document}"')
    project.fleet("mcp", "login", "guarded")
    for scope, code in (("unknown", 2), ("write", 0)):
        guarded.needed_scope = scope
        said = project.fleet("mcp", "call", "guarded__echo", code=1)
        assert f"'{scope}'" in said and "fleet mcp login guarded" in said
        project.fleet("mcp", "login", "guarded", code=code)
    assert "you sent" in project.fleet("mcp", "call", "guarded__echo")
    assert [each.get("scope") for each in guarded.logins] == [None, "unknown", "write"]
    assert {each["client_id"] for each in guarded.logins} == {document}
    assert guarded.logins[0]["redirect_uri"].endswith("/cimd/callback")
