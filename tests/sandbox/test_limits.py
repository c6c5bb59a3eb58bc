"""A greedy command ends alone, and its agent is told why."""

import shutil

import pytest

from mcp_servers.sandbox.cgroups import Cgroups
from tests.sandbox.commands import outputs
from tests.support.project import assert_none_left
from tests.support.scripted_server import bash


@pytest.fixture(params=["cgroups", "polling"])
def means(request, monkeypatch):
    if request.param == "polling":
        monkeypatch.setattr(Cgroups, "find", lambda: None)
    elif not Cgroups.find():
        pytest.skip("no cgroup is delegated here")
    return request.param


def test_memory_and_processes(project, means, marker):
    project.configure("[limits]\nmemory = 0.1\nprocesses = 30")
    hungry, many, modest = outputs(
        project,
        "python3 -c 'import signal; kept = b\"x\" * 300_000_000; signal.pause()'",
        f"for n in $(seq 60); do sleep {marker} & done; wait",
        "echo fine",
    )
    assert "over 0.1 GiB of memory (limits.memory)" in hungry
    assert "over 30 processes and threads (limits.processes)" in many and modest == "fine"
    assert project.landed() == ["a"]
    assert_none_left(marker)
    assert f"0.1 GiB of memory and 30 processes, by {means}" in project.fleet("doctor")


def test_a_command_that_writes_on_a_nearly_full_disk(project):
    floor = shutil.disk_usage(project.root).free / 2**30 + 100
    project.configure(f"limits.free_disk = {floor}")
    fill = "for n in $(seq 200); do head -c 2M /dev/zero >>big; sync big; sleep 0.02; done"
    filled, small = outputs(project, bash(fill), "echo fine >small; cat small")
    assert "(limits.free_disk)" in filled and small == "fine"
    assert project.card("a")["files"] == ["done", "small"]
