"""`bash(background=true)`: processes that last for a card's later commands."""

import socket

import pytest

from mcp_servers.workspace import background
from tests.sandbox.commands import outputs
from tests.support.project import assert_none_left, wait_for_process
from tests.support.scripted_server import bash, finish, together, write


def serve(port):
    return bash(f"python3 -u -m http.server {port} --bind 127.0.0.1", background=True)


def fetch(port, path="README.md"):
    request = rf"printf 'GET /{path} HTTP/1.0\r\n\r\n'"
    return f"exec 3<>/dev/tcp/127.0.0.1/{port} && {request} >&3 && tail -n 1 <&3"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    "config", [pytest.param("", marks=pytest.mark.bubblewrap), 'permissions.sandbox = "off"']
)
def test_a_server_can_be_reached_read_and_stopped(project, config):
    project.configure(config)
    port = free_port()
    started, reached, log, stopped = outputs(
        project,
        serve(port),
        fetch(port),
        'cat "$TMPDIR/background-1.log"',
        bash(fetch(port), stop=1),
    )
    assert f"listens on port {port}" in started and reached == "hello"
    assert "GET /README.md" in log and "refused" in stopped and "is stopped" in stopped


@pytest.mark.bubblewrap
def test_two_cards_use_the_same_port_and_reach_only_their_own_server(project):
    meet = together(2)
    for card in "ab":
        steps = [write("name", card), serve(8000), meet(bash(fetch(8000, "name"))), bash("rm name")]
        project.add(card, steps=[*steps, meet(write(card)), finish()])
    project.fleet("run")
    assert [project.server.results(card)[2] for card in "ab"] == ["a", "b"]


@pytest.mark.bubblewrap
def test_checks_do_not_lean_on_it(project):
    steps = [serve(8000), write("a"), finish(), bash("touch fixed"), finish()]
    project.add("a", "--verify", f"test -e fixed || {{ {fetch(8000)}; }}", steps=steps)
    project.fleet("run")
    *_, failed, told = project.server.results("a")
    assert "refused" in failed and "was stopped before the checks ran" in told


def test_it_ends_with_the_card(project, sandbox, marker):
    outputs(project, bash(f"setsid sleep {marker} & sleep {marker}", background=True, timeout=1))
    assert_none_left(marker)


def test_it_ends_when_fleet_is_killed(project, marker):
    starting = bash(f"sleep {marker}", background=True, timeout=1)
    project.add("a", steps=[starting, bash(f"sleep {marker}0")])
    with project.started("run") as run:
        wait_for_process(f"sleep {marker}0")
        run.kill()
    assert_none_left(marker)


def test_one_that_fails_at_once_and_one_too_many_are_reported(project, monkeypatch, marker):
    monkeypatch.setattr(background, "MAX_RUNNING", 1)
    sleeping = bash(f"sleep {marker}", background=True, timeout=1)
    failed, _, refused, unknown = outputs(
        project, bash("echo no; exit 3", background=True), sleeping, sleeping, bash(":", stop=9)
    )
    assert failed.startswith("no\n") and "exit code 3" in failed
    assert "Stop one first" in refused and "no background process 9" in unknown
    assert unknown.startswith("[It succeeded, with no output.]")
