"""Many commits and diffs at once, with real git."""

import pytest

from board.cards import Work
from fleet.git.batches import Draft, commit_all, lines_added, same_diffs
from fleet.git.command import Git, GitError
from fleet.git.repository import Repository
from tests.support.project import Scratch

GONE = "1" * 40


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path / "project", None).create()


@pytest.fixture
def repository(scratch):
    return Repository(Git(scratch.root), scratch.root / ".git")


def change(scratch, files):
    return Work(scratch.git("rev-parse", "HEAD"), scratch.commit(files))


async def test_many_commits_are_what_git_would_make_in_fewer_processes(
    scratch, repository, monkeypatch, tmp_path
):
    work = change(scratch, {"a": "a\n"})
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "1700000000 +0100")
    drafts = [
        Draft(f"{work.head}^{{tree}}", [work.base, "HEAD"][: n % 3], f"Nº {n}\n\nBody")
        for n in range(12)
    ]
    expected = [await repository.commit(d.tree, d.parents, d.message) for d in drafts]
    monkeypatch.setenv("GIT_TRACE", str(trace := tmp_path / "trace"))

    assert await commit_all(repository, drafts) == expected
    assert trace.read_text().count("built-in: git") == 3


async def test_no_commit_is_made_on_a_parent_that_git_lacks(repository):
    with pytest.raises(GitError, match=GONE):
        await commit_all(repository, [Draft("HEAD^{tree}", [GONE], "Orphan")] * 5)


async def test_diffs_are_compared_and_counted_wherever_they_were_made(scratch, repository):
    files = {"tab\tand\nnewline": "1\n2\n", "binary": "\0\n"}
    one = change(scratch, files)
    scratch.git("reset", "--hard", one.base)
    between = change(scratch, {"other": "x\n"})
    again = change(scratch, files)
    both, empty, gone = Work(one.base, again.head), Work(one.head, one.head), Work(one.base, GONE)
    pairs = [(one, other) for other in (again, between, both, empty, gone)] + [(gone, gone)]

    assert await same_diffs(repository, pairs) == {(one, again)}
    counted = await lines_added(repository, [empty, one, gone, again, both])
    assert counted == {empty: 0, one: 2, again: 2, both: 3}
