"""A greedy command ends alone, and its agent is told why."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from mcp_servers.sandbox import capacity, cgroups
from mcp_servers.sandbox.cgroups import Cgroups
from tests.hub.test_servers import awkward
from tests.sandbox.commands import outputs, put_files
from tests.support.project import assert_none_left
from tests.support.scripted_server import bash, call

HUNGRY = 'import signal; kept = b"x" * 300_000_000; signal.pause()'
GIB = 1 << 30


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
        f"python3 -c '{HUNGRY}'",
        f"for n in $(seq 60); do sleep {marker} & done; wait",
        "echo fine",
    )
    assert "over 0.1 GiB of memory (limits.memory)" in hungry
    assert "A person can raise that key in fleet.toml" in hungry
    assert "over 30 processes and threads (limits.processes)" in many and modest == "fine"
    assert project.landed() == ["a"]
    assert_none_left(marker)
    assert f"0.1 GiB of memory and 30 processes, by {means}" in project.fleet("doctor")


def test_an_external_agent_is_limited_too(project, means):
    command = json.dumps(["python3", "-c", HUNGRY])
    project.configure(f"[limits]\nmemory = 0.1\n[agents.greedy]\ncommand = {command}")
    project.fleet("add", "a", "--id", "a", "--agent", "greedy")
    project.fleet("run", code=1)
    assert "over 0.1 GiB of memory (limits.memory)" in project.card("a")["reason"]


def test_a_cards_mcp_server_is_limited_too_and_starts_again(project, means):
    project.configure("[limits]\nmemory = 0.1\n" + awkward('scope = "card"\nenv.GREEDY = "1"'))
    stopped, again = outputs(project, call("odd__hoard"), call("odd__a_b"))
    assert "over 0.1 GiB of memory (limits.memory)" in stopped and again == "ran a_b"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the score")
def test_by_default_a_command_goes_first_and_may_reserve_any_address_space(project):
    reserve = "import mmap; print(len(mmap.mmap(-1, 1 << 40, mmap.MAP_PRIVATE, 0)) >> 30)"
    score, reserved = outputs(project, "cat /proc/self/oom_score_adj", f"python3 -c '{reserve}'")
    assert (score, reserved) == ("1000", "1024")


@pytest.mark.parametrize(
    ("cores", "of_container", "of_kernel", "expected"),
    [
        (2, [], [32768], (12 * GIB, 8192)),
        (128, [], [4_000_000], (12 * GIB, 32768)),
        (128, [2**63], [32768], (12 * GIB, 24576)),
        (8, [4 * GIB, 8 * GIB], [32768, 1024], (3 * GIB, 768)),
    ],
)
def test_the_defaults_follow_the_machine(monkeypatch, cores, of_container, of_kernel, expected):
    monkeypatch.setattr(capacity.os, "cpu_count", lambda: cores)
    monkeypatch.setattr(capacity.psutil, "virtual_memory", lambda: SimpleNamespace(total=16 * GIB))
    monkeypatch.setattr(cgroups, "inherited_limits", lambda _: of_container)
    monkeypatch.setattr(capacity, "_kernel_limits_on_threads", lambda: of_kernel)
    defaults = capacity.default_memory_bytes, capacity.default_processes
    assert tuple(each.__wrapped__() for each in defaults) == expected


@pytest.mark.parametrize(
    ("version", "files", "expected"),
    [
        (1, {"memory.failcnt": "7", "memory.oom_control": "under_oom 0\noom_kill 1"}, True),
        (1, {"memory.failcnt": "7", "memory.oom_control": "under_oom 0\noom_kill 0"}, False),
        (1, {"memory.failcnt": "0", "memory.oom_control": "under_oom 0\noom_kill 1"}, False),
        (2, {"memory.events": "max 9\noom 1\noom_kill 1"}, True),
        (2, {"memory.events": "max 0\noom 0\noom_kill 1"}, False),
        (2, {}, False),
    ],
)
def test_a_limit_is_not_blamed_when_the_whole_machine_ran_out(tmp_path, version, files, expected):
    put_files(tmp_path, files)
    assert cgroups.Group(version, {"memory": tmp_path}).ran_out_of_memory() is expected


def test_a_command_that_writes_on_a_nearly_full_disk(project):
    floor = shutil.disk_usage(project.root).free / 2**30 + 100
    project.configure(f"limits.free_disk = {floor}")
    fill = "for n in $(seq 200); do head -c 2M /dev/zero >>big; sync big; sleep 0.02; done"
    filled, small = outputs(project, bash(fill), "echo fine >small; cat small")
    assert "(limits.free_disk)" in filled and small == "fine"
    assert project.card("a")["files"] == ["done", "small"]
