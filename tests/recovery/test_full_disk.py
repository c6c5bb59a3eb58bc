"""A full disk exits with 4, whether git, SQLite or Python meets it."""

import errno
import os
import shutil
import subprocess

import pytest

from board.errors import EnvironmentProblem, InvalidInput
from board.events import Notice
from board.store import Store
from board.store.failures import DiskFull
from fleet.git.command import Git
from fleet.os_errors import translated_os_errors
from tests.support.full_disk import full_disk
from tests.support.project import FLEET, Scratch

NO_SPACE = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    "command",
    [
        "hash-object -w --stdin",
        "update-ref refs/heads/other HEAD",
        "symbolic-ref HEAD refs/heads/other",
        "read-tree --empty",
        "checkout-index --all --prefix=copy/",
    ],
)
async def test_each_way_in_which_git_says_it(tmp_path, monkeypatch, command):
    monkeypatch.setenv("LANGUAGE", "de")
    git = Git(Scratch(tmp_path / "project", None).create().root)
    with pytest.raises(DiskFull), full_disk():
        await git.try_run(*command.split(), stdin="new")


async def test_a_board_that_stays_open_says_it_too(tmp_path):
    async with Store.open(tmp_path) as store:
        with pytest.raises(DiskFull), full_disk(), translated_os_errors():
            await store.record(Notice("No room."))
        await store.record(Notice("Room again."))


def wrapped():
    error = InvalidInput("It cannot be saved.")
    error.__context__ = NO_SPACE
    return error


@pytest.mark.parametrize(
    "error",
    [
        NO_SPACE,
        wrapped(),
        shutil.Error([("from", "to", str(NO_SPACE))]),
        FileNotFoundError(errno.ENOENT, "No usable temporary directory found in []"),
        ExceptionGroup("tasks", [ValueError(), NO_SPACE]),
    ],
)
def test_each_way_in_which_python_says_it(error):
    with pytest.raises(DiskFull), translated_os_errors():
        raise error


def test_the_name_of_a_missing_file_is_not_read_as_the_error(tmp_path):
    with pytest.raises(EnvironmentProblem, match="path exists"), translated_os_errors():
        (tmp_path / NO_SPACE.strerror).read_text()


def test_commands_exit_with_4_and_work_once_there_is_room(project):
    project.add("a")
    project.fleet("run")
    for command, after in (("add b", 0), ("open a", 3), ("deliver", 20)):
        with full_disk(after):
            said = project.fleet(*command.split(), code=4)
        assert "disk is full" in said and not project.git("status", "--porcelain")
        project.fleet(*command.split())
    assert project.landed("HEAD") == ["a"] and not project.git("status", "--porcelain")


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="only Linux has /dev/full")
def test_output_to_a_full_disk(project):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [*FLEET, "list", "--json"], cwd=project.root, stdout=full, stderr=full, check=False
        )
    assert done.returncode == 4
