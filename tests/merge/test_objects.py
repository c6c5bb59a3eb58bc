"""One git process answers many lookups, and none of its answers is stale."""

import pytest

from fleet.git import objects
from fleet.git.command import GitError
from fleet.project import Project
from tests.support.project import Scratch


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path / "project", None).create()


@pytest.fixture
def repository(scratch, monkeypatch):
    monkeypatch.setattr(objects, "_LIFETIME_SECONDS", 600)
    repository = Project(scratch.root, scratch.root / ".git").repository
    yield repository
    repository.objects.close()


async def test_it_follows_what_other_processes_do(scratch, repository):
    assert await repository.resolve("refs/heads/side") is None
    for packing in ([], ["pack-refs", "--all"], ["gc", "-q"]):
        commit = scratch.commit({"a": str(packing)})
        scratch.git("branch", "-f", "side")
        if packing:
            scratch.git(*packing)
        assert await repository.resolve("refs/heads/side") == commit
    scratch.git("branch", "-D", "side")
    assert await repository.resolve("refs/heads/side") is None


@pytest.mark.parametrize("name", ["", "HEAD\nHEAD", "HEAD:README.md", "--all", "\udcff", "a" * 40])
async def test_a_name_of_no_commit_spoils_no_later_answer(scratch, repository, name):
    assert await repository.resolve(name) is None
    assert await repository.objects.sizes(["HEAD:README.md", "HEAD:none"]) == [6, None]
    assert await repository.resolve("HEAD") == scratch.git("rev-parse", "HEAD")


async def test_a_failure_is_told_in_gits_words(repository):
    with pytest.raises(GitError, match="no upstream"):
        await repository.resolve("@{upstream}")
    assert await repository.resolve("HEAD")


async def test_more_names_than_a_pipe_holds(repository):
    assert await repository.objects.sizes(["HEAD:README.md", "x"] * 9000) == [6, None] * 9000
