"""A bare repository as the remote, a reviewer's clone of it, and no real `gh`."""

import os
import shutil

import pytest

from tests.support.project import Scratch

BASE = "trunk/é"


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """Where a test may put a scripted `gh`. The real one is never found."""
    path, which = tmp_path / "bin/gh", shutil.which
    path.parent.mkdir()
    monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)
    monkeypatch.setattr(
        shutil, "which", lambda name, **how: which(path if name == "gh" else name, **how)
    )
    return path


@pytest.fixture
def forge(project, tmp_path):
    project.git("clone", "-q", "--bare", ".", tmp_path / "forge.git")
    project.git("remote", "add", "origin", tmp_path / "forge.git")
    return Scratch(tmp_path / "forge.git", project.server)


@pytest.fixture
def reviewer(project, forge, tmp_path):
    project.git("clone", "-q", forge.root, tmp_path / "reviewer")
    return Scratch(tmp_path / "reviewer", project.server)


def push_to(reviewer, branch, files):
    reviewer.git("fetch", "-q")
    reviewer.git("switch", "-q", "--detach", f"origin/{branch}")
    commit = reviewer.commit(files, "A reviewer's commit")
    reviewer.git("push", "-q", "origin", f"HEAD:{branch}")
    return commit
