"""A disk that fills at a chosen moment, with no privileges.

It is a limit of nothing on the size of files, so the writes of git, SQLite and Python really fail.
Creating, renaming and deleting still work, as they mostly do on a full disk.
"""

import contextlib
import itertools
import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from fleet.git.command import Git


@contextlib.contextmanager
def full_disk(after=0):
    """Fill the disk once fleet has run `after` git commands in this process, until the block ends.

    Yields a function that says whether the disk did fill. Run only fleet in the block.
    """
    limits, commands = resource.getrlimit(resource.RLIMIT_FSIZE), itertools.count(1)
    execute = Git._execute

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

    def counted(*args):
        try:
            return execute(*args)
        finally:
            if next(commands) == after:
                fill()

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        # The limit's signal would kill git, where a full disk lets it clean up and say so.
        shim = Path(folder, "git")
        shim.write_text(f"#!/bin/sh\ntrap '' XFSZ\nexec '{shutil.which('git')}' \"$@\"\n")
        shim.chmod(0o755)
        patch.setenv("PATH", folder, prepend=os.pathsep)
        patch.setattr(Git, "_execute", counted)
        try:
            if not after:
                fill()
            yield lambda: resource.getrlimit(resource.RLIMIT_FSIZE) != limits
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
