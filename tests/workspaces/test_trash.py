"""Worktrees are deleted by way of the trash."""

import os
import threading
from pathlib import Path

from fleet.project import Project
from fleet.workspaces import trash


async def test_a_read_only_folder_is_deleted_and_links_are_not_followed(project):
    found = await Project.find(project.root)
    (folder := found.make_home() / "old/locked").mkdir(parents=True)
    (folder / "link").symlink_to(project.root)
    folder.chmod(0o500)

    trash.put(found, folder.parent)
    assert not folder.parent.exists()
    await trash.empty(found, seconds=None)
    assert not list(found.home.glob("trash/*")) and (project.root / "README.md").exists()


def test_a_run_does_not_wait_for_a_slow_disk_and_gc_deletes_what_is_left(project, monkeypatch):
    def left():
        return list(Path(os.environ["FLEET_HOME"]).glob("*/trash/*"))

    project.add("a")
    disk_is_done = threading.Event()
    with monkeypatch.context() as slow:
        slow.setattr(trash, "_delete", lambda _: disk_is_done.wait())
        project.fleet("run")
    disk_is_done.set()
    assert left() and not list(project.root.glob(".git/worktrees/*"))

    project.fleet("gc")
    assert not left() and not list(project.root.glob(".git/fleet/trash/*"))
