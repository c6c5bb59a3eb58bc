import asyncio
import os

import pytest

from mcp_servers.sandbox import toolchains
from mcp_servers.sandbox.bubblewrap import Bubblewrap
from mcp_servers.sandbox.fallbacks import Landlock
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.output import KEPT_BYTES
from mcp_servers.sandbox.spec import SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined
from tests.support.project import assert_none_left


@pytest.fixture
def spec(tmp_path):
    for name in ("tree", "checkout", "tmp", "home"):
        (tmp_path / name).mkdir()
    env = {"PATH": os.defpath}
    return SandboxSpec(
        tmp_path / "tree", tmp_path / "checkout", tmp_path, env, toolchains.readable(env)
    )


@pytest.fixture(params=["bubblewrap", "Landlock", "off"])
def launcher(request, spec):
    finders = {
        "bubblewrap": lambda: Bubblewrap.find(spec.checkout),
        "Landlock": Landlock.find,
        "off": Unconfined,
    }
    if not (sandbox := finders[request.param]()):
        pytest.skip(f"{request.param} does not work here")
    return Launcher(sandbox, spec)


def daemons(marker):
    return f"(setsid sleep {marker} >/dev/null 2>&1 &); trap '' TERM; sleep {marker} &"


async def test_background_processes_end_with_their_command(launcher, marker):
    done = await launcher.shell(f"{daemons(marker)} echo started; exit 7", 60)
    assert (done.exit_code, done.output) == (7, "started")
    assert_none_left(marker)


async def test_the_whole_tree_ends_at_the_time_limit(launcher, marker):
    done = await launcher.shell(f"{daemons(marker)} wait", 0.5)
    assert done.exit_code is None
    assert_none_left(marker)


@pytest.mark.parametrize("steps", [1, 3, 10])
async def test_a_command_cancelled_as_it_starts_leaves_nothing(launcher, marker, steps):
    running = asyncio.create_task(launcher.shell(f"{daemons(marker)} wait", 60))
    for _ in range(steps):
        await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled()
    assert_none_left(marker)


async def test_only_the_ends_of_a_flood_are_kept(launcher):
    done = await launcher.shell("echo first; yes | head -c 50000000; printf '\\377last'", 60)
    assert done.output.startswith("first") and done.output.endswith("\ufffdlast")
    assert len(done.output) < 2 * KEPT_BYTES + 100


async def test_commands_that_run_at_once_have_different_slots(launcher):
    done = await asyncio.gather(*(launcher.shell("echo $FLEET_SLOT", 60) for _ in range(4)))
    assert sorted(each.output for each in done) == ["0", "1", "2", "3"]
    assert (await launcher.shell("echo $FLEET_SLOT", 60)).output == "0"
