"""The examples, against the real servers that they name. This fetches them from npm and PyPI."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.project import read_until
from tests.support.scripted_server import call, finish, write

EXAMPLES = Path(__file__).parents[2] / "examples/mcp"

pytestmark = [
    pytest.mark.peers,
    pytest.mark.timeout(600),
    pytest.mark.needs_variable("FLEET_TEST_PEERS"),
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("peers")
    subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    subprocess.run([prefix / "bin/pip", "install", "-q", "mcp-server-git"], check=True)
    package = "@modelcontextprotocol/server-filesystem"
    subprocess.run(["npm", "install", "-g", "--prefix", prefix, package], check=True)
    return str(prefix / "bin")


@pytest.fixture
def installed(programs, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{programs}")


def results(project, example, *steps):
    project.configure((EXAMPLES / example / "fleet.toml").read_text())
    project.add("a", steps=[*steps, write("done"), finish()])
    project.fleet("run")
    return project.server.results("a")


def try_everything(project, example):
    echo, image, structured, resources, _ = results(
        project,
        example,
        call("everything__echo", message="ping"),
        call("everything__get-tiny-image"),
        call("everything__get-structured-content", location="Chicago"),
        call("everything__list_resources"),
    )
    assert "ping" in echo and "[image/png" in image and "temperature" in json.loads(structured)
    uri = json.dumps({"uri": resources.split()[0]})
    assert project.fleet("mcp", "call", "everything__read_resource", uri).startswith("[resource ")


def test_everything_over_stdio(project):
    try_everything(project, "everything")


def test_everything_over_http(project, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("PORT", str(free.getsockname()[1]))
    command = ["npx", "-y", "@modelcontextprotocol/server-everything", "streamableHttp"]
    with psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            read_until(server, "listening")
            try_everything(project, "everything-http")
        finally:
            for process in (*server.children(recursive=True), server):
                process.kill()


@pytest.mark.bubblewrap
def test_filesystem_in_a_cards_sandbox(project, installed):
    edit = [{"oldText": "hello", "newText": "goodbye"}]
    results(project, "filesystem", call("files__edit_file", path="README.md", edits=edit))
    assert project.text("README.md") == "goodbye"
    assert project.git("status", "--porcelain") == ""


@pytest.mark.bubblewrap
def test_git_in_a_cards_sandbox(project, installed):
    _, log, _ = results(project, "git", write("new"), call("git__git_log", repo_path="."))
    assert "Checkpoint of fleet/cards/a" in log
