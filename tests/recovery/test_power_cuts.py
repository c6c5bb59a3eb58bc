"""What the board relies on is flushed first, and what was never flushed is not relied on."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.support.project import FLEET, wait_for_process
from tests.support.scripted_server import bash, finish, write

CALL = re.compile(r'(fsync|fdatasync)\(\d+<(.*?)>|(?:link|rename)\w*\(.*?"(.*?)", .*?"(.*?)"')


def traced(project, *args):
    """Each flush as (path, None), and each link or rename as (old, new), in order."""
    log = project.root.with_name("trace")
    calls = "trace=/^(f(data)?sync|link(at)?|rename(at2?)?)$"
    strace = ["strace", "-fyz", "--seccomp-bpf", "-e", calls, "-o", log]
    subprocess.run([*strace, *FLEET, *args], cwd=project.root, capture_output=True, check=True)
    # Strace escapes the letters in the project's folder, so paths begin after it.
    found = [
        [path and path.partition(".git/")[2] for path in m[1:]]
        for m in CALL.findall(log.read_text())
    ]
    return [(flushed or old, new or None) for flushed, old, new in found]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_objects_are_flushed_before_a_ref_and_the_ref_before_the_board(project, monkeypatch):
    monkeypatch.delenv("GIT_TEST_FSYNC", raising=False)
    project.configure('permissions.sandbox = "off"\njobs = 1')
    project.add("a")
    for command, last in (("run", "refs/fleet/last"), ("deliver", "refs/heads/trunk")):
        flushed, unflushed_folders, moved = set(), set(), []
        for path, new in traced(project, command):
            if not new:
                flushed.add(path)
                unflushed_folders.discard(path)
                if path.endswith("board.db-wal") and any(ref.startswith(last) for ref in moved):
                    assert not any(last.startswith(each) for each in unflushed_folders)
            elif new.startswith(("objects/", "refs/")):
                assert path in flushed
                if new.startswith(last):
                    assert not any(each.startswith("objects") for each in unflushed_folders)
                unflushed_folders.add(str(Path(new).parent))
                moved.append(new)
        assert any(ref.startswith(last) for ref in moved) and "fleet/board.db-wal" in flushed
        assert not any(each.startswith("refs") for each in unflushed_folders)


def test_a_worktree_from_before_the_machine_started_is_not_committed(project, marker, monkeypatch):
    project.add("a", steps=[write("whole", "text"), bash(f"sleep {marker}"), finish()])
    with project.started("run") as runner:
        wait_for_process(f"sleep {marker}")
        runner.send_signal(signal.SIGKILL)
    for name in ("whole", "README.md"):
        next(Path(os.environ["FLEET_HOME"]).glob(f"*/pools/*/*/*/{name}")).write_text("")
    started = time.time()
    monkeypatch.setattr(psutil, "boot_time", lambda: started)
    assert "The machine went down" in project.fleet("run")
    assert (project.text("whole"), project.text("README.md")) == ("text", "hello")
