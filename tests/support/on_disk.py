"""Import this `tmp_path` where a test needs a disk. CI keeps the usual one in /dev/shm.

Landlock leaves that folder open to every command, and writes there count as memory.
"""

import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def tmp_path():
    yield (folder := Path(tempfile.mkdtemp(prefix="fleet-test-")).resolve())
    shutil.rmtree(folder, ignore_errors=True)  # a run's last `rm` may still be at work in it
